#pragma once

#include <cstddef>
#include <memory>
#include <optional>

#include "weft/sa/core/subnet_view.hpp"
#include "weft/wire/sa_paths.hpp"
#include "weft/wire/tables.hpp"

namespace weft::sa {

/// What multicast knows and other records need. The administrator has it follow the subnet.
class MulticastSource {
 public:
  /// Comes before any request that is answered from `view`, and in every repair: be quick.
  virtual void on_publish(const std::shared_ptr<const SubnetView>& view) = 0;
  /// At any time, even without a subnet. Either is null unless it is served.
  virtual void on_virtual_port(const VirtualHandle& before, const VirtualHandle& after) = 0;
  /// Another manager has the subnet.
  virtual void on_withdraw() = 0;

  /// The group's parameters, without PortGID and JoinState.
  virtual std::optional<wire::McMemberRecord> find_group(const Gid& mgid) const = 0;
  /// Where groups share the MLID, any of them.
  virtual std::optional<wire::McMemberRecord> find_group(Lid mlid) const = 0;

  /// How many blocks of the multicast tables, from the first, hold an MLID in use.
  virtual std::size_t blocks_in_use() const = 0;
  /// As a switch, named by its node GUID, has acknowledged it; empty if it has not.
  virtual wire::MulticastForwardingTable forwarding_block(Guid node, std::size_t block,
                                                          std::size_t position) const = 0;

 protected:
  ~MulticastSource() = default;
};

}  // namespace weft::sa
