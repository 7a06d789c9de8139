#include "weft/orders/keeper.hpp"

#include "weft/base/text.hpp"
#include "weft/state/digest.hpp"

namespace weft::orders {

Result<Orders> Keeper::read(state::Journal& journal) {
  const Result<Decisions> decisions = Decisions::read(journal);
  if (!decisions) return fail(decisions);
  if (auto orders = Orders::of(*decisions)) return std::move(*orders);
  return fail(
      "the state file has a policy or a run-time partition that cannot be read. Restore it from a "
      "backup.");
}

Keeper::Keeper(Orders first, state::WriteBehind& storage, mad::Scheduler& scheduler,
               std::function<double()> wall_clock)
    : orders_(std::make_shared<const Orders>(std::move(first))),
      storage_(storage),
      scheduler_(scheduler),
      wall_clock_(std::move(wall_clock)) {
  const std::string random = state::random_bytes(sizeof author_);
  std::string_view bytes = random;
  author_ = Author(state::take_number(bytes) | 1U);
}

std::uint64_t Keeper::now() const {
  return std::max(static_cast<std::uint64_t>(wall_clock_() * 1e6), orders_->decisions.clock() + 1);
}

void Keeper::decide(Edit edit, Done done) {
  enqueue({.edit = std::move(edit),
           .must_be_stored = true,
           .done = [done = std::move(done)](const Job& job) { done(job.outcome); }});
}

void Keeper::note(Edit edit, Done done) {
  enqueue({.edit = std::move(edit),
           .done = [done = std::move(done)](const Job& job) { done(job.outcome); }});
}

void Keeper::follow(const state::Shelves& masters, OnFollowed done) {
  enqueue({.masters = masters, .done = [done = std::move(done)](const Job& job) {
             done(job.outcome.has_value(), job.news);
           }});
}

void Keeper::enqueue(Job job) {
  queue_.push_back(std::move(job));
  if (!is_running_) run_next();
}

void Keeper::run_next() {
  is_running_ = !queue_.empty();
  if (!is_running_) return;
  const auto batch = std::make_shared<Batch>(Batch{.orders = orders_});
  do {
    batch->jobs.push_back(std::move(queue_.front()));
    queue_.pop_front();
  } while (!queue_.empty() && batch->jobs.back().must_be_stored && queue_.front().must_be_stored);

  // The event that says who asked is stored with the change.
  storage_.stage_all();
  scheduler_.run_in_background(
      [batch, journal = storage_.journal(), author = author_, time = now()] {
        if (!batch->jobs.front().edit) return adopt(*batch, *journal);
        edit(*batch, Draft(batch->orders->decisions, author, time), *journal);
      },
      lifetime_.guard([this, batch] {
        orders_.swap(batch->orders);
        storage_.report();
        for (const Job& job : batch->jobs) job.done(job);
        run_next();
      }));
}

void Keeper::edit(Batch& batch, Draft draft, state::Journal& journal) {
  for (Job& job : batch.jobs) job.outcome = job.edit(draft, *batch.orders);
  Decisions next = std::move(draft).finish();
  if (next.shelves() == batch.orders->decisions.shelves()) return;
  auto orders = Orders::of(next, batch.orders.get());
  Result<void> taken = orders ? Result<void>() : fail("weft could not read it back");
  if (taken && batch.jobs.front().must_be_stored) {
    taken = journal.flush(next.shelves());
  } else if (taken) {
    journal.put(next.shelves());
    std::ignore = journal.flush();
  }
  if (taken) batch.orders = std::make_shared<const Orders>(std::move(*orders));
  for (Job& job : batch.jobs) {
    if (job.outcome && !taken) job.outcome = taken;
  }
}

void Keeper::adopt(Batch& batch, state::Journal& journal) {
  Job& job = batch.jobs.front();
  const std::optional<Decisions> masters = Decisions::among(job.masters);
  const Decisions& own = batch.orders->decisions;
  bool is_sound = masters.has_value();
  if (is_sound && masters->shelves() != own.shelves()) {
    if (const std::optional<Decisions> news = own.news_for(*masters)) {
      job.news = news->shelves();
    } else if (auto orders = Orders::of(*masters, batch.orders.get())) {
      journal.put(masters->shelves());
      batch.orders = std::make_shared<const Orders>(std::move(*orders));
    } else {
      is_sound = false;
    }
  }
  job.outcome = journal.flush();
  if (!is_sound) job.outcome = fail("the master's decisions cannot be read");
}

}  // namespace weft::orders
