#include "weft/sm/state/archivist.hpp"

namespace weft::sm {

Result<void> Archivist::load() {
  return lids_.load(*journal_).and_then([&] { return cables_.load(*journal_); }).and_then([&] {
    return load_tenancy(*journal_, stored_);
  });
}

// A record that cannot be read is left out, and goes with the next save.
void Archivist::recall() {
  if (journal_->is_mirrored(LidLedger::kKind)) std::ignore = lids_.load(*journal_);
  if (journal_->is_mirrored(CableLedger::kKind)) std::ignore = cables_.load(*journal_);
}

Result<void> Archivist::save(const TenancyRecord& next) {
  bool has_news = lids_.stage(*journal_);
  has_news |= cables_.stage(*journal_);
  if (next != stored_) stage_tenancy(*journal_, next);
  has_news |= std::exchange(stored_, next) != next;
  // After a failure it is the write-behind that tries again, so that no repair waits for that.
  return has_news ? journal_->flush() : journal_->status();
}

}  // namespace weft::sm
