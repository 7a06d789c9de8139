#include "weft/console/json_writer.hpp"
#include "weft/console/questions.hpp"
#include "weft/sa/groups/names.hpp"
#include "weft/wire/sa_rate.hpp"

namespace weft::console {
namespace {

struct GroupListing {
  std::shared_ptr<const View> view;
  fabric::MulticastGroups groups;
  bool with_members = false;
  tsl::robin_map<Guid, PortRef> endports;

  diag::NamedPlace place_of(const fabric::GroupMember& member) const {
    const auto found = endports.find(member.port);
    return found != endports.end() ? name_place(*view->chart, found->second) : diag::NamedPlace();
  }
};

std::string_view use_of(const Gid& mgid) {
  if (!sa::is_ipoib(mgid)) return "other";
  if (mgid == sa::broadcast_for(mgid)) return "broadcast";
  return sa::signature_of(mgid) == sa::kIpv4GroupSignature ? "ipv4" : "ipv6";
}

unsigned mtu_of(const wire::McMemberRecord& record) {
  return is_valid(record.mtu()) ? bytes_in(record.mtu()) : 0;
}

void write_group(JsonWriter& json, const GroupListing& listing,
                 const fabric::MulticastGroup& group) {
  const wire::McMemberRecord& record = group.record;
  const auto write_member = [&](const fabric::GroupMember& member) {
    json.object("guid", member.guid, "place", listing.place_of(member), "full", member.is_full(),
                "receives", member.receives());
  };
  // clang-format off
  json.object("mgid", to_string(record.mgid()),
              "mlid", record.mlid().value,
              "use", use_of(record.mgid()),
              "p_key", partition_of(record.p_key()),
              "mtu", mtu_of(record),
              "gbps", mbps_of(record.rate()) / 1000.0,
              "sl", record.sl(),
              "member_count", group.members.size(),
              "members", json.when(listing.with_members, json.each(group.members, write_member)));
  // clang-format on
}

std::string group_row(const GroupListing& listing, const fabric::MulticastGroup& group) {
  const wire::McMemberRecord& record = group.record;
  std::string text =
      fmt::format("{}  {:40}{:10}{:>5}{:>6g}{:>4}{:>9}  {}\n", record.mlid(),
                  to_string(record.mgid()), use_of(record.mgid()), mtu_of(record),
                  mbps_of(record.rate()) / 1000.0, record.sl(), group.members.size(),
                  listing.view->policy->policy().partitions.name(partition_of(record.p_key())));
  if (!listing.with_members) return text;
  for (const fabric::GroupMember& member : group.members) {
    text += fmt::format("  {}  {}{}\n", member.guid, listing.place_of(member).name,
                        member.receives() ? "" : " (sends only)");
  }
  return text;
}

}  // namespace

Answer answer_groups(const View& view, fabric::MulticastGroups groups, const Request& request) {
  if (const auto ready = require_fabric(view); !ready) {
    return refusal(request, Code::unavailable, ready.error().message);
  }
  const auto listing = std::make_shared<GroupListing>(
      GroupListing{view.without_routes(), std::move(groups), request.query.contains("group")});
  const std::string_view wanted = request.parameter("group");
  std::erase_if(listing->groups, [&, mgid = parse_gid(wanted),
                                  mlid = parse_number(wanted)](const auto& group) {
    const wire::McMemberRecord& record = group->record;
    return !record.mgid() ||
           (listing->with_members && record.mgid() != mgid && record.mlid().value != mlid);
  });
  if (listing->with_members) {
    if (listing->groups.empty()) {
      return refusal(request, Code::bad_request,
                     fmt::format("no group has the MGID or MLID \"{}\"; 'weft groups' lists them",
                                 printable(wanted)));
    }
    for (const PortRef port : view.chart->topology.endports()) {
      listing->endports.emplace(view.chart->topology.port(port).guid, port);
    }
  }
  if (request.wants_text()) {
    Body body(fmt::format("MLID    {:40}USE         MTU  Gb/s  SL  MEMBERS  PARTITION\n", "MGID"));
    body.append(listing->groups.size(), [listing](std::size_t i, std::string& out) {
      out += group_row(*listing, *listing->groups[i]);
    });
    return {Code::ok, kTextType, std::move(body)};
  }
  Body body(R"({"groups":)");
  append_json_array(body, listing->groups.size(), [listing](JsonWriter& json, std::size_t i) {
    write_group(json, *listing, *listing->groups[i]);
  });
  body.append("}\n");
  return {.body = std::move(body)};
}

}  // namespace weft::console
