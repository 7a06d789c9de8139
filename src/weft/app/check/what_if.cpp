#include "weft/app/check/change_report.hpp"
#include "weft/app/check/command.hpp"
#include "weft/app/check/report.hpp"
#include "weft/app/dump.hpp"
#include "weft/base/text.hpp"
#include "weft/console/lookup.hpp"
#include "weft/routing/lanes/backbone.hpp"
#include "weft/routing/lanes/router.hpp"
#include "weft/routing/write_schedule.hpp"
#include "weft/verify/switch_graph.hpp"

namespace weft::app {
namespace {

/// Port 0 stands for a whole node.
Result<std::vector<PortRef>> find_losses(const Topology& topology,
                                         const std::vector<std::string>& names) {
  const diag::Chart chart{.topology = topology};
  std::vector<PortRef> losses;
  for (const std::string& name : names) {
    const auto places = console::find_node_or_computer(chart, name);
    if (!places) return fail("--without {}: {}", printable(name), places.error().message);
    for (const PortRef place : *places) {
      if (place.number != 0 && !topology.port(place).peer) {
        return fail("--without {}: {} has no cable", printable(name), topology.name(place));
      }
      losses.push_back(place);
    }
  }
  return losses;
}

/// Notes each loss in `section`.
Result<Topology> take_away(const Topology& intact, const std::vector<std::string>& names,
                           ChangeSection& section) {
  const auto losses = find_losses(intact, names);
  if (!losses) return fail(losses);
  fabric::TopologyBuilder builder(intact);
  std::uint64_t cables = 0;
  for (const PortRef loss : *losses) {
    section.details.push_back(loss.number == 0
                                  ? intact.name(loss.node)
                                  : fmt::format("the cable from {} to {}", intact.name(loss),
                                                intact.name(intact.port(loss).peer)));
    for (const PortRef end : intact.sockets(loss.node)) {
      if ((loss.number != 0 && end != loss) || !builder.draft().port(end).peer) continue;
      builder.disconnect(end);
      ++cables;
    }
  }
  section.summary = count_of(cables, "cable");
  section.counts = {{"cables", cables}};
  return std::move(builder).build();
}

/// Where a part of the fabric falls to pieces, the hosts outside the piece with most are cut off.
ChangeSection describe_cut_off_hosts(const Topology& intact, const Topology& rest) {
  const verify::SwitchGraph parts(intact, {});
  const verify::SwitchGraph pieces(rest, {});
  const auto home_of = [&](PortRef host) {
    const PortRef socket = rest.attachment(host);
    return socket ? rest.node(socket.node).switch_index : fabric::kNone;
  };
  std::vector<PortRef> hosts;
  std::vector<std::size_t> sizes(pieces.islands().size());
  std::vector<std::uint32_t> main_piece(parts.islands().size(), fabric::kNone);  // by part
  for (const PortRef host : intact.endports()) {
    if (!intact.node(host.node).is_host()) continue;
    hosts.push_back(host);
    const SwitchIndex home = home_of(host);
    if (home == fabric::kNone) continue;
    const std::uint32_t piece = pieces.island_of(home);
    ++sizes[piece];
    std::uint32_t& largest = main_piece[parts.island_of(home)];
    if (largest == fabric::kNone || sizes[piece] > sizes[largest]) largest = piece;
  }

  ChangeSection section{.heading = "Hosts"};
  for (const PortRef host : hosts) {
    const SwitchIndex home = home_of(host);
    const bool is_in_lesser_piece =
        home != fabric::kNone && pieces.island_of(home) != main_piece[parts.island_of(home)];
    if (!rest.port(host).peer || is_in_lesser_piece) section.details.push_back(intact.name(host));
  }
  const std::size_t count = section.details.size();
  section.summary = (count == 0 ? "none" : count_of(count, "host port")) + " would be cut off";
  section.counts = {{"cut_off", count}};
  return section;
}

}  // namespace

Outcome run_what_if(const Topology& intact, const RouteOptions& options) {
  ChangeSection losses{.heading = "Without"};
  const Result<Topology> rest = take_away(intact, options.without, losses);
  if (!rest) return fail(rest);

  announce_step(intact, "Routing");
  const routing::Routes before = routing::route(intact, lanes_by_input(intact, options.lanes));
  const routing::Routes after =
      routing::reroute(intact, before, *rest, lanes_by_input(*rest, options.lanes)).routes;
  const fabric::PortGroups groups = groups_for(*rest, after, options);
  const verify::GroupVerdict adaptive =
      groups.empty() ? verify::GroupVerdict() : verify::verify_groups(*rest, after.tables, groups);
  const bool is_safe =
      verify::verify_routes(*rest, after.tables, after.lanes).safe() && adaptive.safe();
  if (is_safe && !options.out_dir.empty()) {
    const auto written = write_dump({options.out_dir, options.for_ibdm}, *rest, after, groups);
    if (!written) return fail(written);
  }

  announce_step(intact, "Comparing the routes of");
  routing::ScheduleHints hints;
  if (!after.lanes.empty()) hints.multicast_trunks = routing::lasting_backbone(intact, *rest);
  const std::size_t paused =
      routing::schedule_writes(*rest, before.tables, after, hints).paused_entries;
  const ChangeSection hosts = describe_cut_off_hosts(intact, *rest);
  std::vector<ChangeSection> sections{
      losses, hosts, describe_route_changes(*rest, before.tables, after.tables, paused),
      describe_routes("Before", intact, before.tables, before.lanes),
      describe_routes("After", *rest, after.tables, after.lanes)};
  if (!groups.empty()) {
    const double was = verify::measure_adaptive_bandwidth(intact, before.tables,
                                                          groups_for(intact, before, options));
    const double now = verify::measure_adaptive_bandwidth(*rest, after.tables, groups);
    sections.push_back({.heading = "Adaptive",
                        .summary = fmt::format("{}; bandwidth {:.3f} before, and {:.3f} after",
                                               summary(adaptive), was, now),
                        .measures = {{"bandwidth_before", was}, {"bandwidth_after", now}}});
  }
  return print_changes(sections, is_safe && hosts.details.empty(), options.json);
}

}  // namespace weft::app
