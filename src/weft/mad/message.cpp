#include "weft/mad/message.hpp"

#include "weft/wire/rmpp.hpp"
#include "weft/wire/smp.hpp"

namespace weft::mad {
namespace {

constexpr std::uint16_t kDirectionBit = 0x8000;

Address reply_address(const Message& request) {
  Address address = request.address;
  if (wire::is_smp(request.header.mgmt_class())) {
    address.remote_qp = kSmpQp;
    address.global.reset();
  } else if (address.remote_qp == kSmpQp) {
    address.remote_qp = kGeneralQp;
  }
  if (address.remote_qp == kGeneralQp && address.q_key == 0) address.q_key = kGeneralQKey;
  if (address.global) address.global->hop_limit = 255;
  return address;
}

}  // namespace

Message make_request(const Address& to, wire::Method method, wire::AttributeId attribute,
                     std::uint32_t modifier) {
  Message request{.address = to};
  request.header.set_method(method);
  request.header.set_attribute_id(attribute);
  request.header.set_attribute_modifier(modifier);
  return request;
}

std::optional<Message> make_response(const Message& request, wire::Status status,
                                     std::size_t record_size) {
  const auto method = wire::response_method(request.header);
  if (!method) return std::nullopt;
  Message response{.address = reply_address(request),
                   .header = request.header,
                   .class_header = request.class_header,
                   .rmpp = request.rmpp};
  response.header.set_method(*method);
  response.header.set_status(status);

  const wire::MgmtClass mgmt_class = request.header.mgmt_class();
  if (mgmt_class == wire::MgmtClass::directed_smp) {
    response.header.set_status(wire::Status(static_cast<std::uint16_t>(status) | kDirectionBit));
    // The paths lie behind the data, and lead the response back.
    response.data = request.data;
    std::fill_n(response.data.begin(), std::min(wire::kSmpDataSize, response.data.size()), 0);
  } else if (mgmt_class == wire::MgmtClass::sa) {
    auto header = request.class_header_as<wire::SaHeader>();
    header.set_sm_key({});
    header.set_attribute_offset(static_cast<std::uint16_t>((record_size + 7) / 8));
    response.set_class_header(header);
    response.rmpp = response.rmpp || wire::asks_for_table(request.header.method());
  } else if (mgmt_class == wire::MgmtClass::baseboard && *method == wire::Method::send) {
    response.header.set_attribute_modifier(request.header.attribute_modifier() | 1U);
  }
  return response;
}

Message decode_message(const Address& from, wire::ByteSpan packet) {
  Message message{.address = from, .header = wire::decode<wire::MadHeader>(packet)};
  const wire::ClassLayout layout = wire::layout_of(message.header.mgmt_class());
  const auto at = [&](std::size_t offset) {
    return packet.data() + std::min(offset, packet.size());
  };
  std::copy(at(layout.header_offset), at(layout.data_offset), message.class_header.begin());
  message.rmpp = layout.has_rmpp && wire::decode<wire::RmppHeader>(packet).active();
  message.data.assign(at(layout.data_offset),
                      at(message.rmpp ? packet.size() : layout.data_offset + layout.data_size));
  return message;
}

void encode_headers(const Message& message, wire::MutableByteSpan packet) {
  const wire::ClassLayout layout = wire::layout_of(message.header.mgmt_class());
  assert(packet.size() >= layout.data_offset);
  std::copy_n(message.header.bytes.begin(), wire::MadHeader::kSize, packet.data());
  std::copy_n(message.class_header.begin(), layout.header_size(),
              packet.data() + layout.header_offset);
}

}  // namespace weft::mad
