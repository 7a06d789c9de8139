#pragma once

#include <deque>
#include <functional>

#include "weft/base/lifetime.hpp"
#include "weft/orders/merge.hpp"
#include "weft/state/write_behind.hpp"

namespace weft::orders {

/// Has the orders, and changes them in the background, one batch after another. All that is asked
/// while one is being stored shares the next one's wait for the disk.
class Keeper {
 public:
  /// It runs in the background. `before` is without the edits of its batch.
  using Edit = std::function<Result<void>(Draft& draft, const Orders& before)>;
  using Done = std::function<void(const Result<void>&)>;
  /// Gets whether the master's decisions are on disk, and what the master has yet to take in.
  using OnFollowed = std::function<void(bool is_stored, state::Shelves news)>;

  static Result<Orders> read(state::Journal& journal);

  /// `wall_clock` gives seconds since 1970.
  Keeper(Orders first, state::WriteBehind& storage, mad::Scheduler& scheduler,
         std::function<double()> wall_clock);

  const std::shared_ptr<const Orders>& orders() const { return orders_; }
  /// Whether the journal may be ahead of orders().
  bool is_at_work() const { return is_running_; }
  /// A time for a Stamp, later than all that are known.
  std::uint64_t now() const;

  /// Unless it can be stored, nothing changes.
  void decide(Edit edit, Done done);
  /// For what holds whether or not it can be stored.
  void note(Edit edit, Done done);
  /// Takes the master's decisions in place of these, unless some of these are news to it.
  void follow(const state::Shelves& masters, OnFollowed done);

 private:
  struct Job {
    Edit edit;  // none for one that follows
    bool must_be_stored = false;
    state::Shelves masters;
    std::function<void(const Job&)> done;

    Result<void> outcome;
    state::Shelves news;
  };
  struct Batch {
    std::vector<Job> jobs;
    std::shared_ptr<const Orders> orders;
  };

  void enqueue(Job job);
  void run_next();
  static void edit(Batch& batch, Draft draft, state::Journal& journal);
  static void adopt(Batch& batch, state::Journal& journal);

  std::shared_ptr<const Orders> orders_;
  state::WriteBehind& storage_;
  mad::Scheduler& scheduler_;
  Author author_;
  std::function<double()> wall_clock_;
  std::deque<Job> queue_;
  bool is_running_ = false;
  Lifetime lifetime_;
};

}  // namespace weft::orders
