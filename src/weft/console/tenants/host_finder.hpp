#pragma once

#include <map>

#include "weft/base/result.hpp"
#include "weft/diag/chart.hpp"

namespace weft::console {

/// A GUID with 0x, or 16 hexadecimal digits, which may have colons between.
std::optional<Guid> parse_guid(std::string_view typed);

/// Finds many host ports at a time, whether they are up or down.
class HostFinder {
 public:
  /// The chart must outlive it.
  explicit HostFinder(const diag::Chart& chart) : chart_(chart) {}

  /// None if the chart has no such endport.
  PortRef endport_with(Guid port);

  /// The ports of an adapter, or of all adapters of a computer; by name, perhaps with ":PORT", or
  /// by GUID. It fails if two adapters have that very name.
  Result<std::vector<PortRef>> find(std::string_view typed);

 private:
  std::vector<PortRef> ports_of(NodeIndex node) const;
  void index_names();

  const diag::Chart& chart_;
  tsl::robin_map<Guid, PortRef> by_guid_;
  tsl::robin_map<std::string, std::vector<NodeIndex>> by_name_;  // in lower case
};

}  // namespace weft::console
