#pragma once

#include "weft/sim/hosts/linux_hosts.hpp"
#include "weft/sim/network/network.hpp"
#include "weft/sim/script/action.hpp"

namespace weft::sim {

std::string name_of_port(const Network& network, HostPort port);

/// Where a probe went, hop by hop, or for a group each port that it reached; then why it ended.
Report report_probe(const Network& network, const Probe& probe, const ProbeResult& result);

/// The totals, and the first few hosts that lack something.
Report report_hosts(const Network& network, const LinuxHosts& hosts);

Report report_statistics(const Network& network);

}  // namespace weft::sim
