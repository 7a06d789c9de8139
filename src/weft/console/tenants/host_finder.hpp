#pragma once

#include <mutex>

#include "weft/base/result.hpp"
#include "weft/diag/chart.hpp"

namespace weft::console {

/// A GUID with 0x, or 16 hexadecimal digits, which may have colons between.
std::optional<Guid> parse_guid(std::string_view typed);

/// Finds many host ports at a time, whether they are up or down. Its indexes are made when they are
/// first needed. Any thread may use it.
class HostFinder {
 public:
  explicit HostFinder(std::shared_ptr<const diag::Chart> chart) : chart_(std::move(chart)) {}

  /// None if the chart has no such endport.
  PortRef endport_with(Guid port) const;

  /// The ports of an adapter, or of all adapters of a computer; by name, perhaps with ":PORT", or
  /// by GUID. It fails if two adapters have that very name.
  Result<std::vector<PortRef>> find(std::string_view typed) const;

 private:
  std::vector<PortRef> ports_of(NodeIndex node) const;
  void index_names() const;

  std::shared_ptr<const diag::Chart> chart_;
  mutable std::once_flag has_guids_;
  mutable std::once_flag has_names_;
  mutable tsl::robin_map<Guid, PortRef> by_guid_;
  mutable tsl::robin_map<std::string, std::vector<NodeIndex>> by_name_;  // in lower case
};

}  // namespace weft::console
