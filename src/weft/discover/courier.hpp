#pragma once

#include <tsl/robin_set.h>

#include <cstddef>
#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <utility>

#include "weft/base/lifetime.hpp"
#include "weft/fabric/inventory.hpp"
#include "weft/mad/scheduler.hpp"
#include "weft/mad/smp_client.hpp"

namespace weft::discover {

/// The agent of a port that has a path, with the M_Key that it last answered to.
inline mad::SmpTarget agent_of(const Inventory& inventory, PortRef ref) {
  const fabric::PortRecord& endport = inventory.port(inventory.endport_of(ref));
  mad::SmpTarget target(*inventory.path_to(ref), endport.m_key);
  target.port = endport.guid;
  return target;
}

/// Whatever node is at the far end of a port that has a path, with the M_Key of the last one there.
inline mad::SmpTarget agent_beyond(const Inventory& inventory, PortRef ref) {
  const PortRef far = inventory.port(ref).seen;
  return {inventory.path_to(ref)->then(ref.number),
          far ? inventory.port(inventory.endport_of(far)).m_key : Secret()};
}

/// Runs a batch of work that sends directed SMPs, and says when all of it is done. Jobs start
/// only as replies make room, so a batch of millions needs the memory of hundreds. Long runs of
/// jobs that send nothing let the scheduler's other tasks in.
/// Destroying the courier abandons the batch: no callback runs after that.
class Courier {
 public:
  /// Enough whole switches' worth of SMPs to fill the client's window at two per device.
  static constexpr std::size_t kMostOutstanding = 4096;

  explicit Courier(mad::SmpClient& client, std::size_t most_outstanding = kMostOutstanding)
      : client_(client), most_outstanding_(most_outstanding), resume_timer_(client.scheduler()) {}
  Courier(const Courier&) = delete;
  Courier& operator=(const Courier&) = delete;

  /// A bare path would become a target without an M_Key, so none is taken.
  template <class Attribute, std::same_as<mad::SmpTarget> To, class OnReply>
  void get(const To& to, std::uint32_t modifier, OnReply on_reply) {
    client_.get<Attribute>(target(to), modifier, tracked<Attribute>(std::move(on_reply)));
  }

  template <class Attribute, std::same_as<mad::SmpTarget> To, class OnReply>
  void set(const To& to, std::uint32_t modifier, const Attribute& value, OnReply on_reply) {
    client_.set<Attribute>(target(to), modifier, value, tracked<Attribute>(std::move(on_reply)));
  }

  /// A Get that carries data.
  template <class Attribute, std::same_as<mad::SmpTarget> To, class OnReply>
  void ask(const To& to, const Attribute& question, OnReply on_reply, std::uint32_t modifier = 0) {
    client_.submit(target(to), wire::Method::get, Attribute::kId, modifier, question.bytes,
                   [take = tracked<Attribute>(std::move(on_reply))](const auto& raw) {
                     take(raw.map(wire::decode<Attribute>));
                   });
  }

  /// The directed routes are found from now on. A batch that then loses SMPs, and lasts long enough
  /// for a cable to be moved, doubts them; see SmpTarget::is_in_doubt.
  void note_age_of_paths() { paths_ = {client_.scheduler().now(), count_losses()}; }

  /// For routes that an earlier survey found: a node is asked who it is before its first request.
  void doubt_each_path_once() { contacted_.emplace(); }
  /// Spares an endport that question.
  void trust_path_to(Guid port) {
    if (contacted_) contacted_->insert(port);
  }

  /// `task`, unless the courier has been destroyed by the time that it is called.
  auto unless_abandoned(auto task) const { return lifetime_.guard(std::move(task)); }

  /// Keeps the batch from ending until the task that is returned has been called, once.
  mad::Task hold();

  /// Runs `task` after `delay`, as part of the batch.
  void after(Duration delay, mad::Task task);

  /// Queues `job(0)` to `job(count - 1)`. Jobs and replies may send SMPs and queue more jobs.
  void for_each(std::size_t count, std::function<void(std::size_t)> job);
  /// Queues `job` for each of `items`, which must outlive the batch.
  void for_each_of(const auto& items, auto job) {
    for_each(items.size(), [all = std::span(items), job](std::size_t i) { job(all[i]); });
  }
  void post(mad::Task job);

  /// Queues `job(device, step)` for all devices and steps below those counts. Jobs that follow each
  /// other are for different devices, which fills the window, but for few, which spares the cache.
  void for_each_step(std::size_t devices, std::size_t steps,
                     std::function<void(std::size_t, std::size_t)> job);

  void set_most_outstanding(std::size_t most) {
    if (std::exchange(most_outstanding_, most) < most) pause();
  }

  /// Lets the scheduler's other tasks run before the next job.
  void pause();

  /// Starts the queued jobs, and calls `done` once none is left and every reply is handled,
  /// which may be at once. `done` may destroy the courier.
  void then(mad::Task done);

 private:
  struct Jobs {
    std::size_t next = 0;
    std::size_t count = 0;
    std::function<void(std::size_t)> run;
  };

  template <class Attribute, class OnReply>
  auto tracked(OnReply on_reply) {
    ++outstanding_;
    return [this, alive = lifetime_.watch(),
            on_reply = std::move(on_reply)](const mad::Reply<Attribute>& reply) {
      if (alive.expired()) return;
      on_reply(reply);
      if (alive.expired()) return;
      --outstanding_;
      pump();
    };
  }

  mad::SmpTarget target(mad::SmpTarget given);
  std::uint64_t count_losses() const {
    return client_.counters().retries + client_.counters().timeouts;
  }
  bool has_room() const;
  void pump();

  mad::SmpClient& client_;
  std::size_t most_outstanding_;
  Lifetime lifetime_;
  std::optional<std::pair<TimePoint, std::uint64_t>> paths_;
  std::optional<tsl::robin_set<Guid>> contacted_;
  std::size_t outstanding_ = 0;
  std::deque<Jobs> jobs_;
  mad::Task done_;
  mad::Timer resume_timer_;
};

}  // namespace weft::discover
