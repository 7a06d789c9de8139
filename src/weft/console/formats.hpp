#pragma once

// Each answer as JSON, which docs/api.md describes, and as text for a terminal.

#include <string_view>
#include <vector>

#include "weft/console/board.hpp"
#include "weft/console/command_report.hpp"
#include "weft/console/exchange.hpp"
#include "weft/diag/explanation.hpp"

namespace weft::console {

/// Ports, with those of one node next to each other.
using PortList = std::vector<PortRef>;

Body status_json(const View& view, std::uint64_t last_event);
Body status_text(const View& view, bool all_findings);

Body events_json(EventPage page);
Body events_text(EventPage page);

Body ports_json(const View& view, PortList ports);
/// With `in_detail`, each port has its partitions, counters and findings under it.
Body ports_text(const View& view, PortList ports, bool in_detail);

Body explanation_json(const View& view, const diag::Explanation& route);
Body explanation_text(const View& view, const diag::Explanation& route);

Body topology_json(const View& view);
Body load_json(const View& view);

Body command_json(const diag::Chart& chart, const CommandReport& report);
/// An object with one member.
Body message_json(std::string_view name, std::string_view text);

/// "2024-05-17 09:30:00", in local time.
std::string clock_time(double seconds_since_1970);

/// For Prometheus.
Body metrics_text(const View& view, bool with_ports);

/// Slurm's topology.conf.
Body slurm_topology(const diag::Chart& chart);

}  // namespace weft::console
