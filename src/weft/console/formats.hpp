#pragma once

// Each answer as JSON, which docs/api.md describes, and as text for a terminal.

#include <string_view>
#include <vector>

#include "weft/console/board.hpp"
#include "weft/console/command_report.hpp"
#include "weft/console/exchange.hpp"

namespace weft::console {

/// Ports, with those of one node next to each other.
using PortList = std::vector<PortRef>;

Body status_json(const View& view, std::uint64_t last_event);
Body status_text(const View& view, bool all_findings);
/// One line, as a plugin of Nagios prints it.
Body status_for_nagios(const View& view);

Body events_json(EventPage page);
Body events_text(EventPage page);

Body ports_json(const View& view, PortList ports);
/// With `in_detail`, each port has its partitions, counters and findings under it.
Body ports_text(const View& view, PortList ports, bool in_detail);

Body topology_json(const View& view);
Body load_json(const View& view);
/// Of the cable at a port.
Body history_json(const View& view, PortRef end);

Body command_json(const diag::Chart& chart, const CommandReport& report);
/// An object with one member.
Body message_json(std::string_view name, std::string_view text);

/// "2024-05-17 09:30:00", in local time.
std::string clock_time(double seconds_since_1970);

/// How many series a scrape has for each port.
enum class PortSeries : std::uint8_t { none, without_zeros, all };

/// For Prometheus.
Body metrics_text(const View& view, PortSeries ports);

// Parts that several answers have.
class JsonWriter;
std::string_view partition_name(const View& view, PKey key);
void write_partitions(JsonWriter& json, const View& view, const policy::Party& port);
void write_finding(JsonWriter& json, const diag::Finding& finding);

}  // namespace weft::console
