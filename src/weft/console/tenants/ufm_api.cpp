#include "weft/console/tenants/ufm_api.hpp"

#include <fmt/format.h>

#include "weft/base/scanner.hpp"
#include "weft/console/formats.hpp"
#include "weft/console/json_writer.hpp"
#include "weft/console/questions.hpp"
#include "weft/console/tenants/commands.hpp"
#include "weft/console/tenants/roster.hpp"
#include "weft/console/tenants/ufm_changes.hpp"
#include "weft/sm/keys/key_scheme.hpp"

namespace weft::console {
namespace {

using Action = orders::PartitionChange::Verb;
using Reading = std::variant<Answer, Command>;

constexpr std::string_view kPartitionsPath = "/resources/pkeys";

std::string ufm_key(PKey key) { return fmt::format("{:#x}", key.value); }
std::string ufm_guid(Guid guid) { return fmt::format("{:016x}", guid.value); }

struct Detail {
  bool guids = false;
  bool qos = false;

  explicit Detail(const Request& request)
      : guids(equal_ignoring_case(request.parameter("guids_data"), "true")),
        qos(equal_ignoring_case(request.parameter("qos_conf"), "true")) {}
};

void write_roster(JsonWriter& json, const Roster& roster, Detail detail) {
  const bool is_default = roster.partition.key == kDefaultPartition;
  const auto member = [&](std::string_view name, const auto& value) {
    json.value(name);
    json.value(value);
  };
  const auto write_guid = [&](const Roster::Member& each) {
    if (is_default || each.level == policy::Membership::none) return;
    json.object("guid", ufm_guid(each.port), "index0", each.at_index_0, "membership",
                name_of(each.level));
  };
  const policy::StandingGroup group =
      roster.ipoib != nullptr ? *roster.ipoib : policy::StandingGroup();
  json.object([&] {
    member("partition", is_default ? "management"
                        : roster.partition.name.empty()
                            ? "api_pkey_" + ufm_key(roster.partition.key)
                            : roster.partition.name);
    member("ip_over_ib", roster.ipoib != nullptr);
    if (detail.guids) member("guids", json.each(roster.members, write_guid));
    if (detail.guids && is_default) member("membership", name_of(roster.others));
    if (!detail.qos) return;
    member("qos_conf", [&] {
      json.object("mtu_limit", std::max(bytes_in(group.mtu) / 1024U, 2U), "service_level",
                  roster.partition.sl, "rate_limit", mbps_of(wire::Rate{group.rate}) / 1000.0);
    });
  });
}

Body list_partitions(const View& view, Detail detail) {
  const std::vector<Roster> rosters = list_rosters(view);
  return json_document([&](JsonWriter& json) {
    const auto write_key = [&](const Roster& roster) { json.value(ufm_key(roster.partition.key)); };
    if (!detail.guids && !detail.qos) return json.value(json.each(rosters, write_key));
    json.object([&] {
      for (const Roster& roster : rosters) {
        write_key(roster);
        write_roster(json, roster, detail);
      }
    });
  });
}

Body list_ports(const View& view, std::string_view type) {
  const auto& chart = view.chart;
  std::vector<PortRef> ports;
  std::ranges::copy_if(chart->topology.endports(), std::back_inserter(ports), [&](PortRef port) {
    return chart->topology.node(port.node).is_host() &&
           (type.empty() || equal_ignoring_case(type, "Computer"));
  });
  Body body;
  append_json_array(body, ports.size(), [chart, ports](JsonWriter& json, std::size_t i) {
    constexpr auto kStates =
        std::to_array<std::string_view>({"Down", "Down", "Init", "Armed", "Active"});
    const PortRef ref = ports[i];
    const fabric::Node& node = chart->topology.node(ref.node);
    const fabric::Port& port = chart->topology.port(ref);
    const auto state =
        std::min(static_cast<std::size_t>(chart->facts(ref).state), kStates.size() - 1);
    const std::string_view machine = diag::machine_name(node);
    json.object("guid", ufm_guid(port.guid), "name",
                fmt::format("{}_{}", ufm_guid(port.guid), ref.number), "systemID",
                ufm_guid(node.system_guid ? node.system_guid : node.guid), "lid", port.lid.value,
                "dname", chart->topology.name(ref), "system_name",
                machine.empty() ? node.description : machine, "physical_state",
                chart->facts(ref).link == diag::Condition::down ? "Polling" : "Link Up",
                "logical_state", kStates[state]);
  });
  body.append("\n");
  return body;
}

// Clients judge a fabric by whether its keys are still the defaults, which is all that they learn.
Body describe_keys(const policy::Options& options) {
  const auto masked = [](bool is_default, std::uint64_t default_key) {
    return fmt::format("{:#018x}", is_default ? default_key : ~std::uint64_t{});
  };
  return json_document([&](JsonWriter& json) {
    json.object("subnet_prefix", fmt::format("{:#018x}", options.subnet_prefix), "m_key",
                masked(!sm::KeyScheme::of(options).has_keys(), 0), "sm_key",
                masked(!options.sm_key || is_well_known(options.sm_key), 1), "sa_key",
                masked(false, 1), "m_key_per_port", options.m_key_per_port);
  });
}

Reading change(const View& view, const Request& request, Result<orders::PartitionChange> read) {
  if (!read) return refusal(request, Code::bad_request, read.error().message);
  const bool must_exist = read->verb == Action::erase || read->verb == Action::set_qos;
  if (must_exist && view.wanted->partitions.find(read->key) == nullptr)
    return refusal(request, Code::not_found, "there is no such partition");
  Command command{.verb = Command::Verb::partition,
                  .by = printable(request.parameter("by")),
                  .partition = std::move(*read)};
  if (const auto sound = check_partition_change(view, command); !sound)
    return refusal(request, Code::bad_request, sound.error().message);
  return command;
}

Reading change(const View& view, const Request& request, Action action) {
  return change(view, request, read_ufm_change(action, request.body, view.wanted->partitions));
}

Answer wrong_method(const Request& request, std::string_view allowed) {
  Answer answer = refusal(request, Code::wrong_method, fmt::format("this path takes {}", allowed));
  answer.allowed_methods = allowed;
  return answer;
}

/// `rest` follows "/resources/pkeys/".
Reading read_partition_request(const View& view, const Request& request, std::string_view rest) {
  const std::string_view method = request.method;
  if (rest == "add") {
    if (method != "POST") return wrong_method(request, "POST");
    return change(view, request, Action::create);
  }
  if (rest == "qos_conf") {
    if (method != "PUT") return wrong_method(request, "PUT");
    return change(view, request, Action::set_qos);
  }
  Scanner parts(rest);
  if (const auto key = parts.until("/guids/")) {
    if (method != "DELETE") return wrong_method(request, "DELETE");
    return change(view, request, read_ufm_removal(*key, parts.rest()));
  }
  const Result<PKey> key = read_ufm_key(rest);
  if (!key) return refusal(request, Code::not_found, key.error().message);
  if (method == "DELETE")
    return change(view, request, orders::PartitionChange{Action::erase, *key});
  if (method != "GET") return wrong_method(request, "GET, DELETE");
  const std::vector<Roster> found = list_rosters(view, *key);
  if (found.empty()) return refusal(request, Code::not_found, "there is no such partition");
  return Answer{.body = json_document(
                    [&](JsonWriter& json) { write_roster(json, found.front(), Detail(request)); })};
}

}  // namespace

Reading read_ufm_request(const View& view, const Request& request) {
  std::string_view path = request.path;
  if (path.ends_with('/')) path.remove_suffix(1);
  const std::string_view prefix = path.substr(0, path.find('/', 1));
  if (prefix != "/ufmRest" && prefix != "/ufmRestV3")
    return refusal(request, Code::not_found, "the API is under /ufmRest and /ufmRestV3");
  path.remove_prefix(prefix.size());
  if (const auto ready = require_fabric(view); !ready)
    return refusal(request, Code::unavailable, ready.error().message);

  const std::string_view method = request.method;
  if (path.starts_with(fmt::format("{}/", kPartitionsPath)))
    return read_partition_request(view, request, path.substr(kPartitionsPath.size() + 1));
  if (path == "/actions/remove_guids_from_pkey") {
    if (method != "POST") return wrong_method(request, "POST");
    return change(view, request, Action::remove);
  }
  if (path == kPartitionsPath) {
    if (method == "GET") return Answer{.body = list_partitions(view, Detail(request))};
    if (method != "POST" && method != "PUT") return wrong_method(request, "GET, POST, PUT");
    return change(view, request, method == "PUT" ? Action::replace : Action::add);
  }
  if (path != "/app/ufm_version" && path != "/app/smconf" && path != "/resources/ports")
    return refusal(request, Code::not_found, "weft has only the requests about P_Keys");
  if (method != "GET") return wrong_method(request, "GET");
  if (path == "/app/smconf") return Answer{.body = describe_keys(view.wanted->options)};
  if (path == "/resources/ports")
    return Answer{.body = list_ports(view, request.parameter("sys_type"))};
  return Answer{
      .body = message_json(
          "ufm_release_version",
          "weft " + view.managers.front().fellow.value_or(follow::Fellow()).badge.version)};
}

Answer answer_ufm_command(const View& view, const Command& command, const CommandOutcome& outcome,
                          const Request& request) {
  if (!outcome) return refusal(request, Code::unavailable, outcome.error().message);
  const CommandReport report = make_report(view, command, *outcome);
  if (report.left.empty()) return confirmation(request, report.result);
  return refusal(request, Code::unavailable,
                 fmt::format("{} {}", report.result, fmt::join(report.left, " ")));
}

}  // namespace weft::console
