#include "weft/sim/devices/performance_agent.hpp"

#include <algorithm>
#include <array>

#include "weft/sim/network/transport.hpp"
#include "weft/wire/class_port_info.hpp"
#include "weft/wire/mad_class.hpp"
#include "weft/wire/performance.hpp"

namespace weft::sim {
namespace {

constexpr std::size_t kPerformanceData = wire::layout_of(wire::MgmtClass::performance).data_offset;

/// A counter of an attribute: either of errors, or of one direction's traffic.
struct CounterField {
  wire::Field field;
  ErrorCounter error{};
  Traffic DevicePort::* direction = nullptr;
  std::uint64_t Traffic::* amount = nullptr;

  std::uint64_t read(const DevicePort& port) const {
    return direction ? port.*direction.*amount : port.errors(error);
  }
  void clear(DevicePort& port) const {
    (direction ? port.*direction.*amount : port.extras().errors[static_cast<std::size_t>(error)]) =
        0;
  }
};

/// In the order of their select bits, as are all the lists below.
template <class Fields>
std::vector<CounterField> error_fields() {
  return {{Fields::symbol_errors, ErrorCounter::symbol_errors},
          {Fields::link_recoveries, ErrorCounter::link_recoveries},
          {Fields::link_downs, ErrorCounter::link_downs},
          {Fields::receive_errors, ErrorCounter::receive_errors},
          {Fields::remote_physical_errors, ErrorCounter::remote_physical_errors},
          {Fields::switch_relay_errors, ErrorCounter::switch_relay_errors},
          {Fields::transmit_discards, ErrorCounter::transmit_discards},
          {Fields::transmit_constraint_errors, ErrorCounter::transmit_constraint_errors},
          {Fields::receive_constraint_errors, ErrorCounter::receive_constraint_errors},
          {Fields::link_integrity_errors, ErrorCounter::link_integrity_errors},
          {Fields::buffer_overruns, ErrorCounter::buffer_overruns},
          {Fields::vl15_drops, ErrorCounter::vl15_drops}};
}

template <class Fields>
void add_traffic_fields(std::vector<CounterField>& fields) {
  fields.insert(fields.end(),
                {{Fields::transmit_words, {}, &DevicePort::sent, &Traffic::words},
                 {Fields::receive_words, {}, &DevicePort::received, &Traffic::words},
                 {Fields::transmit_packets, {}, &DevicePort::sent, &Traffic::packets},
                 {Fields::receive_packets, {}, &DevicePort::received, &Traffic::packets}});
}

/// The counters under counter_select, then those under counter_select2.
using CounterFields = std::array<std::vector<CounterField>, 2>;

CounterFields basic_fields() {
  using Fields = wire::PortCounters::Fields;
  CounterFields fields{error_fields<Fields>()};
  add_traffic_fields<Fields>(fields[0]);
  fields[1].push_back({Fields::transmit_waits, ErrorCounter::transmit_waits});
  return fields;
}

CounterFields extended_fields() {
  using Fields = wire::PortCountersExtended::Fields;
  CounterFields fields{std::vector<CounterField>{}, error_fields<Fields>()};
  add_traffic_fields<Fields>(fields[0]);
  fields[0].insert(
      fields[0].end(),
      {{Fields::unicast_transmit_packets, {}, &DevicePort::sent, &Traffic::unicast_packets},
       {Fields::unicast_receive_packets, {}, &DevicePort::received, &Traffic::unicast_packets},
       {Fields::multicast_transmit_packets, {}, &DevicePort::sent, &Traffic::multicast_packets},
       {Fields::multicast_receive_packets,
        {},
        &DevicePort::received,
        &Traffic::multicast_packets}});
  fields[1].push_back({Fields::transmit_waits, ErrorCounter::transmit_waits});
  return fields;
}

std::span<DevicePort> selected_ports(DevicePort& endport, PortNumber number) {
  Device& device = *endport.device;
  if (number == wire::kAllPorts && device.is_switch()) return device.cable_ports();
  if (number == 0) return {&endport, 1};
  return device.has_port(number) ? std::span(&device.ports[number], 1) : std::span<DevicePort>();
}

template <class Attribute>
wire::Status access_counters(DevicePort& endport, const CounterFields& fields, bool is_set,
                             wire::MutableByteSpan data) {
  const auto request = wire::decode<Attribute>(data);
  const std::span<DevicePort> ports = selected_ports(endport, request.port_select());
  if (ports.empty()) return wire::Status::invalid_value;

  const std::array<std::uint32_t, 2> selected{request.counter_select(), request.counter_select2()};
  for (std::size_t group = 0; group < fields.size(); ++group) {
    for (std::size_t bit = 0; bit < fields[group].size(); ++bit) {
      const CounterField& counter = fields[group][bit];
      const std::uint64_t most = ~std::uint64_t{0} >> (64 - counter.field.width);
      std::uint64_t sum = 0;
      for (DevicePort& port : ports) {
        if (is_set && ((selected[group] >> bit) & 1U) != 0) counter.clear(port);
        sum += std::min(counter.read(port), most - sum);
      }
      wire::write_bits(data.data(), counter.field.offset, counter.field.width, sum);
    }
  }
  return wire::Status::ok;
}

wire::ClassPortInfo performance_class_info(const Device& device) {
  namespace bit = wire::performance_capability;
  wire::ClassPortInfo info;
  info.set_base_version(wire::kBaseVersion);
  info.set_class_version(wire::kPerformanceClassVersion);
  info.set_capability_mask(bit::kExtendedCounters | bit::kTransmitWait |
                           (device.is_switch() ? bit::kAllPortSelect : 0));
  info.set_capability_mask2(bit::kExtendedErrorCounters);
  info.set_response_time_value(16);
  return info;
}

wire::Status access_performance_attribute(DevicePort& endport, bool is_set, wire::Smp& mad) {
  static const CounterFields basic = basic_fields();
  static const CounterFields extended = extended_fields();
  if (mad.class_version() != wire::kPerformanceClassVersion) return wire::Status::bad_version;
  const auto data = wire::MutableByteSpan(mad.bytes).subspan(kPerformanceData);
  switch (mad.attribute_id()) {
    case wire::ClassPortInfo::kId:
      if (is_set) return wire::Status::unsupported_attribute;
      std::ranges::copy(performance_class_info(*endport.device).bytes, data.begin());
      return wire::Status::ok;
    case wire::PortCounters::kId:
      return access_counters<wire::PortCounters>(endport, basic, is_set, data);
    case wire::PortCountersExtended::kId:
      return access_counters<wire::PortCountersExtended>(endport, extended, is_set, data);
    default: return wire::Status::unsupported_attribute;
  }
}

}  // namespace

Packet answer_performance_request(DevicePort& endport, const Packet& request) {
  Packet response = response_to(endport, request, wire::Status::ok);
  const bool is_set = request.mad.method() == wire::Method::set;
  response.mad.set_status(access_performance_attribute(endport, is_set, response.mad));
  return response;
}

}  // namespace weft::sim
