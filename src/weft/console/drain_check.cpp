#include "weft/console/drain_check.hpp"

#include "weft/base/text.hpp"
#include "weft/diag/drains.hpp"
#include "weft/sm/plan/usable_cabling.hpp"

namespace weft::console {
namespace {

/// The cables that are in use, or would be if nothing were drained.
fabric::Topology working_cabling(const diag::Chart& chart) {
  fabric::TopologyBuilder builder(chart.topology);
  for (const PortRef end : chart.links) {
    if (chart.facts(end).link > diag::Condition::drained) builder.disconnect(end);
  }
  return std::move(builder).build();
}

}  // namespace

Result<void> check_drain(const View& view, const diag::Place& part) {
  if (view.drained.empty() || view.drained.contains(part)) return {};
  const diag::Chart& chart = *view.chart;
  if (diag::has_detour(chart, chart.find(part))) return {};
  const fabric::Topology working = working_cabling(chart);
  const fabric::Topology now = sm::usable_cabling(working, {.avoided = view.drained});
  const sm::Exclusions once_unplugged{.barred = {part}, .avoided = view.drained};
  sm::Exclusions once_drained{.avoided = view.drained};
  once_drained.avoided.insert(part);

  const PortRef manager = view.subnet->inventory.local;
  for (const sm::Exclusions& exclusions : {once_unplugged, once_drained}) {
    const fabric::Topology then = sm::usable_cabling(working, exclusions);
    for (const diag::Place& earlier : view.drained) {
      const PortRef place = chart.find(earlier);
      const std::size_t hosts = diag::count_hosts_behind(then, place, manager);
      if (hosts == 0 || hosts <= diag::count_hosts_behind(now, place, manager)) continue;
      return fail(
          "without {}, the routes to {} would cross {}, which is drained. Restore that first.",
          diag::name_part(chart, part), count_of(hosts, "host port"),
          diag::name_part(chart, earlier));
    }
  }
  return {};
}

}  // namespace weft::console
