#pragma once

#include <functional>
#include <map>
#include <mutex>

#include "weft/state/store.hpp"

namespace weft::state {

/// All that a manager stores. An owner reads its kind of record once, and from then on says what
/// all of them should be. Only those that differ are written. Any thread may use it.
class Journal {
 public:
  /// Runs on the thread that flushes, so it must own what it reads.
  using Encoder = std::function<Records()>;

  explicit Journal(Store& store) : store_(&store) {}

  /// Offers `take` each record, in the order of the keys. It fails if `take` refuses any. Those
  /// stay in the store, unless a later record has the same key. `kind` must outlive the journal.
  Result<void> read(std::string_view kind, const std::function<bool(const Record&)>& take);
  /// Fails if the store has a kind of record that nobody has read.
  Result<void> check_all_is_read();
  /// It neither blocks nor writes: that is left to the next flush(). The kinds of one call go into
  /// one transaction. Each must have been read.
  void stage(std::map<std::string_view, Encoder> encoders);
  void stage(std::string_view kind, Encoder encode) { stage({{kind, std::move(encode)}}); }
  void stage(std::string_view kind, Records records) {
    stage(kind, [records = std::move(records)] { return records; });
  }
  /// Writes all that is staged, in one transaction. After a failure it stays staged.
  Result<void> flush();
  /// The outcome of the last flush().
  Result<void> status() const;
  /// Background work that is still under way no longer reaches the store.
  void close();

 private:
  std::mutex store_mutex_;  // held for as long as the disk takes
  Store* store_;
  std::map<std::string_view, Records> stored_;

  mutable std::mutex mutex_;
  std::map<std::string_view, Encoder> staged_;
  Result<void> status_;
};

}  // namespace weft::state
