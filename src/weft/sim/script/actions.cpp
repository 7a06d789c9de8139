#include <algorithm>
#include <array>
#include <limits>

#include "weft/base/scanner.hpp"
#include "weft/base/suggestion.hpp"
#include "weft/sim/script/arguments.hpp"
#include "weft/sim/script/console.hpp"
#include "weft/sim/script/device_actions.hpp"
#include "weft/sim/script/host_actions.hpp"
#include "weft/sim/script/reports.hpp"
#include "weft/sim/script/vport_actions.hpp"

namespace weft::sim {
namespace {

constexpr std::uint64_t kAnyNumber = std::numeric_limits<std::uint64_t>::max();
constexpr Duration kFastestFlap = std::chrono::milliseconds(1);
constexpr Duration kLongestDelay = std::chrono::minutes(1);
constexpr std::uint64_t kMostNeighbours = 1000;
constexpr const char* kNeedsTwoPorts = "a cable needs two ports";

Action quietly(std::function<void()> change) {
  return [change = std::move(change)]() -> Result<Report> {
    change();
    return Report{};
  };
}

using PortAction = std::function<Result<Report>(PortRef)>;
using CableAction = std::function<Result<Report>(PortRef, PortRef)>;

Action at_port(const Stage& stage, PortChoice choice, PortAction act) {
  return [&stage, choice, act = std::move(act)] {
    return choice.cable_end(stage.network).and_then(act);
  };
}

Action at_ports(const Stage& stage, PortChoice first, PortChoice second, CableAction act) {
  return at_port(stage, first, [&stage, second, act = std::move(act)](PortRef a) {
    return second.cable_end(stage.network).and_then([&](PortRef b) { return act(a, b); });
  });
}

std::string name_on(const Stage& stage, PortRef port) {
  return stage.network.initial_topology().name(port);
}

void stop_flapping(Stage& stage, PortRef port) {
  stage.flapping.erase(port);
  if (const DevicePort* far = stage.network.port(port).last_peer) stage.flapping.erase(far->ref());
}

Result<void> require_cable(const Stage& stage, PortRef port) {
  if (stage.network.port(port).last_peer) return {};
  return fail("{} has no cable", name_on(stage, port));
}

Result<void> require_free(const Stage& stage, PortRef port) {
  const DevicePort* far = stage.network.port(port).peer;
  if (!far) return {};
  return fail("{} is cabled to {}; unlink it first", name_on(stage, port),
              name_on(stage, far->ref()));
}

Action unlink_action(Stage& stage, Arguments& words) {
  return [&stage, ports = words.ports()]() -> Result<Report> {
    if (auto cabled = require_cable(stage, ports[0]); !cabled && ports.size() == 1) {
      return fail(cabled);
    }
    for (const PortRef port : ports) {
      stop_flapping(stage, port);
      stage.network.unlink(port);
    }
    return Report{};
  };
}

Action relink_action(Stage& stage, Arguments& words) {
  return [&stage, ports = words.ports()]() -> Result<Report> {
    for (const PortRef port : ports) {
      stop_flapping(stage, port);
      stage.network.relink(port);
    }
    const DevicePort& first = stage.network.port(ports[0]);
    if (ports.size() > 1 || first.peer) return Report{};
    return fail(first.last_peer ? require_free(stage, first.last_peer->ref())
                                : require_cable(stage, ports[0]));
  };
}

Action link_action(Stage& stage, Arguments& words) {
  const PortChoice first = words.port();
  const PortChoice second = words.port();
  if (first.node == second.node && first.number == second.number) words.reject({kNeedsTwoPorts});
  return at_ports(stage, first, second, [&stage](PortRef a, PortRef b) -> Result<Report> {
    if (a == b) return fail("{}", kNeedsTwoPorts);
    for (const PortRef port : {a, b}) {
      if (const Result<void> free = require_free(stage, port); !free) return fail(free);
    }
    for (const PortRef port : {a, b}) stop_flapping(stage, port);
    stage.network.link(a, b);
    return Report{};
  });
}

Action move_action(Stage& stage, Arguments& words) {
  const PortChoice first = words.port();
  return at_ports(stage, first, words.port(), [&stage](PortRef from, PortRef to) -> Result<Report> {
    const DevicePort* far = stage.network.port(from).peer;
    if (!far) return fail("{} has no cable", name_on(stage, from));
    if (const Result<void> free = require_free(stage, to); !free) return fail(free);
    for (const PortRef port : {from, to}) stop_flapping(stage, port);
    stage.network.unlink(from);
    stage.network.link(far->ref(), to);
    return Report{};
  });
}

void flap(Stage& stage, PortRef port, Duration period, std::uint64_t times) {
  stage.network.unlink(port);
  mad::Timer& timer = stage.flapping.try_emplace(port, stage.scheduler).first->second;
  timer.start(period / 2, [&stage, &timer, port, period, times] {
    stage.network.relink(port);
    if (times == 1) return;
    timer.start(period / 2,
                [&stage, port, period, times] { flap(stage, port, period, times - 1); });
  });
}

Action flap_action(Stage& stage, Arguments& words) {
  const PortChoice choice = words.port();
  const Duration period = words.at_end() ? std::chrono::seconds(1) : words.duration();
  const std::uint64_t times = words.at_end() ? kAnyNumber : words.number("the count", kAnyNumber);
  if (period < kFastestFlap) words.reject({"a link flaps at most once a millisecond"});
  if (times == 0) words.reject({"the count is at least 1; relink ends a flap"});
  return at_port(stage, choice, [&stage, period, times](PortRef port) -> Result<Report> {
    if (const Result<void> cabled = require_cable(stage, port); !cabled) return fail(cabled);
    stop_flapping(stage, port);
    flap(stage, port, period, times);
    return Report{};
  });
}

Action set_cable_rate(Stage& stage, PortChoice choice, wire::LinkRate rate) {
  return at_port(stage, choice, [&stage, rate](PortRef port) -> Result<Report> {
    if (!stage.network.port(port).peer) return fail("{} has no cable", name_on(stage, port));
    stage.network.degrade(port, rate);
    return Report{};
  });
}

Action degrade_action(Stage& stage, Arguments& words) {
  const PortChoice port = words.port();
  return set_cable_rate(stage, port, words.rate());
}

Action restore_action(Stage& stage, Arguments& words) {
  return set_cable_rate(stage, words.port(), {});
}

/// What impairs the cables at `ports`, from either end; with no ports, any cable.
std::vector<PortRef> impaired_ends(const Network& network, const std::vector<PortRef>& ports) {
  const auto is_named = [&](const DevicePort* port) {
    return port && std::ranges::count(ports, port->ref()) != 0;
  };
  std::vector<PortRef> ends;
  for (NodeIndex node = 0; node < network.initial_topology().nodes().size(); ++node) {
    for (const DevicePort& end : network.device(node).ports) {
      if (end.impaired && (ports.empty() || is_named(&end) || is_named(end.peer)))
        ends.push_back(end.ref());
    }
  }
  return ends;
}

template <class Value>
Action impair(Stage& stage, Arguments& words, Value Impairment::* aspect, Value value) {
  const std::vector<PortRef> ports = words.at_end() ? std::vector<PortRef>() : words.ports();
  return quietly([&network = stage.network, ports, aspect, value] {
    const auto changed = [&](Impairment impairment) {
      impairment.*aspect = value;
      return impairment;
    };
    if (ports.empty()) network.impair(changed(network.impairment()));
    for (const PortRef port : value == Value{} ? impaired_ends(network, ports) : ports) {
      network.impair(port, changed(network.impairment(port)));
    }
  });
}

Action lose_action(Stage& stage, Arguments& words) {
  return impair(stage, words, &Impairment::loss, words.share());
}

Action duplicate_action(Stage& stage, Arguments& words) {
  return impair(stage, words, &Impairment::duplication, words.share());
}

Action delay_action(Stage& stage, Arguments& words) {
  const Duration delay = words.duration();
  if (delay > kLongestDelay) words.reject({"a delay is at most a minute"});
  return impair(stage, words, &Impairment::delay, delay);
}

Action errors_action(Stage& stage, Arguments& words) {
  const PortChoice choice = words.port();
  const ErrorCounter counter = words.counter();
  const std::uint64_t count = words.at_end() ? 1 : words.number("the count", kAnyNumber);
  return at_port(stage, choice, [&stage, counter, count](PortRef port) {
    stage.network.raise_errors(port, counter, count);
    return Report{};
  });
}

Action watchdog_action(Stage& stage, Arguments& words) {
  return at_port(stage, words.port(), [&stage](PortRef port) {
    stage.network.expire_flow_control_watchdog(port);
    return Report{};
  });
}

template <void (Network::*Change)(NodeIndex)>
Action node_action(Stage& stage, Arguments& words) {
  return quietly([&stage, node = words.node()] { (stage.network.*Change)(node); });
}

template <bool Silent>
Action silence_action(Stage& stage, Arguments& words) {
  return quietly([&stage, node = words.node()] { stage.network.silence(node, Silent); });
}

Action power_cycle_action(Stage& stage, Arguments& /*words*/) {
  return quietly([&stage] { stage.network.power_cycle(); });
}

Action duplicate_guid_action(Stage& stage, Arguments& words) {
  const NodeIndex original = words.node();
  const NodeIndex impostor = words.node();
  if (original == impostor) words.reject({"a duplicate needs two nodes"});
  return quietly(
      [&stage, original, impostor] { stage.network.duplicate_guid(original, impostor); });
}

Action rename_action(Stage& stage, Arguments& words) {
  const NodeIndex node = words.node();
  const std::string text = words.word("the description");
  if (text.size() > wire::NodeDescription::kSize)
    words.reject({"a description has at most 64 bytes"});
  return quietly([&stage, node, text] { stage.network.set_description(node, text); });
}

Action system_guid_action(Stage& stage, Arguments& words) {
  const NodeIndex node = words.node();
  const Guid guid(words.number("the GUID", kAnyNumber));
  return quietly([&stage, node, guid] { stage.network.set_system_guid(node, guid); });
}

Action misroute_action(Stage& stage, Arguments& words) {
  const NodeIndex node = words.node();
  const Device& device = stage.network.device(node);
  if (!device.is_switch()) words.reject({"only a switch has routes"});
  const Lid lid(words.number("the LID", kLastUnicastLid.value));
  const auto output = static_cast<PortNumber>(words.number("the port", device.info.port_count()));
  return quietly([&stage, node, lid, output] { stage.network.misroute(node, lid, output); });
}

Action probe_action(Stage& stage, Arguments& words) {
  Probe probe;
  const PortChoice sender = words.endport_or_vport();
  const std::optional<Lid> lid = words.lid();
  const PortChoice receiver = lid ? PortChoice{} : words.endport_or_vport();
  for (bool more = true; more;) {
    const auto p_key = words.setting("pkey", 0xFFFF);
    const auto sl = words.setting("sl", 15);
    const auto bytes = words.setting("bytes", 4096);
    const auto q_key = words.setting("qkey", 0xFFFF'FFFF);
    if (p_key) probe.partition = PKey(*p_key);
    if (sl) probe.sl = static_cast<std::uint8_t>(*sl);
    if (bytes) probe.payload_bytes = static_cast<std::uint16_t>(*bytes);
    if (q_key) probe.q_key = static_cast<std::uint32_t>(*q_key);
    more = p_key || sl || bytes || q_key;
  }
  return [&stage, probe, sender, lid, receiver]() mutable -> Result<Report> {
    const Result<HostPort> from = sender.host_port(stage.network);
    const Result<HostPort> to = from ? receiver.host_port(stage.network) : from;
    if (!to) return fail(to);
    const DevicePort& addressee = stage.network.port(*to, to->vport);
    probe.from = *from;
    probe.from_vport = from->vport;
    probe.to = lid ? *lid : addressee.info.lid();
    if (!lid && (from->vport != 0 || to->vport != 0)) probe.to_guid = addressee.guid;
    if (!probe.to) return Report{name_of_port(stage.network, *to) + " has no LID.\n", true};
    return report_probe(stage.network, probe, stage.network.probe(probe));
  };
}

Action hosts_action(Stage& stage, Arguments& words) {
  const bool starts = words.take("start");
  if (!starts && !words.take("stop")) {
    words.take("status");
    return [&stage]() -> Result<Report> { return report_hosts(stage.network, stage.hosts); };
  }
  HostOptions options;
  std::optional<PortChoice> chosen;
  while (!words.at_end()) {
    if (starts && words.take("ipv6")) {
      options.ipv6 = true;
    } else if (const auto paths = starts ? words.setting("paths", kMostNeighbours) : std::nullopt) {
      options.paths = static_cast<unsigned>(*paths);
    } else if (!chosen) {
      chosen = words.endport_or_vport();
    } else {
      break;
    }
  }
  if (chosen && chosen->vport) {
    return [&stage, guest = *chosen, options, starts] {
      return guest.host_port(stage.network).map([&](HostPort port) {
        starts ? stage.hosts.start_guest(port, options) : stage.hosts.stop_guest(port);
        return Report{};
      });
    };
  }
  const std::optional<NodeIndex> only = chosen ? std::optional(chosen->node) : std::nullopt;
  if (only && !stage.network.initial_topology().node(*only).is_host()) {
    words.reject({stage.network.initial_topology().name(*only) + " is not a host"});
  }
  if (starts) return quietly([&stage, options, only] { stage.hosts.start(options, only); });
  return quietly([&stage, only] { stage.hosts.stop(only); });
}

Action stats_action(Stage& stage, Arguments& /*words*/) {
  return [&stage]() -> Result<Report> {
    Report report = report_statistics(stage.network);
    if (stage.more_statistics) report.text += stage.more_statistics();
    return report;
  };
}

struct ActionKind {
  std::string_view name;
  std::string_view arguments;
  std::string_view effect;
  Action (*parse)(Stage&, Arguments&);
};

constexpr std::array kActionKinds = std::to_array<ActionKind>({
    {"unlink", "NODE [PORT]", "pull one cable, or all the node's", unlink_action},
    {"relink", "NODE [PORT]", "put them back", relink_action},
    {"link", "NODE PORT NODE PORT", "cable two free ports", link_action},
    {"move", "NODE PORT NODE PORT", "move a cable's end to a free port", move_action},
    {"flap", "NODE PORT [PERIOD [COUNT]]", "down and up each second, until relink", flap_action},
    {"degrade", "NODE PORT RATE", "retrain at no more than 1x, EDR, 2xHDR...", degrade_action},
    {"restore", "NODE PORT", "retrain at the full rate", restore_action},
    {"lose", "SHARE [NODE [PORT]]", "lose 5% of the MADs, say; 0 ends it", lose_action},
    {"duplicate", "SHARE [NODE [PORT]]", "deliver some MADs twice", duplicate_action},
    {"delay", "TIME [NODE [PORT]]", "delay each MAD", delay_action},
    {"errors", "NODE PORT COUNTER [COUNT]", "raise a counter, such as symbol_error", errors_action},
    {"watchdog", "NODE PORT", "let the flow-control watchdog expire", watchdog_action},
    {"silence", "NODE", "stop answering, with the links up", silence_action<true>},
    {"wake", "NODE", "answer again", silence_action<false>},
    {"reboot", "NODE", "forget all that was programmed", node_action<&Network::reboot>},
    {"power-off", "NODE", "the same, and stay down", node_action<&Network::power_off>},
    {"power-on", "NODE", "come back", node_action<&Network::power_on>},
    {"power-cycle", "", "reboot every node", power_cycle_action},
    {"duplicate-guid", "NODE NODE", "give the second the GUIDs of the first",
     duplicate_guid_action},
    {"replace", "NODE [GUID]", "swap it for a new one with other GUIDs", replace_action},
    {"firmware", "NODE VERSION", "give it that firmware, such as 20.31.1014", firmware_action},
    {"cable", "NODE PORT VENDOR", "name the maker of the cable there", cable_action},
    {"fec", "NODE PORT MODE", "use that error correction: none, FireCode, RS or LL-RS", fec_action},
    {"busy", "NODE TIME", "answer Busy for that long", busy_action},
    {"habit", "NODE|all HABIT...", "behave like some real device: down-time=2s...", habit_action},
    {"adaptive", "[block|ports] [recovery] [private] [stubborn]",
     "leave adaptive routing on in every switch", adaptive_action},
    {"rename", "NODE TEXT", "change the description", rename_action},
    {"system-guid", "NODE GUID", "change the system image GUID", system_guid_action},
    {"misroute", "SWITCH LID PORT", "corrupt one forwarding entry", misroute_action},
    {"probe", "NODE NODE|LID [pkey=N] [sl=N] [bytes=N] [qkey=N]",
     "send a packet, and say where it went", probe_action},
    {"hosts", "[start [NODE] [ipv6] [paths=N] | stop [NODE]]",
     "behave like Linux with IPoIB, or say how that goes", hosts_action},
    {"traffic", "NODE NODE AMOUNT|RATE | all AMOUNT|RATE | stop",
     "show 10GB or 40Gb/s, say, in the port counters", traffic_action},
    {"reload-driver", "NODE [TIME]", "end its open devices; stay away for TIME",
     reload_driver_action},
    {"devices", "NODE [ethernet] [init] [functions=N] [split]",
     "give a host more devices, or the plain one", devices_action},
    {"vport", "NODE INDEX GUID [shared[=INDEX]] | down | rename TEXT",
     "bring a virtual port up, or take it down", vport_action},
    {"vports", "NODE|all COUNT [shared] | socket-direct", "bring up that many, with GUIDs made up",
     vports_action},
    {"stats", "", "count MADs, Sets, clients and sysfs reads", stats_action},
});

std::string usage_of(const ActionKind& kind) {
  return std::string(trimmed(fmt::format("{} {}", kind.name, kind.arguments)));
}

}  // namespace

Result<Action> parse_action(Stage& stage, std::span<const std::string> words) {
  if (words.empty()) return fail("the action is missing; 'weft sim do --help' lists them");
  std::vector<std::string_view> names;
  for (const ActionKind& kind : kActionKinds) {
    names.push_back(kind.name);
    if (!equal_ignoring_case(kind.name, words[0])) continue;
    Arguments arguments(stage.network, words.subspan(1));
    Action action = kind.parse(stage, arguments);
    const Result<void> parsed = arguments.finish();
    if (!parsed) return fail("{}: {}", usage_of(kind), parsed.error().message);
    return action;
  }
  return fail("there is no action \"{}\"; 'weft sim do --help' lists them.{}", printable(words[0]),
              did_you_mean(words[0], names));
}

std::string describe_actions() {
  constexpr std::size_t kColumn = 34;
  std::string text;
  for (const ActionKind& kind : kActionKinds) {
    std::string usage = usage_of(kind);
    if (usage.size() >= kColumn) text += fmt::format("  {}\n", std::exchange(usage, {}));
    text += fmt::format("  {:{}}{}\n", usage, kColumn, kind.effect);
  }
  return text;
}

}  // namespace weft::sim
