#pragma once

#include <string>
#include <vector>

#include "weft/policy/port_policy.hpp"

namespace weft::diag {

/// The ports whose membership of one partition has changed in one way.
struct KeyChange {
  PKey partition;
  std::string partition_name;
  policy::Membership before{};
  policy::Membership after{};
  std::vector<PortRef> ports;

  bool is_loss() const {
    return after == policy::Membership::none || before == policy::Membership::full;
  }
};

/// Both policies are applied to `topology`. Losses come first.
std::vector<KeyChange> list_key_changes(const Topology& topology, const policy::PortPolicy& before,
                                        const policy::PortPolicy& after);

/// `node8 mlx5_0 and node9 mlx5_0 gain "blue" (0x0020) as full members.`
std::string describe_key_change(const Topology& topology, const KeyChange& change,
                                std::size_t most_names);

}  // namespace weft::diag
