#include <utility>
#include <vector>

#include "weft/sa/core/selection.hpp"
#include "weft/sa/records/records.hpp"
#include "weft/wire/class_port_info.hpp"
#include "weft/wire/sa_records.hpp"

namespace weft::sa {
namespace {

using wire::LinearForwardingTableRecord;
using wire::LinkRecord;
using wire::MulticastForwardingTableRecord;
using wire::NodeRecord;
using wire::PortInfoRecord;
using wire::RecordMatcher;
using wire::SwitchInfoRecord;

constexpr std::size_t kNodesPerStep = 128;
constexpr std::size_t kSwitchesPerStep = 8;  // where each has a record for every port
constexpr std::size_t kBlocksPerStep = 16;

/// In PortInfoRecord's options: the requester knows the extended link speeds.
constexpr std::uint8_t kKnowsExtendedSpeeds = 0x80;
constexpr std::uint8_t kQdrSpeedBit = 4;

namespace offers {
constexpr std::uint16_t kUdMulticast = 1U << 9U;
constexpr std::uint16_t kMultiPath = 1U << 10U;
constexpr std::uint16_t kCapabilityMaskMatch = 1U << 13U;
// In the second mask.
constexpr std::uint32_t kQos = 1U << 1U;
constexpr std::uint32_t kMulticastFdbTop = 1U << 3U;
constexpr std::uint32_t kAliasGuids = 1U << 5U;
constexpr std::uint32_t kFullPortInfoRecords = 1U << 6U;
constexpr std::uint32_t kExtendedSpeeds = 1U << 7U;
constexpr std::uint32_t kMulticastServices = 1U << 8U;
constexpr std::uint32_t kCapabilityMask2Match = 1U << 10U;
constexpr std::uint32_t kSendOnlyFullMembers = 1U << 12U;
constexpr std::uint32_t kWidth2x = 1U << 13U;
constexpr std::uint32_t kHdr = 1U << 15U;
constexpr std::uint32_t kNdr = 1U << 17U;
}  // namespace offers

Answer class_port_info(const Request& request) {
  using namespace offers;
  constexpr std::uint8_t kQuarterSecond = 16;
  const bool has_multicast = request.multicast != nullptr;
  wire::ClassPortInfo info;
  info.set_base_version(wire::kBaseVersion);
  info.set_class_version(wire::kSaClassVersion);
  info.set_capability_mask(kMultiPath | kCapabilityMaskMatch | (has_multicast ? kUdMulticast : 0));
  info.set_capability_mask2(kAliasGuids | kFullPortInfoRecords | kExtendedSpeeds |
                            kMulticastServices | kCapabilityMask2Match | kWidth2x | kHdr | kNdr |
                            (has_multicast ? kMulticastFdbTop | kSendOnlyFullMembers : 0) |
                            (request.view->policy().policy().options.qos ? kQos : 0));
  info.set_response_time_value(kQuarterSecond);
  info.set_redirect_qp(mad::kGeneralQp);
  info.set_redirect_q_key(mad::kGeneralQKey);
  info.set_trap_q_key(mad::kGeneralQKey);
  return Answer::of(info);
}

/// Adds to a table the virtual ports that have a LID of their own: that of `named`, or else all.
template <class Record, class Describe>
Answer with_guests(Answer table, const Request& request, const std::optional<Party>& named,
                   RecordMatcher matcher, Describe describe) {
  const SubnetView& view = *request.view;
  if (!view.options().lists_virtual_ports || view.virtual_ports().empty() ||
      (named && !named->guest))
    return table;
  const auto adapters =
      named
          ? std::make_shared<const fabric::VirtualAdapters>(
                1, std::make_shared<const VirtualAdapter>(VirtualAdapter{.ports = {named->guest}}))
          : view.virtual_ports().all();
  auto step = [=, physical = std::move(table.step), first = table.step_count,
               viewer = request.viewer(),
               matcher = std::move(matcher)](std::size_t index, RecordBytes& records) {
    if (index < first) return physical(index, records);
    viewer.for_each_guest(*(*adapters)[index - first], [&](const Party& each) {
      if (each.guest->needs_lid) describe(viewer, each, Sieve<Record>{matcher, records});
    });
  };
  return Answer::table<Record>(table.step_count + adapters->size(), std::move(step));
}

void describe_node(const Viewer& viewer, const Party& port, const Sieve<NodeRecord>& sieve) {
  const fabric::NodeRecord& node = viewer.view->inventory().nodes[port.port.node];
  wire::NodeInfo info = node.info;
  info.set_port_guid(viewer.view->guid_of(port));
  info.set_local_port(port.port.number);
  wire::NodeDescription description = node.description;
  if (port.guest) {
    info.set_node_guid(port.guest->node_guid);
    info.set_partition_cap(port.guest->key_capacity);
    description.set_text(port.guest->description);
  }
  NodeRecord record;
  record.set_lid(viewer.view->lid_of(port));
  record.set_node_info(info);
  record.set_description(description);
  sieve.offer(record);
}

Answer node_records(const Request& request) {
  auto query = request.query<NodeRecord>();
  Selection selection(request);
  std::optional<Party> named;
  if (query.has(wire::NodeInfo::Fields::port_guid)) {
    selection.by(query.record.node_info().port_guid());
    named = request.view->party(query.record.node_info().port_guid());
  }
  if (query.has(NodeRecord::Fields::lid)) named = request.view->party(query.record.lid());
  selection.by_lid(query, NodeRecord::Fields::lid);
  const RecordMatcher matcher(query);
  return with_guests<NodeRecord>(
      endport_table<NodeRecord>(selection, matcher, kNodesPerStep, describe_node), request, named,
      matcher, describe_node);
}

/// Software that knows no speed above QDR is told that, rather than whatever the old fields hold.
void show_as_qdr(wire::PortInfo& info) {
  info.set_link_speed_supported(info.link_speed_supported() | kQdrSpeedBit);
  info.set_link_speed_enabled(info.link_speed_enabled() | kQdrSpeedBit);
  info.set_link_speed_active(kQdrSpeedBit);
}

void show_as_guest(wire::PortInfo& info, const VirtualPort& guest) {
  info.set_lid(guest.served_lid);
  info.set_lmc(0);
  info.set_state(guest.state);
  info.set_m_key({});
  info.set_guid_cap(1);
  info.set_capability_mask(info.capability_mask() & ~wire::capability::kIsSm);
}

Answer port_info_records(const Request& request) {
  auto query = request.query<PortInfoRecord>();
  Selection selection(request);
  selection.by_lid(query, PortInfoRecord::Fields::endport_lid);
  const std::uint8_t options =
      query.has(PortInfoRecord::Fields::options) ? query.record.options() : 0;
  const auto describe = [options](const Viewer& viewer, const Party& party,
                                  const Sieve<PortInfoRecord>& sieve) {
    const PortRef endport = party.port;
    const Inventory& inventory = viewer.view->inventory();
    const bool hides_speeds = (options & kKnowsExtendedSpeeds) == 0 &&
                              inventory.port(endport).info.has(wire::capability::kExtendedSpeeds);
    for_each_port_at(*viewer.view, endport, [&](PortRef port) {
      if (!inventory.port(port).read) return;
      wire::PortInfo info = inventory.port(port).info;
      // Before it is compared, or a query could test a guess.
      if (!viewer.trusted) info.set_m_key({});
      info.set_client_reregister(false);  // an order that the port echoed, not a state
      if (hides_speeds && info.link_speed_ext_active() != 0) show_as_qdr(info);
      if (party.guest) show_as_guest(info, *party.guest);
      PortInfoRecord record;
      record.set_endport_lid(viewer.view->lid_of(party));
      record.set_port(port.number);
      record.set_options(options);
      record.set_port_info(info);
      sieve.offer(record);
    });
  };
  std::optional<Party> named;
  if (query.has(PortInfoRecord::Fields::endport_lid))
    named = request.view->party(query.record.endport_lid());
  const RecordMatcher matcher(query, request.modifier());
  return with_guests<PortInfoRecord>(
      endport_table<PortInfoRecord>(selection, matcher, kSwitchesPerStep, describe), request, named,
      matcher, describe);
}

void describe_switch(const Viewer& viewer, PortRef port, const Sieve<SwitchInfoRecord>& sieve) {
  const auto& info = viewer.view->inventory().nodes[port.node].switch_info;
  if (!info) return;
  SwitchInfoRecord record;
  record.set_lid(viewer.view->lid_of(port));
  record.set_switch_info(*info);
  sieve.offer(record);
}

Answer switch_info_records(const Request& request) {
  auto query = request.query<SwitchInfoRecord>();
  Selection selection(request);
  selection.by_lid(query, SwitchInfoRecord::Fields::lid);
  return endport_table<SwitchInfoRecord>(selection, RecordMatcher(query), kNodesPerStep,
                                         describe_switch);
}

Answer link_records(const Request& request) {
  auto query = request.query<LinkRecord>();
  Selection selection(request);
  selection.by_lid(query, LinkRecord::Fields::to_lid);
  selection.by_lid(query, LinkRecord::Fields::from_lid);
  const bool inbound =
      query.has(LinkRecord::Fields::to_lid) && !query.has(LinkRecord::Fields::from_lid);
  const auto describe = [inbound](const Viewer& viewer, PortRef endport,
                                  const Sieve<LinkRecord>& sieve) {
    const SubnetView& view = *viewer.view;
    for_each_port_at(view, endport, [&](PortRef from) {
      PortRef to = view.topology().port(from).peer;
      if (!to || !viewer.may_see(view.inventory().endport_of(to))) return;
      if (inbound) std::swap(from, to);
      LinkRecord record;
      record.set_from_lid(view.lid_of(view.inventory().endport_of(from)));
      record.set_from_port(from.number);
      record.set_to_lid(view.lid_of(view.inventory().endport_of(to)));
      record.set_to_port(to.number);
      sieve.offer(record);
    });
  };
  return endport_table<LinkRecord>(selection, RecordMatcher(query), kSwitchesPerStep, describe);
}

/// The table of what `describe(viewer, switch, block, sieve)` offers for blocks below `blocks`.
template <class Record, class Describe>
Answer block_table(const Request& request, std::size_t blocks, Describe describe) {
  auto query = request.query<Record>();
  Selection selection(request);
  selection.by_lid(query, Record::Fields::lid);
  std::vector<PortRef> switches;
  for (std::size_t i = 0; i < selection.size(); ++i) {
    const PortRef port = selection.at(i);
    if (port && port.number == 0) switches.push_back(port);
  }
  const bool is_named = query.has(Record::Fields::block);
  const std::size_t first = is_named ? std::min<std::size_t>(query.record.block(), blocks) : 0;
  const std::size_t end = is_named ? std::min(first + 1, blocks) : blocks;
  const std::size_t per_switch = steps_for(end - first, kBlocksPerStep);
  const std::size_t steps = switches.size() * per_switch;
  auto step = [=, switches = std::move(switches), viewer = request.viewer(),
               matcher = RecordMatcher(query)](std::size_t index, RecordBytes& records) {
    const std::size_t start = first + index % per_switch * kBlocksPerStep;
    for (std::size_t block = start; block < std::min(start + kBlocksPerStep, end); ++block) {
      describe(viewer, switches[index / per_switch], block, Sieve<Record>{matcher, records});
    }
  };
  return Answer::table<Record>(steps, std::move(step));
}

void describe_unicast_block(const Viewer& viewer, PortRef port, std::size_t block,
                            const Sieve<LinearForwardingTableRecord>& sieve) {
  const SubnetView& view = *viewer.view;
  auto table = wire::decode<wire::LinearForwardingTable>(
      view.tables().block(view.topology().node(port.node).switch_index, block));
  for (std::size_t i = 0; i < table.kEntries; ++i) {
    if (!viewer.find_party(Lid(block * table.kEntries + i))) table.set_entry(i, wire::kNoRoute);
  }
  LinearForwardingTableRecord record;
  record.set_lid(view.lid_of(port));
  record.set_block(static_cast<std::uint16_t>(block));
  record.set_table(table);
  sieve.offer(record);
}

Answer unicast_table_records(const Request& request) {
  return block_table<LinearForwardingTableRecord>(request, request.view->tables().block_count(),
                                                  describe_unicast_block);
}

Answer multicast_table_records(const Request& request) {
  using Table = wire::MulticastForwardingTable;
  const MulticastSource* multicast = request.multicast;
  const auto describe = [multicast](const Viewer& viewer, PortRef port, std::size_t block,
                                    const Sieve<MulticastForwardingTableRecord>& sieve) {
    const fabric::Node& node = viewer.view->topology().node(port.node);
    const auto& info = viewer.view->inventory().nodes[port.node].switch_info;
    if (!info || block * Table::kEntries >= info->multicast_fdb_cap()) return;
    for (unsigned position = 0; position <= node.port_count / Table::kPortsPerPosition;
         ++position) {
      Table table = multicast->forwarding_block(node.guid, block, position);
      for (std::size_t i = 0; i < Table::kEntries && !viewer.trusted; ++i) {
        if (table.entry(i) == 0) continue;
        const Lid mlid(kFirstMulticastLid.value + block * Table::kEntries + i);
        const auto group = multicast->find_group(mlid);
        if (!group || !viewer.is_in(group->p_key())) table.set_entry(i, 0);
      }
      MulticastForwardingTableRecord record;
      record.set_lid(viewer.view->lid_of(port));
      record.set_position(static_cast<std::uint8_t>(position));
      record.set_block(static_cast<std::uint16_t>(block));
      record.set_table(table);
      sieve.offer(record);
    }
  };
  return block_table<MulticastForwardingTableRecord>(
      request, multicast != nullptr ? multicast->blocks_in_use() : 0, describe);
}

}  // namespace

void serve_fabric_records(Dispatcher& dispatcher) {
  dispatcher.serve(wire::ClassPortInfo::kId, {wire::Method::get}, class_port_info);
  dispatcher.serve_queries(NodeRecord::kId, node_records);
  dispatcher.serve_queries(PortInfoRecord::kId, port_info_records);
  dispatcher.serve_queries(SwitchInfoRecord::kId, switch_info_records);
  dispatcher.serve_queries(LinkRecord::kId, link_records);
  dispatcher.serve_queries(LinearForwardingTableRecord::kId, unicast_table_records);
  dispatcher.serve_queries(MulticastForwardingTableRecord::kId, multicast_table_records);
}

}  // namespace weft::sa
