#pragma once

#include <string_view>
#include <vector>

#include "weft/base/text.hpp"
#include "weft/fabric/fault.hpp"

namespace weft::sm {

/// The ports that have one kind of fault. The first is described, and the others counted.
class PortTally {
 public:
  template <class Describe>
  void add(const Place& place, Describe describe) {
    if (count_++ == 0) first_ = {describe(), {}, place};
  }

  void report(std::vector<Fault>& faults, std::string_view remedy) const {
    if (count_ == 0) return;
    const std::string others =
        count_ == 1 ? "" : fmt::format(" ({} alike)", count_of(count_ - 1, "more port"));
    faults.push_back(
        {fmt::format("{}{}.", first_.text, others), std::string(remedy), first_.place});
  }

 private:
  std::size_t count_ = 0;
  Fault first_;
};

}  // namespace weft::sm
