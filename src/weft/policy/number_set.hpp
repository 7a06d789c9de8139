#pragma once

#include <algorithm>
#include <cstdint>
#include <tuple>
#include <vector>

namespace weft::policy {

/// Numbers, given as ranges.
class NumberSet {
 public:
  struct Range {
    std::uint64_t first = 0;
    std::uint64_t last = 0;

    friend auto operator<=>(const Range&, const Range&) = default;
  };

  NumberSet() = default;
  explicit NumberSet(std::vector<Range> ranges) {
    std::sort(ranges.begin(), ranges.end());
    for (const Range& range : ranges) {
      if (ranges_.empty() || range.first > ranges_.back().last) ranges_.push_back(range);
      ranges_.back().last = std::max(ranges_.back().last, range.last);
    }
  }

  bool empty() const { return ranges_.empty(); }

  bool contains(std::uint64_t number) const {
    const auto found = std::partition_point(ranges_.begin(), ranges_.end(),
                                            [&](const Range& r) { return r.last < number; });
    return found != ranges_.end() && found->first <= number;
  }

  friend bool operator==(const NumberSet&, const NumberSet&) = default;
  friend auto fields_of(NumberSet& set) { return std::tie(set.ranges_); }

 private:
  std::vector<Range> ranges_;  // in order, and apart
};

}  // namespace weft::policy
