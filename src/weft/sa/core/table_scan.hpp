#pragma once

#include <cstddef>
#include <vector>

#include "weft/mad/message.hpp"
#include "weft/sa/core/answer.hpp"

namespace weft::sa {

/// Makes a table in two passes, so that it is never in memory and never holds up the loop.
///
/// The first pass, a slice at a time, learns the size and which steps have records. A small table
/// is kept from it. For a large one the second pass repeats just those steps, as fast as the
/// receiver acknowledges.
class TableScan {
 public:
  static constexpr std::size_t kMostSteps = 1U << 18U;
  static constexpr std::size_t kMostBytes = 256U << 20U;
  static constexpr std::size_t kKeptBytes = 8U << 10U;

  /// The scan ends early once it has found more than `most_bytes`.
  TableScan(Answer table, std::size_t most_bytes);

  void advance();

  bool is_done() const { return next_ == table_.step_count || is_too_large(); }
  bool is_too_large() const { return size_ > most_bytes_; }
  bool is_kept() const { return size_ <= kKeptBytes; }
  std::size_t stride() const { return table_.stride; }

  /// Once it is done, one or the other.
  RecordBytes take_records() && { return std::move(table_.records); }
  mad::Stream take_stream() &&;

 private:
  Answer table_;
  std::size_t most_bytes_;
  std::size_t next_ = 0;
  std::size_t size_ = 0;
  std::vector<bool> fruitful_;
};

}  // namespace weft::sa
