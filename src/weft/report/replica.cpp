#include "weft/report/replica.hpp"

#include <tuple>

#include "weft/base/line_reader.hpp"
#include "weft/fabric/load.hpp"
#include "weft/report/contents.hpp"
#include "weft/report/format.hpp"
#include "weft/sim/script/habit_text.hpp"

namespace weft::report {
namespace {

constexpr std::size_t kMostHabits = 64;

/// Null if there is none, also if `object` is no object.
const Json& member(const Json& object, const char* name) {
  static const Json kAbsent;
  const auto found = object.find(name);
  return found == object.end() ? kAbsent : *found;
}

template <class Field>
bool read_capacity(const Json& json, Field& field) {
  if constexpr (std::same_as<Field, bool>) {
    field = json == true;
    return json.is_boolean();
  } else {
    if (!json.is_number_unsigned()) return false;
    const auto number = json.get<std::uint64_t>();
    field = static_cast<Field>(number);
    // The codes of MTUCap and VLCap both run from 1 to 5.
    if constexpr (std::is_enum_v<Field>) return number >= 1 && number <= 5;
    return number == static_cast<std::uint64_t>(field);
  }
}

Result<Replica::Device> read_device(const Json& json, const Topology& topology) {
  const Json& guid = member(json, "guid");
  if (!guid.is_string()) return fail("expected a JSON object with a \"guid\"");
  const auto node = topology.find(Guid(parse_number(guid.get<std::string>()).value_or(0)));
  if (!node) return fail("{} has no node with this GUID", kFabricFile);

  Replica::Device device{.node = *node};
  const char* bad_capacity = nullptr;
  for_each_capacity(device.capacities, topology.node(*node).is_switch(),
                    [&](const char* name, auto& field) {
                      if (!read_capacity(member(member(json, "capacities"), name), field))
                        bad_capacity = name;
                    });
  if (bad_capacity) return fail("the capacity \"{}\" is missing or out of range", bad_capacity);

  const Json& habits = member(json, "habits");
  if (!habits.is_array() || habits.size() > kMostHabits)
    return fail("expected a list of at most {} \"habits\"", kMostHabits);
  sim::Habits checked;
  for (const Json& word : habits) {
    if (!word.is_string()) return fail("a habit must be a string");
    const auto read = sim::read_habit(checked, device.habits.emplace_back(word.get<std::string>()));
    if (!read) return fail(read);
  }
  return device;
}

Result<void> read_devices(LineReader lines, Replica& replica) {
  std::vector<bool> is_described(replica.topology.nodes().size());
  while (const auto line = lines.next()) {
    if (line->empty()) continue;
    if (line->size() > LineReader::kMaxLineBytes) return lines.fail("the line is too long");
    const Json json = Json::parse(*line, nullptr, false);
    Result<Replica::Device> device = read_device(json, replica.topology);
    if (!device) return lines.fail("{}", device.error().message);
    if (is_described[device->node]) return lines.fail("this device is described twice");
    is_described[device->node] = true;
    replica.devices.push_back(std::move(*device));
    if (member(json, "adaptive_routing") == true && !replica.adaptive) replica.adaptive.emplace();
    if (member(json, "private_lfts") == true) replica.adaptive = {.private_lfts = true};
  }
  return lines.status();
}

Result<void> check_format(std::string_view summary) {
  const Json json = Json::parse(summary, nullptr, false);
  const Json& format = member(json, "format");
  if (!format.is_number_unsigned() || format == 0)
    return fail("{} is no JSON object with a \"format\"", kSummaryFile);
  if (format.get<std::uint64_t>() == kFormatVersion) return {};
  return fail("the report has format {}, and this release reads up to {}. Use a newer weft.",
              format.get<std::uint64_t>(), kFormatVersion);
}

}  // namespace

const std::map<std::string, std::uint64_t>& replica_files() {
  static const std::map<std::string, std::uint64_t> kLimits{
      {kSummaryFile, 4U << 20U}, {kFabricFile, 256U << 20U}, {kDevicesFile, 128U << 20U}};
  return kLimits;
}

Result<Replica> read_replica(const std::map<std::string, std::string>& files) {
  // The version first, since another may have other files.
  if (files.contains(kSummaryFile)) {
    if (const auto known = check_format(files.at(kSummaryFile)); !known) return fail(known);
  }
  for (const auto& [name, limit] : replica_files()) {
    if (!files.contains(name)) return fail("it has no {}, so it is not from 'weft report'", name);
  }
  Result<Topology> topology = fabric::read_topology({kFabricFile, files.at(kFabricFile)});
  if (!topology) return fail(topology);
  Replica replica{.topology = std::move(*topology)};
  const Result<void> read = read_devices({kDevicesFile, files.at(kDevicesFile)}, replica);
  if (!read) return fail(read);
  return replica;
}

void Replica::shape(sim::Network& network) const {
  for (const Device& device : devices) {
    network.set_caps(device.node, device.capacities.tables);
    for (const PortRef port : topology.sockets(device.node, 0)) {
      const PortCaps& caps =
          port.number == 0 ? device.capacities.port0 : device.capacities.cable_ports;
      network.set_port_caps(port, caps.mtu, caps.lanes);
    }
    sim::Habits habits = network.device(device.node).habits;
    for (const std::string& word : device.habits) std::ignore = sim::read_habit(habits, word);
    network.set_habits(device.node, std::move(habits));
  }
  if (adaptive) network.route_adaptively(*adaptive);
}

}  // namespace weft::report
