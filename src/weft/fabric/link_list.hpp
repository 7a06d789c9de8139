#pragma once

#include <tsl/robin_map.h>

#include <map>

#include "weft/fabric/records.hpp"

namespace weft::fabric {

/// Makes Records for the formats that name nodes by GUID, and list a cable from one end or both.
class LinkList {
 public:
  struct End {
    NodeIndex node = 0;
    PortNumber number = 0;
    Port port;  // of the endport: its GUID and LIDs
  };

  explicit LinkList(const LineReader& file) : file_(file) {}

  /// Of two descriptions of one GUID the first counts.
  Result<NodeIndex> add_node(Node node, std::size_t line);
  std::optional<NodeIndex> find(Guid node) const;
  Records::NodeRecord& node(NodeIndex index) { return records_.nodes[index]; }

  void add_cable(const End& a, const End& b, wire::LinkRate rate, std::size_t line);

  const Records& records() const { return records_; }

 private:
  const LineReader& file_;
  Records records_;
  tsl::robin_map<Guid, NodeIndex> by_guid_;
  std::map<PortRef, PortRef> far_ends_;
};

}  // namespace weft::fabric
