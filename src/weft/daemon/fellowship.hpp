#pragma once

#include "weft/daemon/mandate.hpp"
#include "weft/follow/exchange.hpp"

namespace weft::daemon {

/// Joins a manager to the others through the journal: says who may follow and under which keys, and
/// tells the election who does.
class Fellowship final : private follow::Party, private sm::Fellows, private sm::Observer {
 public:
  static Result<std::unique_ptr<Fellowship>> open(const sm::Surroundings& surroundings,
                                                  sm::Manager& manager, Mandate& mandate);
  ~Fellowship() override;

  /// Those that lead or follow, as far as this manager knows. It may be among them.
  std::vector<follow::Fellow> fellows() const { return exchange_->fellows(); }
  /// Whether it is a standby that has all that the master has.
  bool is_following() const;
  static follow::Badge badge_of(const Mandate& mandate);

  /// See Leader::when_followed(). Any other manager has no standbys to wait for.
  void when_followed(Duration patience, follow::Leader::OnFollowed done);

 private:
  Fellowship(const sm::Surroundings& surroundings, sm::Manager& manager, Mandate& mandate)
      : surroundings_(surroundings),
        manager_(manager),
        mandate_(mandate),
        timer_(surroundings.scheduler) {}

  void review();
  void report_laggards();

  std::vector<follow::Peer> peers() const override;
  std::vector<follow::Root> roots_for(Guid peer) const override;
  follow::Badge badge() const override { return badge_of(mandate_); }
  void on_fellows_changed() override;
  state::Shelves shelves() const override { return surroundings_.storage.journal()->shared(); }
  follow::Enforcement enforcement() const override { return mandate_.enforcement(); }
  void take_news(state::Shelves news) override { mandate_.take_news(std::move(news)); }
  void take(const state::Shelves& masters, std::function<void(follow::Receipt)> done) override;

  std::uint64_t journal_clock() const override { return mandate_.journal_clock(); }
  bool has_proved_policy(Guid manager) const override;
  bool has_caught_up(Guid standby) const override;

  void on_sweep(const sm::SweepReport& /*report*/) override { review(); }

  sm::Surroundings surroundings_;
  sm::Manager& manager_;
  Mandate& mandate_;
  std::unique_ptr<follow::Exchange> exchange_;
  std::map<Guid, TimePoint> proved_;
  state::Shelves untold_history_;  // its own, from before the master's replaced it
  /// Since when this manager and another have been master and standby without following.
  std::map<Guid, TimePoint> apart_since_;
  TimePoint last_without_doubt_;  // when there was no master to follow, or it was in step
  mad::Timer timer_;
};

}  // namespace weft::daemon
