#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "weft/base/line_reader.hpp"
#include "weft/base/result.hpp"
#include "weft/fabric/topology.hpp"

namespace weft::fabric {

/// Far more than a subnet can address, so that a fabric with too many ports is told just that.
inline constexpr std::size_t kMaxNodesInFile = 100'000;
/// As many as a survey takes in, and six times those of the largest fat tree.
inline constexpr std::size_t kMaxPortsInFile = 2'000'000;

/// What a fabric file says, in whichever format, before its parts are compared with each other.
struct Records {
  struct NodeRecord {
    std::size_t line = 0;
    std::string name;  // by which cables refer to it
    Node node;
    Port port0;
  };

  /// One end of a cable, and what that line claims of the other end.
  struct CableEnd {
    std::size_t line = 0;
    PortRef near;  // its node indexes `nodes`
    Port port;
    std::string far_name;
    PortNumber far_number = 0;
    Guid far_guid;
    Lid far_lid;
    bool is_rate_assumed = false;  // the line says nothing of it
  };

  std::vector<NodeRecord> nodes;
  std::vector<CableEnd> cable_ends;
};

/// Ports that no manager has reached show LID 0 or 65535. Both mean none.
constexpr Lid unicast_or_none(std::uint64_t number) {
  return number <= kLastUnicastLid.value ? Lid(number) : Lid();
}

/// Fails, naming a line of `file`, if the records contradict each other or some are missing.
Result<Topology> assemble(const Records& records, const LineReader& file);

}  // namespace weft::fabric
