#include "weft/app/check/what_if.hpp"

#include <algorithm>

#include "weft/app/check/change_report.hpp"
#include "weft/app/check/report.hpp"
#include "weft/app/dump.hpp"
#include "weft/base/text.hpp"
#include "weft/console/lookup.hpp"
#include "weft/routing/lanes/backbone.hpp"
#include "weft/routing/lanes/router.hpp"
#include "weft/routing/write_schedule.hpp"

namespace weft::app {
namespace {

/// Port 0 stands for a whole node.
Result<std::vector<fabric::PortRef>> find_losses(const fabric::Topology& topology,
                                                 const std::vector<std::string>& names) {
  const diag::Chart chart{.topology = topology};
  std::vector<fabric::PortRef> losses;
  for (const std::string& name : names) {
    const auto places = console::find_node_or_computer(chart, name);
    if (!places) return fail("--without {}: {}", printable(name), places.error().message);
    for (const fabric::PortRef place : *places) {
      if (place.number != 0 && !topology.port(place).peer) {
        return fail("--without {}: {} has no cable", printable(name), topology.name(place));
      }
      losses.push_back(place);
    }
  }
  return losses;
}

/// Notes each loss in `section`.
Result<fabric::Topology> take_away(const fabric::Topology& intact,
                                   const std::vector<std::string>& names, ChangeSection& section) {
  const auto losses = find_losses(intact, names);
  if (!losses) return fail(losses);
  fabric::TopologyBuilder builder(intact);
  std::uint64_t cables = 0;
  for (const fabric::PortRef loss : *losses) {
    section.details.push_back(loss.number == 0
                                  ? intact.name(loss.node)
                                  : fmt::format("the cable from {} to {}", intact.name(loss),
                                                intact.name(intact.port(loss).peer)));
    for (PortNumber number = 1; number <= intact.node(loss.node).port_count; ++number) {
      const fabric::PortRef end{loss.node, number};
      if ((loss.number != 0 && number != loss.number) || !builder.draft().port(end).peer) continue;
      builder.disconnect(end);
      ++cables;
    }
  }
  section.summary = count_of(cables, "cable");
  section.counts = {{"cables", cables}};
  return std::move(builder).build();
}

/// For each switch, by NodeIndex, the first switch of those that it is cabled together with.
std::vector<fabric::NodeIndex> label_parts(const fabric::Topology& topology) {
  std::vector<fabric::NodeIndex> part(topology.nodes().size(), fabric::kNone);
  for (const fabric::NodeIndex first : topology.switches()) {
    for (std::vector<fabric::NodeIndex> pending{first}; !pending.empty();) {
      const fabric::NodeIndex node = pending.back();
      pending.pop_back();
      if (part[node] != fabric::kNone || !topology.node(node).is_switch()) continue;
      part[node] = first;
      for (const fabric::Port& port : topology.ports(node)) {
        if (port.peer) pending.push_back(port.peer.node);
      }
    }
  }
  return part;
}

/// Where a part of the fabric falls to pieces, the hosts outside the piece with most are cut off.
ChangeSection describe_cut_off_hosts(const fabric::Topology& intact, const fabric::Topology& rest) {
  const std::vector<fabric::NodeIndex> parts = label_parts(intact);
  const std::vector<fabric::NodeIndex> pieces = label_parts(rest);
  const auto piece_of = [&](fabric::PortRef host) {
    const fabric::PortRef far = rest.port(host).peer;
    return far ? pieces[far.node] : fabric::kNone;
  };
  std::vector<fabric::PortRef> hosts;
  std::vector<std::size_t> sizes(pieces.size());
  std::vector<fabric::NodeIndex> main_piece(pieces.size(), fabric::kNone);  // by part
  for (const fabric::PortRef host : intact.endports()) {
    if (!intact.node(host.node).is_host()) continue;
    hosts.push_back(host);
    const fabric::NodeIndex piece = piece_of(host);
    if (piece == fabric::kNone) continue;
    ++sizes[piece];
    fabric::NodeIndex& largest = main_piece[parts[piece]];
    if (largest == fabric::kNone || sizes[piece] > sizes[largest]) largest = piece;
  }

  ChangeSection section{.heading = "Hosts"};
  for (const fabric::PortRef host : hosts) {
    const fabric::NodeIndex piece = piece_of(host);
    if (!rest.port(host).peer || (piece != fabric::kNone && piece != main_piece[parts[piece]])) {
      section.details.push_back(intact.name(host));
    }
  }
  const std::size_t count = section.details.size();
  section.summary = (count == 0 ? "none" : count_of(count, "host port")) + " would be cut off";
  section.counts = {{"cut_off", count}};
  return section;
}

}  // namespace

Outcome run_what_if(const fabric::Topology& intact, const RouteOptions& options) {
  ChangeSection losses{.heading = "Without"};
  const Result<fabric::Topology> rest = take_away(intact, options.without, losses);
  if (!rest) return fail(rest);

  announce_step(intact, "Routing");
  const routing::Routes before = routing::route(intact, lanes_by_input(intact, options.lanes));
  const routing::Routes after =
      routing::reroute(intact, before, *rest, lanes_by_input(*rest, options.lanes)).routes;
  const bool is_safe = verify::verify_routes(*rest, after.tables, after.lanes).safe();
  if (is_safe && !options.out_dir.empty()) {
    const auto written = write_dump({options.out_dir, options.for_ibdm}, *rest, after);
    if (!written) return fail(written);
  }

  announce_step(intact, "Comparing the routes of");
  routing::ScheduleHints hints;
  if (!after.lanes.empty()) hints.multicast_trunks = routing::lasting_backbone(intact, *rest);
  const std::size_t paused =
      routing::schedule_writes(*rest, before.tables, after, hints).paused_entries;
  const ChangeSection hosts = describe_cut_off_hosts(intact, *rest);
  return print_changes(
      {losses, hosts, describe_route_changes(*rest, before.tables, after.tables, paused),
       describe_routes("Before", intact, before.tables, before.lanes),
       describe_routes("After", *rest, after.tables, after.lanes)},
      is_safe && hosts.details.empty(), options.json);
}

}  // namespace weft::app
