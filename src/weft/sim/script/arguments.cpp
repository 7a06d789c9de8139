#include "weft/sim/script/arguments.hpp"

#include <array>
#include <charconv>
#include <utility>

#include "weft/base/scanner.hpp"
#include "weft/base/suggestion.hpp"
#include "weft/base/text.hpp"
#include "weft/fabric/load.hpp"

namespace weft::sim {
namespace {

/// A number that is not negative, and what follows it.
std::optional<std::pair<double, std::string_view>> split_quantity(std::string_view text) {
  double value = 0;
  const auto [stop, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || !(value >= 0)) return std::nullopt;
  return std::pair(value, text.substr(static_cast<std::size_t>(stop - text.data())));
}

/// So that perfquery's SymbolErrorCounter and sysfs's symbol_error are one name.
std::string plain_counter_name(std::string_view name) {
  std::string plain;
  for (const char letter : name) {
    if (letter != '_' && letter != '-') plain += to_lower(letter);
  }
  if (plain.ends_with("counter")) plain.resize(plain.size() - std::string_view("counter").size());
  return plain;
}

std::optional<PortNumber> adapter_port_with(Guid guid, const Network& network, NodeIndex node) {
  const Device& device = network.device(node);
  if (!guid || device.is_switch()) return std::nullopt;
  for (const DevicePort& port : device.cable_ports()) {
    if (port.guid == guid || network.initial_topology().port(port.ref()).guid == guid)
      return port.number;
  }
  return std::nullopt;
}

/// The ports with a cable. If there are none, those whose cable has gone nowhere else.
std::vector<PortRef> cable_ends_of(const Device& device) {
  std::vector<PortRef> cabled;
  std::vector<PortRef> pulled;
  for (const DevicePort& port : device.ports) {
    if (port.peer) cabled.push_back(port.ref());
    if (port.last_peer && port.last_peer->last_peer == &port) pulled.push_back(port.ref());
  }
  return cabled.empty() ? pulled : cabled;
}

}  // namespace

Result<PortRef> PortChoice::cable_end(const Network& network) const {
  if (number) return PortRef{node, *number};
  const Device& device = network.device(node);
  if (!device.is_switch()) {
    if (device.info.port_count() == 1) return PortRef{node, 1};
    if (const std::vector<PortRef> ends = cable_ends_of(device); ends.size() == 1) return ends[0];
  }
  return fail("say which port of {}, from 1 to {}", network.initial_topology().name(node),
              device.info.port_count());
}

PortRef PortChoice::endport(const Network& network) const {
  if (number) return {node, *number};
  const Device& device = network.device(node);
  if (device.is_switch()) return {node, 0};
  const std::vector<PortRef> ends = cable_ends_of(device);
  for (const PortRef end : ends) {
    if (network.port(end).link_is_up()) return end;
  }
  return ends.empty() ? PortRef{node, 1} : ends[0];
}

Result<HostPort> PortChoice::host_port(const Network& network) const {
  if (!vport) return endport(network);
  const Function* function = network.function_with(vport);
  if (function == nullptr) return fail("no node, port or virtual port has the GUID {}", vport);
  return HostPort(function->host->ref(), function->index);
}

std::optional<Duration> parse_duration(std::string_view text) {
  constexpr std::array<std::pair<std::string_view, double>, 7> kUnits{
      {{"us", 1e3}, {"ms", 1e6}, {"s", 1e9}, {"", 1e9}, {"m", 6e10}, {"min", 6e10}, {"h", 3.6e12}}};
  constexpr double kYear = 365 * 24 * 3.6e12;
  const auto quantity = split_quantity(text);
  for (const auto& [unit, nanoseconds] : kUnits) {
    if (!quantity || !equal_ignoring_case(quantity->second, unit)) continue;
    const double total = quantity->first * nanoseconds;
    if (total <= kYear) return Duration(static_cast<Duration::rep>(total));
  }
  return std::nullopt;
}

bool Arguments::take(std::string_view keyword) {
  if (at_end() || !equal_ignoring_case(words_[0], keyword)) return false;
  words_ = words_.subspan(1);
  return true;
}

std::optional<std::uint64_t> Arguments::setting(std::string_view key, std::uint64_t most) {
  if (at_end()) return std::nullopt;
  Scanner scanner(words_[0]);
  if (!scanner.take(key) || !scanner.take("=")) return std::nullopt;
  const std::optional<std::uint64_t> value = parse_number(scanner.rest());
  if (!value || *value > most) reject({fmt::format("{}= takes a number up to {}", key, most)});
  words_ = words_.subspan(1);
  return value.value_or(0);
}

std::string Arguments::word(std::string_view what) {
  if (at_end()) {
    reject({fmt::format("{} is missing", what)});
    return {};
  }
  return std::exchange(words_, words_.subspan(1))[0];
}

std::uint64_t Arguments::number(std::string_view what, std::uint64_t most) {
  const std::string text = word(what);
  const std::optional<std::uint64_t> value = parse_number(text);
  if (value && *value <= most) return *value;
  reject({fmt::format("{} is a number up to {}, not \"{}\"", what, most, printable(text))});
  return 0;
}

Duration Arguments::duration() {
  const std::string text = word("the time");
  const std::optional<Duration> value = parse_duration(text);
  if (!value) reject({fmt::format("\"{}\" is not a time such as 250ms or 2s", printable(text))});
  return value.value_or(Duration{});
}

double Arguments::share() {
  const std::string text = word("the share");
  if (const auto quantity = split_quantity(text)) {
    const auto [value, unit] = *quantity;
    if (unit == "%" && value <= 100) return value / 100;
    // A bare 1 could be all, or one in a hundred.
    if (unit.empty() && value < 1) return value;
  }
  reject({fmt::format("\"{}\" is not a share such as 5% or 0.05", printable(text))});
  return 0;
}

wire::LinkRate Arguments::rate() {
  const std::string text = word("the rate");
  if (const auto whole = wire::parse_link_rate(text)) return *whole;
  if (const auto width = wire::parse_link_rate(text + "SDR")) return {.width = width->width};
  if (const auto speed = wire::parse_link_rate("4x" + text)) return {.speed = speed->speed};
  reject({fmt::format("\"{}\" is not a rate such as 1x, EDR or 2xHDR", printable(text))});
  return {};
}

ErrorCounter Arguments::counter() {
  const std::string text = word("the counter");
  for (std::size_t index = 0; index < kErrorCounters; ++index) {
    if (plain_counter_name(kErrorCounterNames[index]) == plain_counter_name(text)) {
      return static_cast<ErrorCounter>(index);
    }
  }
  reject({fmt::format("there is no counter \"{}\".{}", printable(text),
                      did_you_mean(text, kErrorCounterNames))});
  return {};
}

Volume Arguments::volume() {
  constexpr auto kUnits = std::to_array<std::pair<std::string_view, double>>({{"B", 1},
                                                                              {"kB", 1e3},
                                                                              {"MB", 1e6},
                                                                              {"GB", 1e9},
                                                                              {"TB", 1e12},
                                                                              {"MB/s", 1e6},
                                                                              {"GB/s", 1e9},
                                                                              {"Mb/s", 1e6 / 8},
                                                                              {"Gb/s", 1e9 / 8}});
  constexpr double kMostBytes = 1e15;
  const std::string text = word("the amount or rate");
  const auto quantity = split_quantity(text);
  for (const auto& [unit, bytes] : kUnits) {
    if (!quantity || quantity->second != unit || quantity->first * bytes > kMostBytes) continue;
    return {quantity->first * bytes, unit.ends_with("/s")};
  }
  reject(
      {fmt::format("\"{}\" is not an amount such as 10GB, up to 1000TB, or a rate such as 40Gb/s",
                   printable(text))});
  return {};
}

NodeIndex Arguments::node() { return endport().node; }

PortChoice Arguments::port() {
  PortChoice choice = endport();
  if (const std::optional<PortRef> numbered = port_of(choice.node))
    choice.number = numbered->number;
  if (const Result<PortRef> now = choice.cable_end(network_); !now) reject(now.error());
  return choice;
}

std::vector<PortRef> Arguments::ports() {
  const std::optional<std::uint64_t> guid = at_end() ? std::nullopt : parse_number(words_[0]);
  const auto [owner, with_guid, no_vport] = endport();
  if (const std::optional<PortRef> numbered = port_of(owner)) return {*numbered};
  // Some adapters give their first port the GUID of the node.
  if (with_guid && guid != topology_.node(owner).guid.value) return {{owner, *with_guid}};
  std::vector<PortRef> all;
  for (unsigned number = 1; number <= topology_.node(owner).port_count; ++number) {
    all.push_back({owner, static_cast<PortNumber>(number)});
  }
  return all;
}

PortChoice Arguments::endport() {
  const std::string name = word("the node");
  if (!status_) return {};
  const Result<NodeIndex> found = fabric::find_node(topology_, name);
  const Guid guid(parse_number(name).value_or(0));
  if (found) return {*found, adapter_port_with(guid, network_, *found)};
  // A fabric file leaves out the ports that have no cable.
  for (NodeIndex index = 0; guid && index < topology_.nodes().size(); ++index) {
    if (const auto number = adapter_port_with(guid, network_, index)) return {index, number};
  }
  reject(found.error());
  return {};
}

PortChoice Arguments::host() {
  const PortChoice choice = endport();
  if (!topology_.node(choice.node).is_host())
    reject({topology_.name(choice.node) + " is not a host"});
  return choice;
}

// A scenario is read before its virtual ports come up.
PortChoice Arguments::endport_or_vport() {
  const Guid guid(at_end() ? 0 : parse_number(words_[0]).value_or(0));
  const PortChoice physical = endport();
  if (status_ || guid.value <= kPermissiveLid.value) return physical;
  status_ = {};
  return {.vport = guid};
}

std::optional<Lid> Arguments::lid() {
  const std::optional<std::uint64_t> value = at_end() ? std::nullopt : parse_number(words_[0]);
  if (!value || *value == 0 || *value >= kPermissiveLid.value) return std::nullopt;
  words_ = words_.subspan(1);
  return Lid(*value);
}

void Arguments::reject(Error error) {
  if (status_) status_ = tl::unexpected(std::move(error));
}

Result<void> Arguments::finish() {
  if (!at_end()) reject({fmt::format("did not expect \"{}\"", printable(words_[0]))});
  return status_;
}

std::optional<PortRef> Arguments::port_of(NodeIndex node) {
  const std::optional<std::uint64_t> number = at_end() ? std::nullopt : parse_number(words_[0]);
  if (!number) return std::nullopt;
  words_ = words_.subspan(1);
  const PortNumber count = topology_.node(node).port_count;
  if (*number == 0 || *number > count) {
    reject({fmt::format("{} has no port {}; its ports are 1 to {}", topology_.name(node), *number,
                        count)});
  }
  return PortRef{node, static_cast<PortNumber>(*number)};
}

}  // namespace weft::sim
