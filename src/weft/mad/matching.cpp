#include "weft/mad/matching.hpp"

namespace weft::mad {
namespace {

bool same_exchange(const Candidate& candidate, const Arrival& packet) {
  const std::uint64_t compared = candidate.ours ? 0xFFFF'FFFF : ~std::uint64_t{0};
  const std::uint64_t differing =
      candidate.header.transaction_id() ^ packet.header.transaction_id();
  const wire::MgmtClass mgmt_class = candidate.header.mgmt_class();
  // A directed SMP is addressed by its path, and its source LID means nothing.
  return (differing & compared) == 0 && mgmt_class == packet.header.mgmt_class() &&
         (mgmt_class == wire::MgmtClass::directed_smp || candidate.peer == packet.peer);
}

bool answers(const wire::MadHeader& request, const wire::MadHeader& packet) {
  if (!wire::is_response(packet)) return false;
  const wire::Method method = packet.method();
  if (method == wire::with_response_bit(request.method())) return true;
  if (method == wire::response_method(request)) return true;
  // Implementations disagree on what answers GetTraceTable.
  return request.method() == wire::Method::get_trace_table &&
         (method == wire::Method::get_table_response || method == wire::Method::get_multi_response);
}

}  // namespace

bool matches(const Candidate& candidate, const Arrival& packet) {
  if (!same_exchange(candidate, packet)) return false;
  const wire::Method method = packet.header.method();
  const bool is_ack = packet.type == wire::RmppType::ack;

  if (candidate.kind == Kind::unsolicited) {
    if (is_ack) return packet.segment == 0;  // the switch ACK
    return method == candidate.header.method();
  }
  if (candidate.kind == Kind::plain) return false;
  if (candidate.kind != Kind::rmpp_send && answers(candidate.header, packet.header)) return true;
  if (candidate.kind == Kind::sequenced || !packet.rmpp) return false;

  if (candidate.phase == Phase::receiving || candidate.phase == Phase::lingering) {
    return !is_ack && method == candidate.received_method;
  }
  return packet.type != wire::RmppType::data &&
         wire::with_response_bit(method) == wire::with_response_bit(candidate.header.method());
}

}  // namespace weft::mad
