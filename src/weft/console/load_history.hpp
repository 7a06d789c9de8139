#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <vector>

#include "weft/fabric/fault.hpp"

namespace weft::console {

struct View;

/// The load and the errors of each cable, at each of the latest polls. It is immutable. A cable
/// takes room only once it has shown either.
class LoadHistory {
 public:
  static constexpr std::size_t kMostPolls = 60;

  /// As seen from the cable's first end. All but the errors are shares, from 0 to 1.
  struct Sample {
    double time = 0;  // seconds since 1970
    float sent = 0;
    float received = 0;
    float waiting = 0;
    unsigned errors = 0;  // since the poll before, at both ends
  };

  /// With the poll that `view` has, and `earlier` lacks.
  LoadHistory with_poll(const View& view, const View& earlier, double time) const;

  /// Oldest first.
  std::vector<Sample> of_cable(const Place& first_end) const;

 private:
  /// The largest subnet has eight million of these.
  struct Packed {
    std::uint16_t errors = 0;
    std::uint8_t sent = 0;
    std::uint8_t received = 0;
    std::uint8_t waiting = 0;

    friend bool operator==(Packed, Packed) = default;
  };
  struct Poll {
    double time = 0;
    std::vector<Packed> cables;  // by slot, up to the last that is not zero
  };
  using Slots = std::map<Place, std::uint32_t>;

  std::shared_ptr<const Slots> slots_ = std::make_shared<const Slots>();
  std::vector<std::shared_ptr<const Poll>> polls_;
};

}  // namespace weft::console
