#include "weft/sim/script/device_actions.hpp"

#include <algorithm>
#include <limits>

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

}  // namespace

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
