#include "weft/mad/capture.hpp"

#include <vector>

#include "weft/mad/rmpp.hpp"
#include "weft/wire/catalog.hpp"
#include "weft/wire/class_port_info.hpp"
#include "weft/wire/notice.hpp"

namespace weft::mad {
namespace {

constexpr std::size_t kLrhSize = 8;
constexpr std::size_t kGrhSize = 40;
constexpr std::size_t kPayloadSize = 12 + 8 + wire::kMadSize + 4;  // BTH, DETH, MAD, ICRC
constexpr std::size_t kVcrcSize = 2;
constexpr std::size_t kErfHeaderSize = 16;
constexpr wire::MgmtClass kMellanoxVendor{0x0A};

class Bytes {
 public:
  void big(std::uint64_t value, std::size_t size) {
    for (std::size_t i = size; i-- > 0;) bytes_.push_back(value >> (8 * i));
  }
  void little(std::uint64_t value, std::size_t size) {
    for (std::size_t i = 0; i < size; ++i) bytes_.push_back(value >> (8 * i));
  }
  void gid(const Gid& gid) {
    big(gid.prefix, 8);
    big(gid.guid.value, 8);
  }
  void append(wire::ByteSpan more) { bytes_.insert(bytes_.end(), more.begin(), more.end()); }
  wire::ByteSpan span() const { return bytes_; }

 private:
  std::vector<std::uint8_t> bytes_;
};

/// A pcap record header, then the ERF header that says "InfiniBand".
void write_record_headers(Bytes& out, Duration date, std::size_t frame_size) {
  constexpr std::uint64_t kBillion = 1'000'000'000;
  constexpr std::uint8_t kErfInfiniband = 21;
  constexpr std::uint8_t kErfVariableLength = 0x04;
  const auto nanoseconds = static_cast<std::uint64_t>(date.count());
  out.little(nanoseconds / kBillion, 4);
  out.little(nanoseconds % kBillion, 4);
  out.little(kErfHeaderSize + frame_size, 4);
  out.little(kErfHeaderSize + frame_size, 4);
  out.little((nanoseconds % kBillion << 32U) / kBillion, 4);
  out.little(nanoseconds / kBillion, 4);
  out.big(kErfInfiniband, 1);
  out.big(kErfVariableLength, 1);
  out.big(kErfHeaderSize + frame_size, 2);
  out.big(0, 2);
  out.big(frame_size, 2);
}

/// LRH, GRH, BTH and DETH of a datagram that `address` sends to its remote end.
void write_network_headers(Bytes& out, const Address& address, std::uint32_t source_qp) {
  constexpr std::uint8_t kUdSendOnly = 0x64;
  const bool is_smp = address.remote_qp == kSmpQp;
  out.big(is_smp ? 0xF0 : 0, 1);  // the lane
  out.big(address.sl << 4U | (address.global ? 3U : 2U), 1);
  out.big(address.remote_lid.value, 2);
  out.big((kLrhSize + (address.global ? kGrhSize : 0) + kPayloadSize) / 4, 2);
  out.big(address.local_lid.value, 2);
  if (const auto& route = address.global) {
    out.big(6U << 28U | route->traffic_class << 20U | (route->flow_label & 0xF'FFFFU), 4);
    out.big(kPayloadSize, 2);
    out.big(0x1B, 1);  // a BTH follows
    out.big(route->hop_limit, 1);
    out.gid(route->local_gid);
    out.gid(route->remote_gid);
  }
  out.big(kUdSendOnly << 8U, 2);
  out.big(is_smp ? 0xFFFF : address.p_key.value, 2);
  out.big(address.remote_qp & 0xFF'FFFFU, 4);
  out.big(0, 4);
  out.big(!is_smp && address.q_key == kGeneralQKey ? kGeneralQKey : 0, 4);
  out.big(source_qp & 0xFF'FFFFU, 4);
}

void blank(wire::MutableByteSpan bytes, std::size_t offset, std::size_t size) {
  if (offset < bytes.size()) std::fill_n(&bytes[offset], std::min(size, bytes.size() - offset), 0);
}

/// `data` starts `position` bytes into a run of records.
void blank_records(wire::MutableByteSpan data, std::span<const wire::Field> fields,
                   std::size_t position, std::size_t stride) {
  wire::for_each_leaf(fields, [&](const wire::Field& field) {
    if (field.format != wire::Format::secret && !field.name.ends_with("q_key")) return;
    for (std::size_t i = 0; i < data.size(); ++i) {
      const std::size_t bit = (position + i) % stride * 8;
      if (bit >= field.offset && bit < field.offset + field.width) data[i] = 0;
    }
  });
}

/// The classes whose first eight bytes after the MAD header are a key.
bool starts_with_key(wire::MgmtClass mgmt_class) {
  return wire::is_smp(mgmt_class) || mgmt_class == wire::MgmtClass::performance ||
         mgmt_class == wire::MgmtClass::baseboard || mgmt_class == wire::MgmtClass::congestion ||
         mgmt_class == kMellanoxVendor;
}

/// The library leaves the headers of these two classes to its user, as part of the data.
std::size_t attribute_offset_in(wire::MgmtClass mgmt_class) {
  if (mgmt_class == wire::MgmtClass::congestion) return 64;
  return mgmt_class == kMellanoxVendor ? 32 : wire::layout_of(mgmt_class).data_offset;
}

/// Every class but the SMPs' has the SA's ClassPortInfo and Notice, and redirects with the former.
const wire::AttributeType* attribute_in(const wire::RmppHeader& header) {
  const wire::AttributeId id = header.attribute_id();
  if (wire::is_smp(header.mgmt_class())) return wire::find_attribute(header.mgmt_class(), id);
  if (header.status() == wire::Status::redirect) {
    return wire::find_attribute(wire::MgmtClass::sa, wire::ClassPortInfo::kId);
  }
  const bool is_common = id == wire::ClassPortInfo::kId || id == wire::Notice::kId;
  return wire::find_attribute(is_common ? wire::MgmtClass::sa : header.mgmt_class(), id);
}

/// A trap about a wrong key quotes it.
void blank_notice(wire::MutableByteSpan notice, wire::MgmtClass mgmt_class) {
  constexpr std::size_t kDetails = wire::Notice::Fields::details.offset / 8;
  const wire::TrapNumber trap = wire::decode<wire::Notice>(notice).trap_number();
  if (!wire::is_smp(mgmt_class) && mgmt_class != wire::MgmtClass::sa) {
    blank(notice, kDetails, wire::NoticeDetails::kSize);  // we do not know where
  } else if (trap == wire::TrapNumber::bad_m_key) {
    blank(notice, kDetails + wire::BadMKeyDetails::Fields::m_key.offset / 8, 8);
  } else if (trap == wire::TrapNumber::bad_q_key) {
    blank(notice, kDetails + wire::BadKeyDetails::Fields::key.offset / 8, 4);
  }
}

}  // namespace

void blank_keys(wire::MutableByteSpan packet) {
  const auto header = wire::decode<wire::RmppHeader>(packet);
  const wire::ClassLayout layout = wire::layout_of(header.mgmt_class());
  if (starts_with_key(header.mgmt_class())) blank(packet, wire::MadHeader::kSize, 8);
  const bool is_sa = header.mgmt_class() == wire::MgmtClass::sa;
  if (is_sa) blank(packet, layout.header_offset, 8);

  const auto* type = attribute_in(header);
  const std::size_t offset = attribute_offset_in(header.mgmt_class());
  if (type == nullptr || packet.size() <= offset) return;
  const wire::MutableByteSpan data = packet.subspan(offset);
  if (type->id == wire::Notice::kId) blank_notice(data, header.mgmt_class());
  std::size_t position = 0;
  std::size_t stride = wire::kMadSize;
  if (is_sa) {
    const auto sa = wire::decode<wire::SaHeader>(packet.subspan(layout.header_offset));
    stride = std::max<std::size_t>(sa.attribute_offset(), (type->size + 7) / 8) * 8;
    if (header.active() && header.segment() > 0) {
      position = (header.segment() - 1) * layout.data_size;
    }
  }
  blank_records(data, type->fields, position, stride);
}

CaptureWriter::CaptureWriter(const Scheduler& scheduler, Duration since_1970, Sink sink)
    : scheduler_(scheduler),
      clock_offset_(since_1970 - scheduler.now().time_since_epoch()),
      sink_(std::move(sink)) {
  constexpr std::uint32_t kNanosecondPcap = 0xA1B2'3C4D;
  constexpr std::uint32_t kLinkTypeErf = 197;
  Bytes header;
  header.little(kNanosecondPcap, 4);
  header.little(2, 2);  // version 2.4
  header.little(4, 2);
  header.little(0, 8);
  header.little(0xFFFF, 4);  // the longest record
  header.little(kLinkTypeErf, 4);
  sink_(header.span());
}

void CaptureWriter::write(const Address& to, std::uint32_t source_qp, wire::ByteSpan packet) {
  auto mad = wire::decode<wire::RmppPacket>(packet);
  blank_keys(mad.bytes);
  Bytes out;
  write_record_headers(out, scheduler_.now().time_since_epoch() + clock_offset_,
                       kLrhSize + (to.global ? kGrhSize : 0) + kPayloadSize + kVcrcSize);
  write_network_headers(out, to, source_qp);
  out.append(mad.bytes);
  out.big(0, 4 + kVcrcSize);  // the checksums are the hardware's
  sink_(out.span());
}

class CapturingPort::Tap final : public Port::Receiver {
 public:
  Tap(CapturingPort& port, Receiver& receiver, bool port_rmpp)
      : port_(port), receiver_(receiver), port_rmpp_(port_rmpp) {}

  void on_packet(const Address& from, wire::ByteSpan packet) override {
    port_.record(Direction::in, from, packet, port_rmpp_);
    receiver_.on_packet(from, packet);
  }
  void on_no_response(const wire::MadHeader& request) override {
    receiver_.on_no_response(request);
  }
  void on_unsent(const wire::MadHeader& request, const Error& why) override {
    receiver_.on_unsent(request, why);
  }
  void on_port_lost(const Error& why) override { receiver_.on_port_lost(why); }
  bool port_rmpp() const { return port_rmpp_; }

 private:
  CapturingPort& port_;
  Receiver& receiver_;
  bool port_rmpp_;
};

CapturingPort::CapturingPort(Port& inner, const Scheduler& scheduler, Duration since_1970,
                             Sink sink)
    : inner_(inner), writer_(scheduler, since_1970, std::move(sink)) {}

CapturingPort::~CapturingPort() = default;

Result<AgentId> CapturingPort::register_agent(const Registration& registration,
                                              Receiver& receiver) {
  auto tap = std::make_unique<Tap>(*this, receiver, registration.port_rmpp);
  auto agent = inner_.register_agent(registration, *tap);
  if (agent) taps_[*agent] = std::move(tap);
  return agent;
}

void CapturingPort::unregister_agent(AgentId agent) {
  inner_.unregister_agent(agent);
  taps_.erase(agent);
}

Result<void> CapturingPort::send(AgentId agent, const Address& to, wire::ByteSpan packet,
                                 Duration response_wait) {
  auto sent = inner_.send(agent, to, packet, response_wait);
  if (sent) record(Direction::out, to, packet, taps_.at(agent)->port_rmpp());
  return sent;
}

void CapturingPort::record(Direction direction, const Address& address, wire::ByteSpan message,
                           bool port_rmpp) {
  const auto header = wire::decode<wire::RmppHeader>(message);
  const wire::ClassLayout layout = wire::layout_of(header.mgmt_class());
  if (!port_rmpp || !layout.has_rmpp || !header.active()) {
    record_packet(direction, address, message);
    return;
  }
  const wire::ByteSpan data = message.subspan(std::min(message.size(), layout.data_offset));
  RmppSender segments(message, {data.begin(), data.end()});
  while (const wire::RmppPacket* segment = segments.next_segment()) {
    record_packet(direction, address, segment->bytes);
    static_cast<void>(segments.on_ack(segment->segment(), segment->segment() + 1));
  }
}

void CapturingPort::record_packet(Direction direction, Address address, wire::ByteSpan packet) {
  const PortStatus local = inner_.last_status();
  const auto mad = wire::decode<wire::MadHeader>(packet);
  const bool is_smp = wire::is_smp(mad.mgmt_class());
  if (mad.mgmt_class() == wire::MgmtClass::directed_smp) address.local_lid = kPermissiveLid;
  if (!address.local_lid) address.local_lid = local.lid;
  if (address.global && !address.global->local_gid) address.global->local_gid = local.gid;
  std::uint32_t source_qp = is_smp ? kSmpQp : kGeneralQp;
  if (direction == Direction::in) {
    std::swap(address.local_lid, address.remote_lid);
    std::swap(source_qp, address.remote_qp);
    if (address.global) std::swap(address.global->local_gid, address.global->remote_gid);
  }
  writer_.write(address, source_qp, packet);
}

}  // namespace weft::mad
