#include "weft/state/write_behind.hpp"

namespace weft::state {
namespace {

constexpr Duration kSaveDelay = std::chrono::milliseconds(200);
constexpr Duration kSaveRetryDelay = std::chrono::seconds(5);

}  // namespace

void WriteBehind::save_soon(const void* owner, mad::Task stage) {
  unstaged_[owner] = std::move(stage);
  save_after(kSaveDelay);
}

void WriteBehind::report() {
  const Result<void> saved = journal_->status();
  std::vector<Fault> open;
  if (!saved) open.push_back({"Changes are not stored yet: " + saved.error().message});
  faults_.update(Fault::Topic::store, open);
  if (!saved || !unstaged_.empty()) save_after(saved ? kSaveDelay : kSaveRetryDelay);
  if (on_flushed_) on_flushed_();
}

void WriteBehind::flush() {
  stage_all();
  std::ignore = journal_->flush();
  report();
}

void WriteBehind::stage_all() {
  for (const auto& [owner, stage] : std::exchange(unstaged_, {})) stage();
}

void WriteBehind::save_now(mad::Task done) {
  stage_all();
  ++saves_;
  scheduler_.run_in_background([journal = journal_] { std::ignore = journal->flush(); },
                               lifetime_.guard([this, done = std::move(done)] {
                                 --saves_;
                                 report();
                                 done();
                               }));
}

void WriteBehind::save_after(Duration delay) {
  if (saves_ == 0 && !timer_.running()) timer_.start(delay, [this] { save_now([] {}); });
}

}  // namespace weft::state
