#pragma once

#include <optional>

#include "weft/base/lifetime.hpp"
#include "weft/follow/seal.hpp"

namespace weft::follow {

/// A standby's end of one session with one master. It always has one poll waiting there, which also
/// says how far it has got.
class Follower {
 public:
  Follower(mad::Client& client, mad::Scheduler& scheduler, Party& party, Guid own_port,
           const Peer& master);

  void serve(const mad::Message& request);

  const Peer& master() const { return master_; }
  /// If so, it takes another to go on.
  bool has_ended() const { return has_ended_; }
  /// Whether it has all that the master had a moment ago.
  bool is_in_step() const;
  Enforcement enforcement() const { return enforcement_; }
  /// As the master last listed them; none unless that was a moment ago.
  std::vector<Fellow> fellows() const;

 private:
  void greet();
  void on_welcome(const Hello& hello, const std::vector<Root>& roots, const mad::Message& answer);
  void poll();
  void on_answer(std::uint64_t count, mad::Message answer);
  void on_update(Update update, std::optional<state::Shelves> shelves);
  void on_failure();
  bool is_in_touch() const;

  mad::Client& client_;
  mad::Scheduler& scheduler_;
  Party& party_;
  Guid own_port_;
  Peer master_;

  std::optional<Seal> seal_;
  bool has_master_proved_policy_ = false;
  std::uint64_t polls_ = 0;
  std::uint64_t pulls_ = 0;
  unsigned failures_ = 0;  // in a row
  bool has_ended_ = false;

  std::uint64_t edition_ = 0;
  state::Shelves shelves_;
  Receipt receipt_;
  Enforcement enforcement_{};
  std::vector<Fellow> fellows_;
  TimePoint heard_;
  Lifetime lifetime_;
};

}  // namespace weft::follow
