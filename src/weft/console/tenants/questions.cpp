#include "weft/console/tenants/questions.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "weft/console/json_writer.hpp"
#include "weft/console/lookup.hpp"
#include "weft/console/questions.hpp"
#include "weft/console/tenants/host_finder.hpp"
#include "weft/console/tenants/roster.hpp"
#include "weft/diag/tenant_audit.hpp"

namespace weft::console {
namespace {

using diag::Companions;

/// Finds the physical or virtual port that a partition lists.
class MemberFinder {
 public:
  explicit MemberFinder(const View& view) : view_(view), guests_(view.index_guests()) {}

  policy::Party operator()(Guid port) const {
    const auto guest = guests_.find(port);
    return guest != guests_.end() ? guest->second : view_.hosts->endport_with(port);
  }

 private:
  const View& view_;
  tsl::robin_map<Guid, policy::Party> guests_;
};

std::string_view source_of(const View& view, bool is_from_run_time) {
  if (view.is_watched) return "fabric";
  return is_from_run_time ? "run time" : "file";
}

Body rosters_text(const View& view, const std::vector<Roster>& rosters) {
  const MemberFinder find_member(view);
  std::string text;
  for (const Roster& roster : rosters) {
    text += fmt::format("{}{}, {}{}\n", text.empty() ? "" : "\n",
                        view.wanted->partitions.name(roster.partition.key),
                        view.is_watched     ? "as read from the ports"
                        : roster.is_in_file ? "from the file"
                                            : "made at run time",
                        roster.ipoib != nullptr ? ", with IPoIB" : "");
    if (roster.others != policy::Membership::none)
      text += fmt::format("  {:20}{}\n", "any other port", name_of(roster.others));
    for (const Roster::Member& member : roster.members) {
      const policy::Party port = find_member(member.port);
      std::string line =
          fmt::format("  {}  {:9}{:9}{:10}{}{}", member.port,
                      member.level == policy::Membership::none ? "removed" : name_of(member.level),
                      member.at_index_0 ? "index 0" : "", source_of(view, member.is_from_run_time),
                      port ? diag::name_party(view.chart->topology, port) : "",
                      view.subnet && !(port && view.chart->is_present(port.port.node))
                          ? port ? " (down)" : "(absent)"
                          : "");
      text += line.erase(line.find_last_not_of(' ') + 1) + '\n';
    }
  }
  return Body(std::move(text));
}

Body rosters_json(const View& view, const std::vector<Roster>& rosters) {
  const MemberFinder find_member(view);
  return json_document([&](JsonWriter& json) {
    const auto write_member = [&](const Roster::Member& member) {
      if (member.level == policy::Membership::none) return;
      const policy::Party port = find_member(member.port);
      json.object(
          "guid", member.port, "name",
          json.when(static_cast<bool>(port),
                    port ? diag::name_party(view.chart->topology, port) : ""),
          "membership", name_of(member.level), "index0", member.at_index_0, "source",
          source_of(view, member.is_from_run_time), "present",
          json.when(view.subnet != nullptr, port && view.chart->is_present(port.port.node)));
    };
    const auto write_removed = [&](const Roster::Member& member) {
      if (member.level == policy::Membership::none) json.value(member.port);
    };
    json.object("partitions", json.each(rosters, [&](const Roster& roster) {
      json.object("p_key", roster.partition.key, "name", roster.partition.name, "source",
                  source_of(view, !roster.is_in_file), "ipoib",
                  json.when(!view.is_watched, roster.ipoib != nullptr), "others",
                  name_of(roster.others), "members", json.each(roster.members, write_member),
                  "removed", json.each(roster.members, write_removed));
    }));
  });
}

Body audit_text(const View& view, const std::optional<Companions>& company,
                const diag::Overlaps& overlaps) {
  const Topology& topology = view.chart->topology;
  const policy::Partitions& all = view.policy->policy().partitions;
  std::string text = company && company->empty() ? "No other host can reach it.\n" : "";
  for (const auto& [partition, ports] : company.value_or(Companions())) {
    text += fmt::format("{} can reach it in {}:\n", count_of(ports.size(), "port"),
                        all.name(partition));
    for (const policy::Party& port : ports)
      text += fmt::format("  {}  {}\n", diag::guid_of(topology, port),
                          diag::name_party(topology, port));
  }
  for (const diag::Bridge& bridge : overlaps.bridges) {
    text += fmt::format("{} joins {} and {}.\n", topology.name(bridge.port),
                        all.name(bridge.partitions.first), all.name(bridge.partitions.second));
  }
  for (const auto& [outer, inner] : overlaps.nested) {
    std::vector<std::string> names;
    for (const PKey key : inner) names.push_back(all.name(key));
    text += fmt::format("{} has all hosts of {}.\n", all.name(outer), fmt::join(names, ", "));
  }
  if (!company && text.empty()) text += "No host joins two tenants.\n";
  if (!company && list_rosters(view, kDefaultPartition).front().others == policy::Membership::full)
    text += "All hosts are full members of the default partition, and can talk there.\n";
  return Body(std::move(text));
}

Body audit_json(const View& view, const std::optional<Companions>& company,
                const diag::Overlaps& overlaps) {
  return json_document([&](JsonWriter& json) {
    const auto write_port = [&](const policy::Party& port) {
      json.object("guid", diag::guid_of(view.chart->topology, port), "name",
                  diag::name_party(view.chart->topology, port));
    };
    const auto write_partition = [&](const Companions::value_type& each) {
      json.object("p_key", each.first, "ports", json.each(each.second, write_port));
    };
    const auto write_bridge = [&](const diag::Bridge& bridge) {
      json.object(
          "port", [&] { write_port(bridge.port); }, "p_keys",
          [&] { json.row(bridge.partitions.first, bridge.partitions.second); });
    };
    const auto write_nest = [&](const std::pair<const PKey, std::set<PKey>>& nest) {
      json.object("p_key", nest.first, "holds",
                  json.each(nest.second, [&](PKey key) { json.value(key); }));
    };
    const Companions none;
    json.object(
        "reached_by",
        json.when(company.has_value(), json.each(company ? *company : none, write_partition)),
        "bridges", json.each(overlaps.bridges, write_bridge), "nested",
        json.each(overlaps.nested, write_nest));
  });
}

}  // namespace

Answer answer_partitions(const View& view, const Request& request) {
  const std::vector<Roster> rosters = list_rosters(view);
  if (request.wants_text()) return {Code::ok, kTextType, rosters_text(view, rosters)};
  return {.body = rosters_json(view, rosters)};
}

Answer answer_audit(const View& view, const Request& request) {
  if (const auto ready = require_fabric(view); !ready)
    return refusal(request, Code::unavailable, ready.error().message);
  diag::Overlaps overlaps = find_overlaps(*view.chart, *view.charted_policy);
  std::optional<Companions> company;
  if (request.query.contains("node")) {
    std::vector ports{find_guest(*view.chart, *view.virtual_adapters, request.parameter("node"))};
    if (!ports.front()) {
      const auto named = view.hosts->find(request.parameter("node"));
      if (!named) return refusal(request, Code::bad_request, named.error().message);
      ports.assign(named->begin(), named->end());
    }
    company = find_company(*view.chart, *view.charted_policy, *view.virtual_adapters, ports);
    for (const auto& [partition, others] : *company)
      ports.insert(ports.end(), others.begin(), others.end());
    std::set<PortRef> near;
    for (const policy::Party& each : ports) {
      if (!each.guest) near.insert(each.port);
    }
    std::erase_if(overlaps.nested,
                  [&](const auto& nest) { return !company->contains(nest.first); });
    std::erase_if(overlaps.bridges,
                  [&](const diag::Bridge& bridge) { return !near.contains(bridge.port); });
  }
  if (request.wants_text()) return {Code::ok, kTextType, audit_text(view, company, overlaps)};
  return {.body = audit_json(view, company, overlaps)};
}

}  // namespace weft::console
