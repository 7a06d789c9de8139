#pragma once

#include <cstdint>
#include <iterator>
#include <utility>

#include "weft/base/ids.hpp"

namespace weft {

/// SplitMix64. Unlike the standard distributions, a seed replays on every standard library.
class Random {
 public:
  explicit Random(std::uint64_t seed) : state_(mix_bits(seed)) {}

  std::uint64_t next() { return mix_bits(state_ += 0x9E37'79B9'7F4A'7C15); }
  std::uint64_t below(std::uint64_t bound) { return next() % bound; }
  std::uint64_t between(std::uint64_t least, std::uint64_t most) {
    return least + below(most - least + 1);
  }
  bool chance(double probability) {
    return probability > 0 && static_cast<double>(next() >> 11U) * 0x1p-53 < probability;
  }

  template <class Range>
  void shuffle(Range& range) {
    for (std::size_t size = std::size(range); size > 1; --size) {
      std::swap(range[size - 1], range[below(size)]);
    }
  }

 private:
  std::uint64_t state_;
};

}  // namespace weft
