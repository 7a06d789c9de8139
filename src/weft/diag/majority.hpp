#pragma once

#include <cstddef>
#include <map>
#include <utility>

namespace weft::diag {

/// Tells the usual value in a group from the odd ones.
template <class Value>
class Majority {
 public:
  void add(const Value& value) {
    ++total_;
    const std::size_t votes = ++votes_[value];
    if (votes > leader_.second || (votes == leader_.second && leader_.first < value))
      leader_ = {value, votes};
  }

  /// The most common value, and how common. Of two as common, the greater.
  const std::pair<Value, std::size_t>& leader() const { return leader_; }
  /// Whether two in three have it, and more than one.
  bool is_clear() const { return leader_.second > 1 && 3 * leader_.second >= 2 * total_; }

 private:
  std::map<Value, std::size_t> votes_;
  std::pair<Value, std::size_t> leader_{};
  std::size_t total_ = 0;
};

}  // namespace weft::diag
