#include "weft/sm/state/archivist.hpp"

namespace weft::sm {

constexpr std::string_view kDrainedKind = "drained";

Result<void> Archivist::load() {
  const auto take_drained = [this](const state::Record& each) {
    return each.value.empty() && stored_.drained.emplace(Guid(each.key[0]), each.key[1]).second;
  };
  return lids_.load(*journal_)
      .and_then([&] { return cables_.load(*journal_); })
      .and_then([&] { return journal_->read(kDrainedKind, take_drained); })
      .and_then([&] { return load_tenancy(*journal_, stored_.tenancy); });
}

Result<void> Archivist::save(const State& next) {
  bool has_news = lids_.stage(*journal_);
  has_news |= cables_.stage(*journal_);
  if (next.drained != stored_.drained) {
    journal_->stage(kDrainedKind, [drained = next.drained] {
      state::Records records;
      for (const auto& [node, port] : drained) records.push_back({{node.value, port}});
      return records;
    });
  }
  if (next.tenancy != stored_.tenancy) stage_tenancy(*journal_, next.tenancy);
  has_news |= std::exchange(stored_, next) != next;
  // After a failure it is the write-behind that tries again, so that no repair waits for that.
  return has_news ? journal_->flush() : journal_->status();
}

}  // namespace weft::sm
