#include "weft/sim/script/host_actions.hpp"

#include "weft/base/text.hpp"
#include "weft/sim/script/reports.hpp"

namespace weft::sim {
namespace {

constexpr std::uint64_t kMostFunctions = 200;

Report report_stalled(Stage& stage, const std::vector<Flows::Pair>& stalled, std::size_t of) {
  if (stalled.empty()) return {};
  const Topology& names = stage.network.initial_topology();
  const auto [from, to] = stalled.front();
  const Probe probe = stage.flows.probe_for(stalled.front());
  std::string text = fmt::format("{} of {} cannot get through. From {} to {}:\n", stalled.size(),
                                 count_of(of, "flow"), names.name(from), names.name(to));
  text += probe.to ? report_probe(stage.network, probe, stage.network.probe(probe)).text
                   : "The receiver has no LID.\n";
  return {text, true};
}

Report start_flows(Stage& stage, const std::vector<Flows::Pair>& pairs, Volume volume) {
  std::vector<Flows::Pair> stalled;
  for (const Flows::Pair& pair : pairs) {
    if (volume.is_per_second) stage.flows.set_rate(pair, volume.bytes);
    const auto at_once = static_cast<std::uint64_t>(volume.is_per_second ? 0 : volume.bytes);
    if (volume.bytes > 0 && !stage.flows.send(pair, at_once)) stalled.push_back(pair);
  }
  return report_stalled(stage, stalled, pairs.size());
}

}  // namespace

Action reload_driver_action(Stage& stage, Arguments& words) {
  const NodeIndex node = words.host().node;
  const Duration away = words.at_end() ? Duration{} : words.duration();
  return [&stage, node, away]() -> Result<Report> {
    stage.network.reload_driver(node, away);
    return Report{};
  };
}

Action devices_action(Stage& stage, Arguments& words) {
  const NodeIndex node = words.host().node;
  HostDevices devices;
  while (!words.at_end()) {
    if (words.take("ethernet")) {
      devices.ethernet = true;
    } else if (words.take("init")) {
      devices.unmanaged_port = true;
    } else if (words.take("split")) {
      devices.is_split = true;
    } else if (const auto count = words.setting("functions", kMostFunctions)) {
      devices.functions = static_cast<std::uint8_t>(*count);
    } else {
      break;
    }
  }
  return [&stage, node, devices]() -> Result<Report> {
    stage.network.set_host_devices(node, devices);
    return Report{};
  };
}

Action traffic_action(Stage& stage, Arguments& words) {
  if (words.take("stop")) {
    return [&stage]() -> Result<Report> {
      stage.flows.stop();
      return Report{};
    };
  }
  if (words.take("all")) {
    return [&stage, volume = words.volume()]() -> Result<Report> {
      const std::vector<Flows::Pair> pairs = stage.flows.pairs_of_all_hosts();
      if (pairs.empty()) return fail("traffic needs two host ports with a cable");
      return start_flows(stage, pairs, volume);
    };
  }
  const PortChoice sender = words.host();
  const PortChoice receiver = words.host();
  return [&stage, sender, receiver, volume = words.volume()]() -> Result<Report> {
    const Flows::Pair pair{sender.endport(stage.network), receiver.endport(stage.network)};
    if (pair.first == pair.second) return fail("traffic needs two ports");
    return start_flows(stage, {pair}, volume);
  };
}

}  // namespace weft::sim
