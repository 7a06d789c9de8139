#include "weft/console/executor.hpp"

#include <algorithm>
#include <limits>

#include "weft/base/text.hpp"

namespace weft::console {
namespace {

constexpr Duration kWaitForSuccessor = std::chrono::seconds(10);
constexpr Duration kLookForSuccessor = std::chrono::milliseconds(50);

}  // namespace

void Executor::execute(const Command& command, Done done) {
  using Verb = Command::Verb;
  if (command.verb == Verb::step_down) return step_down(done);
  hand_to_manager(command, lifetime_.guard([this, verb = command.verb,
                                            done = std::move(done)](const Result<void>& outcome) {
    if (!outcome) return done(fail(outcome));
    // A change of partitions is stored already, and should not wait for the events that it causes.
    mad::Task next = [this, verb, done] { conclude(verb != Verb::partition, done); };
    const bool has_sweep =
        verb == Verb::reload || (verb != Verb::acknowledge && links_.manager.may_write());
    has_sweep ? waiters_.push_back({sweeps_begun_ + 1, std::move(next)}) : next();
  }));
}

void Executor::hand_to_manager(const Command& command, const OnOutcome& done) {
  sm::Manager& manager = links_.manager;
  if (command.verb == Command::Verb::reload) return links_.office.reload(done);
  if (command.verb == Command::Verb::forget) manager.forget_absent_hosts();
  if (command.verb == Command::Verb::rebalance) manager.rebalance();
  orders::Keeper::Edit decision = decision_of(command, links_.office.files(), links_.wall_clock());
  if (!decision) return done({});
  if (!manager.may_write()) return done(fail("this manager is not the master"));
  // Even if nothing changes, a sweep confirms that.
  const Place part = command.part;
  const Command::Verb repeat =
      manager.drained().contains(part) ? Command::Verb::drain : Command::Verb::restore;
  const bool changes_nothing = command.verb == repeat;
  links_.office.decide(std::move(decision), [=, &manager](const Result<void>& outcome) {
    if (outcome && manager.may_write())
      changes_nothing ? manager.suspect(part) : manager.sweep_soon();
    done(outcome);
  });
}

void Executor::give_up() { release(std::numeric_limits<std::uint64_t>::max(), false); }

void Executor::release(std::uint64_t last_sweep, bool is_programmed) {
  for (Waiter& waiter : std::exchange(waiters_, {})) {
    if (waiter.sweep > last_sweep) {
      waiters_.push_back(std::move(waiter));
    } else if (is_programmed) {
      links_.office.await_multicast(lifetime_.guard(std::move(waiter.next)));
    } else {
      waiter.next();
    }
  }
}

void Executor::conclude(bool saves_the_rest, const Done& done) {
  const mad::Task await_standbys = lifetime_.guard([this, done] {
    links_.office.await_standbys([done](const std::vector<Guid>& lacking) { done(lacking); });
  });
  links_.when_current([this, saves_the_rest, await_standbys] {
    if (!saves_the_rest) return await_standbys();
    links_.storage.save_now(
        lifetime_.guard([this, await_standbys] { links_.when_current(await_standbys); }));
  });
}

void Executor::step_down(const Done& done) {
  conclude(true, lifetime_.guard([this, done](const CommandOutcome&) {
    const Result<void> begun = links_.manager.step_down(lifetime_.guard(
        [this, done] { await_successor(links_.scheduler.now() + kWaitForSuccessor, done); }));
    if (!begun) done(fail(begun));
  }));
}

void Executor::await_successor(TimePoint deadline, const Done& done) {
  const bool has_master = links_.manager.state() == wire::SmState::master ||
                          std::ranges::count(links_.manager.peers(), wire::SmState::master,
                                             &sm::PeerStatus::state) != 0;
  if (has_master || links_.scheduler.now() >= deadline)
    return links_.when_current([done] { done({}); });
  links_.scheduler.call_after(kLookForSuccessor, lifetime_.guard([this, deadline, done] {
    await_successor(deadline, done);
  }));
}

}  // namespace weft::console
