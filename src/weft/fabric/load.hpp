#pragma once

#include <array>
#include <memory>
#include <string>
#include <string_view>

#include "weft/base/line_reader.hpp"
#include "weft/base/result.hpp"
#include "weft/fabric/format.hpp"
#include "weft/fabric/topology.hpp"

namespace weft::fabric {

inline constexpr std::uint64_t kMaxFabricFileBytes = std::uint64_t{256} << 20U;

bool is_shape(const std::string& file_or_shape);

/// Reads a fabric file, or generates a shape (see shapes.hpp) if no file has that name.
/// Every endport has a port GUID. LIDs are the file's: they may be missing or used twice.
Result<Topology> load_fabric(const std::string& file_or_shape);

/// Reads any form of the output of ibnetdiscover or iblinkinfo, an ibsim net file, an
/// opensm-subnet.lst or a .db_csv.
Result<Topology> read_topology(LineReader file);

/// The same, for a caller that hands over the lines.
class TopologyReader {
 public:
  explicit TopologyReader(const LineReader& file);

  Result<void> read(std::string_view line);
  /// Nothing if no line has described a node.
  Result<std::optional<Topology>> finish();

 private:
  const LineReader& file_;
  std::array<std::unique_ptr<Format>, 5> formats_;
};

/// By node or port GUID, by the file's name for it ("S-0002c903007b78b0"), by a description
/// or label that no other node has, or as messages name it: "leaf2 (0x0002c903007b78b0)".
Result<NodeIndex> find_node(const Topology& topology, std::string_view name);

/// Where a manager or a tool attaches by default. Failing a host, port 0 of the first switch;
/// false only if there is no endport at all.
PortRef first_host_port(const Topology& topology);

}  // namespace weft::fabric
