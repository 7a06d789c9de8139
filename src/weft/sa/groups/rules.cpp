#include "weft/sa/groups/rules.hpp"

#include <algorithm>

#include "weft/fabric/multicast_groups.hpp"
#include "weft/sa/core/selectors.hpp"
#include "weft/sa/groups/names.hpp"

namespace weft::sa {
namespace {

using GroupFields = wire::McMemberRecord::Fields;
using wire::McMemberRecord;
using wire::Selector;

constexpr std::uint8_t kLongestGroupLifetime = 63;

template <class... Args>
tl::unexpected<JoinRefusal> refuse_join(fmt::format_string<Args...> format, Args&&... args) {
  return tl::unexpected(JoinRefusal{.why = fmt::format(format, std::forward<Args>(args)...)});
}

/// What a port's link can carry. Port 0 of a switch has no link, and so no limit of rate.
struct LinkLimits {
  wire::Mtu mtu;
  wire::Rate rate;
};

LinkLimits limits_of(PortRef endport, const SubnetView& view) {
  const wire::PortInfo& info = view.inventory().port(endport).info;
  const wire::LinkRate link = view.topology().port(endport).rate;
  const wire::Mtu mtu = endport.number == 0 ? info.mtu_cap() : info.neighbor_mtu();
  return {is_valid(mtu) ? mtu : wire::Mtu::bytes_256,
          link.nominal_gbps() == 0 ? wire::Rate::gbps_1200 : wire::rate_of(link)};
}

std::string link_of(PortRef endport, const SubnetView& view) {
  const PortRef far = view.topology().port(endport).peer;
  return far ? "its link to " + view.name(far) : "its management port";
}

JoinResult<> check_mgid(const Gid& mgid, PKey partition) {
  if (!names_group(mgid)) return refuse_join("a multicast GID starts with ff.");
  if (flags_of(mgid) > 1) return refuse_join("that GID has reserved flags set.");
  if (signature_of(mgid) == kAssignedGroupSignature && scope_of(mgid) == policy::kLinkLocalScope) {
    return refuse_join("it does not exist, and only the SA makes up such GIDs.");
  }
  // Or one tenant could take another's group names.
  if (names_its_partition(mgid) && ipoib_partition_of(mgid) != partition) {
    return refuse_join("that GID belongs to partition {}, and the request names {}.",
                       ipoib_partition_of(mgid), partition);
  }
  return {};
}

JoinResult<> check_parameters(const GroupQuery& query, const McMemberRecord& group,
                              std::string_view whose) {
  const McMemberRecord& asked = query.record;
  const auto differs = [&](std::string_view what, const std::string& wanted, const auto& actual) {
    return refuse_join("it asks for {} {}, and {} has {}. Check the settings of the program there.",
                       what, wanted, whose, actual);
  };
  const auto selected = [](Selector selector, const auto& value) {
    return fmt::format("{} {}", name_of(selector), value);
  };
  if (query.has(GroupFields::p_key) && partition_of(asked.p_key()) != partition_of(group.p_key())) {
    return differs("P_Key", fmt::format("{}", asked.p_key()), group.p_key());
  }
  if (query.has(GroupFields::q_key) && asked.q_key() != group.q_key()) {
    return differs("Q_Key", fmt::format("{:#x}", asked.q_key()), "another");
  }
  const Selector of_mtu = selector_of(query, GroupFields::mtu);
  if (!satisfies(bytes_in(group.mtu()), of_mtu,
                 is_valid(asked.mtu()) ? bytes_in(asked.mtu()) : 0)) {
    return differs("an MTU of", selected(of_mtu, name_of(asked.mtu())) + " bytes",
                   fmt::format("{} bytes", bytes_in(group.mtu())));
  }
  const Selector of_rate = selector_of(query, GroupFields::rate);
  if (!satisfies(mbps_of(group.rate()), of_rate, mbps_of(asked.rate()))) {
    return differs("a rate of", selected(of_rate, name_of(asked.rate())), name_of(group.rate()));
  }
  const Selector of_life = selector_of(query, GroupFields::lifetime);
  if (!satisfies(group.lifetime(), of_life, asked.lifetime())) {
    return differs("a packet lifetime of", selected(of_life, asked.lifetime()), group.lifetime());
  }
  const std::array<std::pair<std::string_view, wire::Field>, 4> plain{
      {{"service level", GroupFields::sl},
       {"traffic class", GroupFields::traffic_class},
       {"flow label", GroupFields::flow_label},
       {"hop limit", GroupFields::hop_limit}}};
  for (const auto& [what, field] : plain) {
    const std::uint64_t wanted = wire::read_bits(asked.bytes.data(), field.offset, field.width);
    const std::uint64_t actual = wire::read_bits(group.bytes.data(), field.offset, field.width);
    if (query.has(field) && wanted != actual) return differs(what, std::to_string(wanted), actual);
  }
  return {};
}

/// The nearest value to `usual` that the selector allows. It may be out of range.
int nearest_allowed(int usual, Selector selector, int asked) {
  switch (selector) {
    case Selector::greater_than: return std::max(usual, asked + 1);
    case Selector::less_than: return std::min(usual, asked - 1);
    case Selector::exactly: return asked;
    case Selector::best: break;
  }
  return usual;
}

/// What cannot be had is left to check_join(), which has the words for it.
void choose_limits(McMemberRecord& group, const GroupQuery& query, LinkLimits usual,
                   wire::Rate newest) {
  const McMemberRecord& asked = query.record;
  const int mtu = nearest_allowed(static_cast<int>(usual.mtu), selector_of(query, GroupFields::mtu),
                                  static_cast<int>(asked.mtu()));
  const int mbps = nearest_allowed(mbps_of(usual.rate), selector_of(query, GroupFields::rate),
                                   mbps_of(asked.rate()));
  const int lifetime = nearest_allowed(group.lifetime(), selector_of(query, GroupFields::lifetime),
                                       asked.lifetime());
  group.set_mtu(static_cast<wire::Mtu>(std::clamp(mtu, static_cast<int>(wire::Mtu::bytes_256),
                                                  static_cast<int>(wire::Mtu::bytes_4096))));
  group.set_rate(wire::rate_at_most(std::max(0, mbps), newest));
  group.set_lifetime(std::clamp<int>(lifetime, 0, kLongestGroupLifetime));
}

JoinResult<> check_partition(PKey p_key, const Party& endport, const SubnetView& view) {
  if (view.policy().p_key_in(endport, p_key)) return {};
  if (!partition_of(p_key))
    return refuse_join("it asks for P_Key {}, which is not a valid one.", p_key);
  return refuse_join(
      "it is not in partition {}. If it belongs there, add {} in the partition file.",
      view.policy().policy().partitions.name(partition_of(p_key)), view.guid_of(endport));
}

tl::unexpected<JoinRefusal> refuse_without_ipoib(wire::Status status) {
  return tl::unexpected(JoinRefusal{
      status,
      "its partition has no IPoIB. If it should, add the flag \"ipoib\" in the partition file.",
      true});
}

}  // namespace

JoinResult<McMemberRecord> design_group(const GroupQuery& query, const Party& creator,
                                        const McMemberRecord* broadcast, const SubnetView& view) {
  const McMemberRecord& asked = query.record;
  const Gid mgid = asked.mgid();
  if (!fabric::GroupMember{.join_state = asked.join_state()}.is_full()) {
    return tl::unexpected(JoinRefusal());
  }
  if (!query.has(GroupFields::q_key) || !query.has(GroupFields::p_key) ||
      !query.has(GroupFields::sl) || !query.has(GroupFields::flow_label) ||
      !query.has(GroupFields::traffic_class)) {
    constexpr wire::Status kStatus = wire::sa_status::kInsufficientComponents;
    if (mgid == broadcast_for(mgid)) {
      const JoinResult<> in = check_partition(ipoib_partition_of(mgid), creator, view);
      if (!in) return tl::unexpected(JoinRefusal{kStatus, in.error().why});
      return refuse_without_ipoib(kStatus);
    }
    return tl::unexpected(JoinRefusal{kStatus,
                                      "it does not exist, and creating it takes a Q_Key, P_Key, "
                                      "service level, flow label and traffic class."});
  }
  JoinResult<> checked = check_partition(asked.p_key(), creator, view);
  if (checked && mgid) checked = check_mgid(mgid, partition_of(asked.p_key()));
  if (!checked) return tl::unexpected(checked.error());

  if (is_ipoib(mgid) && mgid != broadcast_for(mgid)) {
    if (broadcast == nullptr) return refuse_without_ipoib(wire::sa_status::kInvalidRequest);
    // The other hosts will ask for the broadcast group's parameters.
    return check_parameters(query, *broadcast, "the IPoIB broadcast group").map([&] {
      McMemberRecord group = *broadcast;
      group.set_mgid(mgid);
      return group;
    });
  }
  auto group = exact_record<McMemberRecord>();
  group.set_mgid(mgid);
  group.set_q_key(asked.q_key());
  group.set_p_key(as_full_member(asked.p_key()));
  group.set_sl(asked.sl());
  group.set_flow_label(asked.flow_label());
  group.set_traffic_class(asked.traffic_class());
  if (query.has(GroupFields::hop_limit)) group.set_hop_limit(asked.hop_limit());
  const std::uint8_t scope =
      query.has(GroupFields::scope) ? asked.scope() : policy::kLinkLocalScope;
  group.set_scope(mgid ? scope_of(mgid) : scope);
  group.set_lifetime(view.options().subnet_timeout);
  choose_limits(group, query, limits_of(creator.port, view), view.options().newest_rate());
  return group;
}

JoinResult<> check_join(const GroupQuery& query, const McMemberRecord& group, const Party& endport,
                        const SubnetView& view) {
  if (query.has(GroupFields::p_key) &&
      partition_of(query.record.p_key()) != partition_of(group.p_key())) {
    return refuse_join("it asks for P_Key {}, and that GID is taken in partition {}.",
                       query.record.p_key(), partition_of(group.p_key()));
  }
  if (auto in = check_partition(group.p_key(), endport, view); !in) return in;
  const LinkLimits link = limits_of(endport.port, view);
  if (link.mtu < group.mtu()) {
    return refuse_join(
        "{} carries packets of {} bytes, and the group needs {} bytes. Give the group a smaller "
        "MTU, or check what limits that link.",
        link_of(endport.port, view), bytes_in(link.mtu), bytes_in(group.mtu()));
  }
  if (mbps_of(link.rate) < mbps_of(group.rate())) {
    const wire::LinkRate rate = view.topology().port(endport.port).rate;
    return refuse_join("{} runs at {} ({} {}), and the group needs {}. Check that cable.",
                       link_of(endport.port, view), name_of(link.rate), name_of(rate.width),
                       name_of(rate.speed), name_of(group.rate()));
  }
  return check_parameters(query, group, "the group");
}

McMemberRecord record_of(const policy::StandingGroup& group, std::uint8_t lifetime) {
  auto record = exact_record<McMemberRecord>();
  record.set_mgid(group.mgid);
  record.set_q_key(group.q_key);
  record.set_p_key(group.p_key);
  record.set_mtu(group.mtu);
  record.set_rate(static_cast<wire::Rate>(group.rate));
  record.set_lifetime(lifetime);
  record.set_sl(group.sl);
  record.set_flow_label(group.flow_label);
  record.set_traffic_class(group.traffic_class);
  record.set_hop_limit(group.hop_limit());
  record.set_scope(group.scope());
  return record;
}

}  // namespace weft::sa
