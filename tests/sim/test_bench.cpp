#include "sim/test_bench.hpp"

namespace weft::sim {

fabric::Topology TestBench::cabling(wire::LinkRate rate) {
  fabric::TopologyBuilder builder;
  for (const char* name : {"alice", "left", "right", "bob", "carol"}) {
    const auto index = static_cast<NodeIndex>(builder.draft().nodes().size());
    const bool is_switch = endport_of(index).number == 0;
    builder.add_node({.type = is_switch ? wire::NodeType::switch_node : wire::NodeType::adapter,
                      .port_count = static_cast<PortNumber>(is_switch ? 20 : 2),
                      .enhanced_port0 = index == kRight,
                      .guid = Guid(0x100 * (index + 1)),
                      .description = name});
    builder.port(endport_of(index)).lid = lid_of(index);
  }
  builder.connect({kAlice, 1}, {kLeft, 1}, rate);
  builder.connect({kLeft, 2}, {kRight, 2}, rate);
  builder.connect({kLeft, 4}, {kRight, 4}, rate);
  builder.connect({kBob, 1}, {kRight, 1}, rate);
  builder.connect({kCarol, 1}, {kRight, 3}, rate);
  return std::move(builder).build();
}

PortRef TestBench::endport_of(NodeIndex node) {
  return {node, static_cast<PortNumber>(node == kLeft || node == kRight ? 0 : 1)};
}

wire::DirectedPath TestBench::path_to(NodeIndex node) {
  switch (node) {
    case kAlice: return {};
    case kLeft: return path_to(kAlice).then(1);
    case kRight: return path_to(kLeft).then(2);
    default: return path_to(kRight).then(node == kBob ? 1 : 3);
  }
}

wire::Smp TestBench::request(wire::Method method, wire::AttributeId attribute,
                             std::uint32_t modifier, wire::ByteSpan data) {
  wire::Smp smp;
  smp.set_base_version(wire::kBaseVersion);
  smp.set_mgmt_class(wire::MgmtClass::smp);
  smp.set_class_version(wire::kSmpClassVersion);
  smp.set_method(method);
  smp.set_attribute_id(attribute);
  smp.set_attribute_modifier(modifier);
  smp.set_data(data);
  return smp;
}

TestBench::TestBench(const NetworkOptions& options, wire::LinkRate rate)
    : network(cabling(rate), scheduler, options) {}

std::optional<wire::Smp> TestBench::exchange(wire::Smp smp, Lid to) {
  smp.set_transaction_id(++last_transaction);
  smp.set_m_key(m_key);
  inbox.items.clear();
  const std::uint32_t qp = is_smp(smp.mgmt_class()) ? mad::kSmpQp : mad::kGeneralQp;
  EXPECT_TRUE(alice->send(agent, {.remote_lid = to, .remote_qp = qp}, smp.bytes, 1ms));
  scheduler.run_for(2ms);
  if (inbox.items.empty()) return std::nullopt;
  return inbox.items.front().smp();
}

std::optional<wire::Smp> TestBench::ask(NodeIndex node, wire::Smp smp) {
  smp.direct_along(path_to(node));
  return exchange(smp);
}

wire::PortInfo TestBench::settings(PortRef port) const {
  wire::PortInfo info = network.port_info(port);
  info.set_state(wire::PortState::no_change);
  info.set_physical_state(wire::PhysicalState::no_change);
  return info;
}

wire::Status TestBench::set_port(PortRef port, const wire::PortInfo& info) {
  return set(port.node, port.number | wire::PortInfo::kExtendedSpeedsModifier, info);
}

wire::Status TestBench::set_state(PortRef port, wire::PortState state) {
  wire::PortInfo info = settings(port);
  info.set_state(state);
  return set_port(port, info);
}

void TestBench::set_p_keys(PortRef port, std::initializer_list<std::uint16_t> keys) {
  wire::PKeyTable table;
  std::size_t index = 0;
  for (const std::uint16_t key : keys) table.set_entry(index++, PKey(key));
  ASSERT_EQ(set(port.node, wire::PKeyTable::modifier(port.number, 0), table), wire::Status::ok);
}

void TestBench::set_routes(NodeIndex node, std::initializer_list<PortNumber> outputs) {
  wire::LinearForwardingTable block;
  block.bytes.fill(wire::kNoRoute);
  std::ranges::copy(outputs, &block.bytes[1]);
  ASSERT_EQ(set(node, 0, block), wire::Status::ok);
  wire::SwitchInfo info = network.switch_info(node);
  info.set_linear_fdb_top(Lid(outputs.size()));
  ASSERT_EQ(set(node, 0, info), wire::Status::ok);
}

void TestBench::bring_up() {
  set_routes(kLeft, {1, 0, 2, 2, 2});
  set_routes(kRight, {2, 2, 0, 1, 3});
  for (const wire::PortState state : {wire::PortState::armed, wire::PortState::active}) {
    for (NodeIndex node = kAlice; node <= kCarol; ++node) {
      for (const DevicePort& port : network.device(node).ports) {
        if (!port.link_is_up() || port.info.state() >= state) continue;
        if (!network.device(node).has_port(port.number)) continue;
        ASSERT_EQ(set_state(port.ref(), state), wire::Status::ok);
      }
    }
  }
  for (NodeIndex node = kAlice; node <= kCarol; ++node) {
    wire::PortInfo info = settings(endport_of(node));
    info.set_master_sm_lid(lid_of(kAlice));
    ASSERT_EQ(set_port(endport_of(node), info), wire::Status::ok);
  }
}

}  // namespace weft::sim
