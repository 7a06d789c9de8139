#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <set>

#include "weft/state/shelves.hpp"

namespace weft::state {

/// All that a manager stores. An owner reads its kind of record, and from then on says what all of
/// them should be. Only those that differ are written. Any thread may use it.
///
/// A standby mirrors the master's records of the kinds that are shared. Their owners cannot change
/// them then, until they have read them again.
class Journal {
 public:
  /// Runs on the thread that flushes, so it must own what it reads.
  using Encoder = std::function<Records()>;
  using Taker = std::function<bool(const Record&)>;

  explicit Journal(Store& store) : store_(&store) {}

  /// Offers `take` each record, in the order of the keys. It fails if `take` refuses any. Those
  /// stay in the store, unless a later record has the same key. Only the first reading of a kind
  /// waits for the disk.
  Result<void> read(std::string_view kind, const Taker& take);
  /// The same for a kind that standbys follow.
  Result<void> read_shared(std::string_view kind, const Taker& take);
  /// Fails if the store has a kind of record that nobody has read.
  Result<void> check_all_is_read();

  /// It neither blocks nor writes: that is left to the next flush(). The kinds of one call go into
  /// one transaction. Each must have been read, and must outlive the journal.
  void stage(std::map<std::string_view, Encoder> encoders);
  void stage(std::string_view kind, Encoder encode) { stage({{kind, std::move(encode)}}); }
  void stage(std::string_view kind, Records records) {
    stage(kind, [records = std::move(records)] { return records; });
  }
  /// The same for records that are ready.
  void put(const Shelves& shelves);
  /// Writes all that is staged, in one transaction. After a failure it stays staged. `if_stored` is
  /// written too, but is dropped after a failure.
  Result<void> flush(const Shelves& if_stored = {});
  /// The outcome of the last flush().
  Result<void> status() const;
  /// Background work that is still under way no longer reaches the store.
  void close();

  /// The shared kinds as of the last put() or flush(), even if that failed.
  Shelves shared() const;
  /// Stages the master's records, of those kinds that are shared here too.
  void mirror(const Shelves& masters);
  /// Whether its owner has yet to read what was mirrored.
  bool is_mirrored(std::string_view kind) const;

 private:
  Result<void> load(std::string_view kind, const Taker& take);
  Shelves encode_staged();

  std::mutex store_mutex_;  // held for as long as the disk takes
  Store* store_;
  Shelves stored_;

  mutable std::mutex mutex_;
  Shelves latest_;
  std::map<std::string_view, Encoder> staged_;
  /// The kinds that are shared, each with what was last mirrored, if anything.
  std::map<std::string, std::weak_ptr<const Records>, std::less<>> shared_;
  std::set<std::string, std::less<>> mirrored_;
  Result<void> status_;
};

}  // namespace weft::state
