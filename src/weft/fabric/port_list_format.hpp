#pragma once

#include <tsl/robin_map.h>

#include <string_view>

#include "weft/base/line_reader.hpp"
#include "weft/fabric/format.hpp"

namespace weft::fabric {

/// Reads the output of `ibnetdiscover -p`: a line for each port. It has no node GUIDs, so a node
/// goes by the GUID of a port.
class PortListFormat final : public Format {
 public:
  explicit PortListFormat(const LineReader& file) : file_(file) {}

  std::string_view name() const override { return "the output of ibnetdiscover -p"; }
  bool recognises(std::string_view line) const override;
  Result<void> read(std::string_view line) override;
  Result<const Records*> finish() override;

 private:
  struct ListedPort;

  Result<NodeIndex> node_of(const ListedPort& port, std::string_view description);

  const LineReader& file_;
  Records records_;
  tsl::robin_map<Guid, NodeIndex> by_port_guid_;
};

}  // namespace weft::fabric
