#pragma once

#include <span>
#include <string>
#include <vector>

#include "weft/discover/snapshot.hpp"
#include "weft/sm/tenancy/record.hpp"

namespace weft::sm {

/// A port that is kept in a partition against the files may simply have missed a reload, which gave
/// that partition to another tenant. It must meet no host there that it cannot reach already. So
/// ports that are not running do not get that partition, and where running parts of the fabric are
/// about to be joined, the kept port loses it. So does one that is down while `newcomers`, running
/// ports that have just come into sight, hold that partition.
///
/// `may_lag` are such ports, all in `kept`. Returns "node7 from "red" (0x0010)" for each loss.
std::vector<std::string> keep_tenants_apart(const discover::Snapshot& snapshot,
                                            const policy::Partitions& files,
                                            std::span<const Guid> may_lag,
                                            std::span<const PortRef> newcomers, KeptPorts& kept);

}  // namespace weft::sm
