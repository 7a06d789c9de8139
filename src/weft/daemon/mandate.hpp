#pragma once

#include "weft/daemon/policy_choice.hpp"
#include "weft/daemon/policy_keeper.hpp"
#include "weft/follow/party.hpp"
#include "weft/orders/keeper.hpp"
#include "weft/sm/manager.hpp"

namespace weft::daemon {

/// What a manager is to program: its files or the policy in force, and the operator's orders. It
/// keeps the manager supplied with that, and as master puts the files in force.
class Mandate final : private sm::Observer {
 public:
  using Done = std::function<void(const Result<void>&)>;

  struct Options {
    LoadedPolicy files;
    PolicyReader read_files;
    std::function<double()> wall_clock;
    /// Gets what has come of each reading of the files after the first.
    Done on_read = [](const Result<void>&) {};
    /// Calls its task once the standbys have the journal as it is now, or a moment has passed.
    std::function<void(mad::Task)> await_standbys = [](const mad::Task& task) { task(); };
    /// Gets all that a standby has told, which is more than its decisions.
    std::function<void(const state::Shelves&)> on_news = [](const state::Shelves&) {};
    std::function<void(const orders::Loss&)> on_loss = [](const orders::Loss&) {};
  };

  static Result<std::unique_ptr<Mandate>> open(const sm::Surroundings& surroundings,
                                               Options options);

  /// To start the manager with.
  const std::shared_ptr<const policy::Policy>& policy() const { return amended_; }
  void attach(sm::Manager& manager);

  const PolicyKeeper& files() const { return *files_; }
  const PolicyChoice& choice() const { return choice_; }
  /// Those that the manager has been given.
  const std::shared_ptr<const orders::Orders>& orders() const { return applied_; }
  std::uint64_t journal_clock() const { return keeper_.orders()->decisions.clock(); }
  follow::Enforcement enforcement() const;

  /// The operator's reload. On a master it puts the files in force.
  void reload(Done done);
  /// Calls `done` once the decision is stored, and the manager has it.
  void decide(orders::Keeper::Edit edit, Done done);

  void follow(const state::Shelves& masters, std::function<void(follow::Receipt)> done);
  void take_news(state::Shelves news);
  /// The master that this standby is in step with programs the policy in force, or has done so.
  void note_masters_enforcement(follow::Enforcement enforcement);

 private:
  Mandate(const sm::Surroundings& surroundings, Options options, orders::Orders first);

  void on_take_over(const mad::Task& done) override;
  void on_sweep(const sm::SweepReport& report) override;
  void on_withdraw() override { has_begun_term_ = false; }

  void read_files(Done done);
  /// Returns whether the policy to program has changed.
  bool choose(std::shared_ptr<const orders::Orders> orders);
  void apply(const std::shared_ptr<const orders::Orders>& orders);
  /// Calls `then` with the orders as they are now, once the standbys have them.
  void share(std::function<void(const std::shared_ptr<const orders::Orders>&)> then);
  void put_files_in_force(mad::Task done);
  void report_files();

  sm::Surroundings surroundings_;
  Options options_;
  orders::Keeper keeper_;
  std::unique_ptr<PolicyKeeper> files_;
  sm::Manager* manager_ = nullptr;

  std::shared_ptr<const orders::Orders> applied_;
  orders::Edition chosen_from_;  // the files, as of the last choice
  PolicyChoice choice_;
  std::shared_ptr<const policy::Policy> amended_;

  bool has_begun_term_ = false;
  bool was_reloaded_ = false;  // by the operator, since the start
  /// The last master had not finished programming what its journal says.
  bool has_unfinished_work_ = false;
  Lifetime lifetime_;
};

}  // namespace weft::daemon
