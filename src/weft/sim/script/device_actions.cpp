#include "weft/sim/script/device_actions.hpp"

#include <algorithm>
#include <limits>

#include "weft/base/scanner.hpp"
#include "weft/base/text.hpp"
#include "weft/sim/script/habit_text.hpp"

namespace weft::sim {
namespace {

bool is_in_use(const Network& network, Guid first, std::size_t count) {
  const auto is_among = [&](Guid guid) { return guid.value - first.value < count; };
  for (NodeIndex node = 0; node < network.initial_topology().nodes().size(); ++node) {
    const Device& device = network.device(node);
    if (is_among(device.info.node_guid()) ||
        std::ranges::any_of(device.endports(), is_among, &DevicePort::guid))
      return true;
  }
  return false;
}

template <class Value>
Action fit_cable(Stage& stage, PortChoice port, std::map<PortNumber, Value> Fittings::* kind,
                 Value value) {
  return [&network = stage.network, port, kind, value] {
    return port.cable_end(network).map([&](PortRef end) {
      if (const DevicePort* far = network.port(end).peer)
        (network.fittings(far->device->index).*kind).erase(far->number);
      (network.fittings(end.node).*kind)[end.number] = value;
      return Report{};
    });
  };
}

}  // namespace

Action firmware_action(Stage& stage, Arguments& words) {
  const NodeIndex node = words.node();
  const std::string typed = words.word("the version");
  Scanner text(typed);
  decltype(Fittings::firmware) version{};
  bool is_sound = true;
  for (std::uint32_t& part : version) {
    const std::uint64_t number = text.decimal().value_or(UINT64_MAX);
    is_sound = is_sound && number <= UINT16_MAX && (&part == &version.back() || text.take("."));
    part = static_cast<std::uint32_t>(number);
  }
  if (!is_sound || !text.at_end()) words.reject({"a version is like 20.31.1014"});
  return [&stage, node, version]() -> Result<Report> {
    stage.network.fittings(node).firmware = version;
    return Report{};
  };
}

Action cable_action(Stage& stage, Arguments& words) {
  const PortChoice port = words.port();
  return fit_cable(stage, port, &Fittings::cable_vendors, words.word("the vendor"));
}

Action fec_action(Stage& stage, Arguments& words) {
  using enum wire::Fec;
  const PortChoice port = words.port();
  for (const wire::Fec fec : {none, fire_code, reed_solomon, low_latency_reed_solomon}) {
    if (words.take(name_of(fec))) return fit_cable(stage, port, &Fittings::error_correction, fec);
  }
  words.reject({"the mode is none, FireCode, RS or LL-RS"});
  return {};
}

Action replace_action(Stage& stage, Arguments& words) {
  const NodeIndex node = words.node();
  const bool is_named = !words.at_end();
  const Guid named(is_named ? words.number("the GUID", std::numeric_limits<std::int64_t>::max())
                            : 0);
  if (is_named && !named) words.reject({"a GUID is not 0"});
  return [&network = stage.network, node, named]() -> Result<Report> {
    constexpr std::uint64_t kStride = 0x1'0000'0000;
    const Device& old = network.device(node);
    const std::size_t count = old.is_switch() ? 1 : old.ports.size();
    if (named && is_in_use(network, named, count)) return fail("the GUID {} is in use", named);
    Guid guid = named ? named : old.info.node_guid();
    while (is_in_use(network, guid, count)) guid.value += kStride;
    network.replace(node, guid);
    return Report{fmt::format("Its node GUID is now {}.\n", guid)};
  };
}

Action busy_action(Stage& stage, Arguments& words) {
  const NodeIndex node = words.node();
  return [&stage, node, duration = words.duration()]() -> Result<Report> {
    stage.network.make_busy(node, duration);
    return Report{};
  };
}

Action habit_action(Stage& stage, Arguments& words) {
  const std::optional<NodeIndex> only =
      words.take("all") ? std::nullopt : std::optional(words.node());
  std::vector<std::string> settings{words.word("the habit")};
  while (!words.at_end()) settings.push_back(words.word("the habit"));
  for (Habits trial; const std::string& setting : settings) {
    if (const Result<void> known = read_habit(trial, setting); !known) words.reject(known.error());
  }
  return [&network = stage.network, only, settings]() -> Result<Report> {
    for (NodeIndex node = 0; node < network.initial_topology().nodes().size(); ++node) {
      if (only && node != *only) continue;
      Habits habits = network.device(node).habits;
      for (const std::string& setting : settings) std::ignore = read_habit(habits, setting);
      network.set_habits(node, std::move(habits));
    }
    return Report{};
  };
}

Action adaptive_action(Stage& stage, Arguments& words) {
  AdaptiveSetup setup;
  for (bool more = true; more;) {
    if (words.take("block")) {
      setup.on_lft_write = OnLftWrite::ends_block;
    } else if (words.take("ports")) {
      setup.on_lft_write = OnLftWrite::sets_ports;
    } else if (words.take("recovery")) {
      setup.only_fast_recovery = true;
    } else if (words.take("private")) {
      setup.private_lfts = true;
    } else if (words.take("stubborn")) {
      setup.refuses_ar_info = true;
    } else {
      more = false;
    }
  }
  return [&stage, setup]() -> Result<Report> {
    stage.network.route_adaptively(setup);
    return Report{};
  };
}

}  // namespace weft::sim
