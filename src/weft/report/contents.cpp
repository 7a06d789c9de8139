#include "weft/report/contents.hpp"

#include <algorithm>
#include <tuple>

#include "weft/base/text.hpp"
#include "weft/report/assumptions.hpp"
#include "weft/report/censor.hpp"
#include "weft/report/format.hpp"
#include "weft/wire/catalog.hpp"

namespace weft::report {
namespace {

constexpr std::size_t kMostListed = 1000;  // of models, and of faults
constexpr std::size_t kMostExamples = 10;

std::int64_t in_microseconds(Duration time) {
  return std::chrono::round<std::chrono::microseconds>(time).count();
}

std::string model_of(const fabric::Node& node, const DeviceEvidence& device) {
  return fmt::format("{} {:#08x}:{:#06x} revision {:#x}", name_of(node.type), node.vendor_id,
                     node.device_id, device.revision);
}

std::string attribute_name(wire::AttributeId id) {
  const wire::AttributeType* type = wire::find_attribute(wire::MgmtClass::smp, id);
  return type ? std::string(type->name) : fmt::format("{:#06x}", id);
}

Json capacities_json(const fabric::Node& node, const DeviceEvidence& device) {
  Json json;
  for_each_capacity(*device.capacities, node.is_switch(),
                    [&](const char* name, auto value) { json[name] = value; });
  return json;
}

std::string describe_devices(const Evidence& evidence, const Topology& shown,
                             std::span<const Refusal> refusals) {
  const auto habits = describe_habits(evidence, refusals);
  std::string lines;
  for (NodeIndex index = 0; index < evidence.devices.size(); ++index) {
    const DeviceEvidence& device = evidence.devices[index];
    const fabric::Node& node = shown.node(index);
    if (!device.capacities) continue;
    Json json;
    json["guid"] = fmt::format("{}", node.guid);
    json["name"] = shown.name(index);
    json["model"] = model_of(node, device);
    json["capability_mask"] = fmt::format("{:#010x}", device.capability_mask);
    json["capability_mask2"] = fmt::format("{:#06x}", device.capability_mask2);
    json["capacities"] = capacities_json(node, device);
    json["habits"] = habits[index];
    json["adaptive_routing"] = device.breaks(Assumption::routes_statically);
    json["private_lfts"] = device.breaks(Assumption::has_one_lft);
    json["transit_us"] = in_microseconds(device.transit_time);
    lines += json.dump() + '\n';
  }
  return lines;
}

Json model_json(const Evidence& evidence, std::span<const NodeIndex> nodes) {
  std::map<wire::AttributeId, std::vector<Duration>> own_times;
  std::map<wire::AttributeId, Duration> longest;
  Duration announced{};
  for (const NodeIndex node : nodes) {
    const DeviceEvidence& device = evidence.devices[node];
    announced = std::max(announced, device.announced_time);
    for (const auto& [attribute, round_trip] : device.round_trips) {
      own_times[attribute].push_back(device.own_time(round_trip));
      longest[attribute] = std::max(longest[attribute], round_trip.most);
    }
  }
  const DeviceEvidence& first = evidence.devices[nodes.front()];
  Json json;
  json["devices"] = nodes.size();
  json["capacities"] = capacities_json(evidence.topology.node(nodes.front()), first);
  json["capability_mask"] = fmt::format("{:#010x}", first.capability_mask);
  json["announced_us"] = in_microseconds(announced);
  for (auto& [attribute, times] : own_times) {
    std::ranges::sort(times);
    Json& row = json["answer_us"][attribute_name(attribute)];
    row["least"] = in_microseconds(times.front());
    row["median"] = in_microseconds(times[times.size() / 2]);
    row["most"] = in_microseconds(times.back());
    row["longest_round_trip"] = in_microseconds(longest[attribute]);
  }
  return json;
}

Json models_json(const Evidence& evidence) {
  std::map<std::string, std::vector<NodeIndex>> models;
  for (NodeIndex node = 0; node < evidence.devices.size(); ++node) {
    if (evidence.devices[node].capacities)
      models[model_of(evidence.topology.node(node), evidence.devices[node])].push_back(node);
  }
  Json json = Json::object();
  for (const auto& [model, nodes] : models) {
    if (json.size() < kMostListed) json[model] = model_json(evidence, nodes);
  }
  return json;
}

Json assumptions_json(const Evidence& evidence, const Topology& shown) {
  Json json;
  for (const Outcome& outcome : judge_assumptions(evidence)) {
    Json& row = json[std::string(outcome.name)];
    row["text"] = outcome.text;
    row["verdict"] = outcome.verdict();
    row["tested"] = outcome.tested;
    row["broken"] = outcome.broken_by.size();
    Json& examples = row["examples"] = Json::array();
    for (const NodeIndex node : outcome.broken_by) {
      if (examples.size() < kMostExamples) examples.push_back(shown.name(node));
    }
  }
  return json;
}

std::string summarise(const Evidence& evidence, std::span<const Refusal> refusals, Censor& censor,
                      bool keeps_names) {
  Json json;
  json["format"] = kFormatVersion;
  json["names_kept"] = keeps_names;
  json["assumptions"] = assumptions_json(evidence, censor.topology());
  json["models"] = models_json(evidence);
  Json& path = json["path"];
  path["window"] = evidence.path.window;
  path["gets"] = evidence.path.gets;
  path["retries"] = evidence.path.retries;
  path["timeouts"] = evidence.path.timeouts;
  path["busy_answers"] = evidence.path.busy_answers;
  path["time_us"] = in_microseconds(evidence.path.time);
  Json& refused = json["refusals"] = Json::array();
  for (const Refusal& refusal : refusals) {
    Json& row = refused.emplace_back();
    row["setting"] = refusal.setting;
    row["ports"] = refusal.ports;
    row["first"] = refusal.node ? Json(censor.topology().name(*refusal.node)) : Json();
  }
  Json& faults = json["faults"] = Json::array();
  for (const std::string& fault : evidence.faults) {
    if (faults.size() < kMostListed) faults.push_back(censor.text(fault));
  }
  return json.dump(2) + '\n';
}

/// The manager may call a node by the site's map of names, and remembers nodes that have left.
/// Each object is dropped once it has been looked at, since the list of ports is large.
void learn_names(std::string_view document, Censor& censor) {
  const auto on_event = [&](int /*depth*/, Json::parse_event_t event, Json& object) {
    if (event != Json::parse_event_t::object_end) return true;
    const auto text_of = [&](const char* key) {
      const auto found = object.find(key);
      return found != object.end() && found->is_string() ? found->get<std::string>() : "";
    };
    std::string name = text_of("name");
    // A place is "leaf3 port 12", or "leaf3 (0x0002c903007b78b0) port 12".
    if (object.contains("port")) name.resize(std::min(name.size(), name.rfind(" port ")));
    name.resize(std::min(name.size(), name.rfind(" (0x")));
    // A manager's GUID is that of its port, and the default partition's name is everyone's.
    if (object.contains("priority") || name == "Default") return false;
    const Guid guid(parse_number(text_of("guid")).value_or(0));
    censor.learn_name(name, guid);
    censor.learn_name(text_of("description"), guid);
    return false;
  };
  std::ignore = Json::parse(document, on_event, false);
}

File text_file(std::string name, std::string text) {
  return {std::move(name), [text = std::move(text)](const fabric::TextSink& sink) { sink(text); }};
}

}  // namespace

std::vector<File> compose_report(const Evidence& evidence, const Testimony& testimony,
                                 const Discretion& discretion) {
  Censor censor(evidence.topology, discretion.m_keys, discretion.keeps_names);
  for (const std::string& document : testimony.sources_of_names) learn_names(document, censor);
  const Topology& shown = censor.topology();

  // Refusals are sought after censoring, which undoes the site's map of names.
  std::vector<File> texts;
  std::vector<Refusal> refusals;
  for (const auto& [name, text] :
       {std::pair("status.txt", &testimony.status), std::pair("events.log", &testimony.events),
        std::pair("manager.log", &testimony.log)}) {
    if (text->empty()) continue;
    std::string censored = censor.text(*text);
    find_refusals(censored, shown, refusals);
    texts.push_back(text_file(name, std::move(censored)));
  }

  std::vector<File> files{
      text_file(kSummaryFile, summarise(evidence, refusals, censor, discretion.keeps_names)),
      {kFabricFile, [shown](const fabric::TextSink& sink) { write_topology(shown, sink); }},
      text_file(kDevicesFile, describe_devices(evidence, shown, refusals)),
      {"tables.lfts", [shown, tables = evidence.tables](const fabric::TextSink& sink) {
         write_tables(shown, tables, sink);
       }}};
  std::ranges::move(texts, std::back_inserter(files));
  return files;
}

}  // namespace weft::report
