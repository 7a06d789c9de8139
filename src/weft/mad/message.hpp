#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "weft/base/time.hpp"
#include "weft/mad/address.hpp"
#include "weft/wire/mad_class.hpp"

namespace weft::mad {

/// A MAD, or a whole RMPP transfer, in its three parts. The RMPP header is the library's business.
struct Message {
  Address address;
  wire::MadHeader header;
  /// Its size depends on the class: see wire::layout_of().
  std::array<std::uint8_t, wire::kMaxClassHeaderSize> class_header{};
  /// A single MAD pads its data with zeros; only RMPP keeps the length.
  std::vector<std::uint8_t> data;
  /// It came by RMPP, or is to go by RMPP even if it would fit one MAD.
  bool rmpp = false;
  /// In a received response: how often the request had to be repeated.
  unsigned retries = 0;

  template <class Header>
  Header class_header_as() const {
    return wire::decode<Header>(class_header);
  }
  template <class Header>
  void set_class_header(const Header& value) {
    static_assert(Header::kSize <= wire::kMaxClassHeaderSize);
    std::ranges::copy(value.bytes, class_header.begin());
  }
  template <class Attribute>
  Attribute data_as() const {
    return wire::decode<Attribute>(data);
  }
  template <class Attribute>
  void set_data(const Attribute& value) {
    data.assign(value.bytes.begin(), value.bytes.end());
  }
};

/// Data that are made while they are sent, so that only a window of them is ever in memory.
struct Stream {
  /// Appends at least one byte and returns true, or returns false once there are no more.
  /// It must not call the client.
  std::function<bool(std::vector<std::uint8_t>& data)> produce;
  /// The size of the whole message's data, if it is known beforehand.
  std::optional<std::size_t> size;
};

/// The time that the specification writes as an exponent: 4.096 microseconds times 2 to the n.
constexpr Duration time_of_exponent(std::uint8_t n) {
  return Duration(std::int64_t{4096} << (n & 31U));
}

/// The client fills in the versions, the class, the OUI and the transaction ID.
Message make_request(const Address& to, wire::Method method, wire::AttributeId attribute,
                     std::uint32_t modifier = 0);

/// The response to `request`, addressed and without data, or nothing if it takes none.
/// The SA's attribute offset is set from `record_size`.
std::optional<Message> make_response(const Message& request, wire::Status status = wire::Status::ok,
                                     std::size_t record_size = 0);

/// Reads a packet that holds at least a MAD header. What it lacks of a class header reads as zero.
Message decode_message(const Address& from, wire::ByteSpan packet);

/// Writes the MAD header and the class header to their places in `packet`.
void encode_headers(const Message& message, wire::MutableByteSpan packet);

}  // namespace weft::mad
