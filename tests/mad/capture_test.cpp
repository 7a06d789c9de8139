#include "weft/mad/capture.hpp"

#include "mad/scripted_client.hpp"
#include "weft/wire/class_port_info.hpp"
#include "weft/wire/sa_match.hpp"
#include "weft/wire/sa_paths.hpp"
#include "weft/wire/sa_records.hpp"
#include "weft/wire/sa_services.hpp"

namespace weft::mad {
namespace {

constexpr Secret kCapturedKey{0xD7D7'D7D7'D7D7'D7D7};

/// Sends the message through a capture, and counts the key's bytes on the wire and in the file.
std::pair<long, long> key_bytes_seen(MgmtClass mgmt_class, const Message& message) {
  sim::VirtualScheduler clock;
  test::ScriptedPort port;
  port.does_rmpp = true;
  std::vector<std::uint8_t> file;
  CapturingPort capture(port, clock, {}, [&](wire::ByteSpan bytes) {
    file.insert(file.end(), bytes.begin(), bytes.end());
  });
  Message response = message;
  response.header.set_method(Method::get_response);  // which keeps its transaction ID, 0
  EXPECT_TRUE(Client::open(capture, clock, {.mgmt_class = mgmt_class}).value()->send(response));
  return {std::ranges::count(port.sent.at(0).bytes, 0xD7), std::ranges::count(file, 0xD7)};
}

template <class Attribute>
Message carrying(const Attribute& attribute, std::size_t copies = 1) {
  Message message = make_request(kPeer, Method::get, Attribute::kId);
  wire::SaHeader header;  // its key lies where an SMP has the M_Key
  header.set_sm_key(kCapturedKey);
  header.set_attribute_offset(wire::kRecordStride<Attribute> / 8);
  message.set_class_header(header);
  for (std::size_t i = 0; i < copies; ++i) {
    message.data.resize(i * wire::kRecordStride<Attribute>);
    message.data.insert(message.data.end(), attribute.bytes.begin(), attribute.bytes.end());
  }
  return message;
}

TEST(Capture, NoKeyReachesTheFile) {
  wire::PortInfo port;
  port.set_m_key(kCapturedKey);
  wire::SmInfo manager;
  manager.set_sm_key(kCapturedKey);
  wire::BadMKeyDetails details;
  details.set_m_key(kCapturedKey);
  wire::Notice trap;
  trap.set_trap_number(wire::TrapNumber::bad_m_key);
  trap.set_details(details.bytes);
  EXPECT_EQ(key_bytes_seen(MgmtClass::smp, carrying(port)), std::pair(16L, 0L));
  EXPECT_EQ(key_bytes_seen(MgmtClass::directed_smp, carrying(manager)), std::pair(16L, 0L));
  EXPECT_EQ(key_bytes_seen(MgmtClass::sa, carrying(trap)), std::pair(16L, 0L));

  // In tables, keys straddle the segments.
  wire::PortInfoRecord port_record;
  port_record.set_port_info(port);
  wire::ServiceKey key;
  key.set_high(kCapturedKey);
  key.set_low(kCapturedKey);
  wire::ServiceRecord service;
  service.set_key(key);
  EXPECT_EQ(key_bytes_seen(MgmtClass::sa, carrying(port_record, 50)), std::pair(8L + 50 * 8, 0L));
  EXPECT_EQ(key_bytes_seen(MgmtClass::sa, carrying(service, 50)), std::pair(8L + 50 * 16, 0L));

  service.set_service_id(kCapturedKey.value);  // and what is no key stays
  EXPECT_EQ(key_bytes_seen(MgmtClass::sa, carrying(service, 50)).second, 50 * 8);
}

constexpr auto kCapturedQKey = static_cast<std::uint32_t>(kCapturedKey.value);

TEST(Capture, NoQKeyReachesTheFile) {
  wire::McMemberRecord member;
  member.set_q_key(kCapturedQKey);
  EXPECT_EQ(key_bytes_seen(MgmtClass::sa, carrying(member, 50)), std::pair(8L + 50 * 4, 0L));

  wire::BadKeyDetails details;
  details.set_key(kCapturedQKey);
  wire::Notice trap;
  trap.set_trap_number(wire::TrapNumber::bad_q_key);
  trap.set_details(details.bytes);
  Message smp = carrying(trap);
  smp.data.resize(64);
  EXPECT_EQ(key_bytes_seen(MgmtClass::smp, smp), std::pair(12L, 0L));
  EXPECT_EQ(key_bytes_seen(MgmtClass::sa, carrying(trap)), std::pair(12L, 0L));
  EXPECT_EQ(key_bytes_seen(MgmtClass::baseboard, carrying(trap)), std::pair(12L, 0L));
}

TEST(Capture, ClassPortInfoLosesItsQKeysInAnyClassAndInARedirection) {
  wire::ClassPortInfo info;
  info.set_redirect_q_key(kCapturedQKey);
  info.set_trap_q_key(kCapturedQKey);
  Message redirection = carrying(info);
  redirection.header.set_attribute_id(wire::NodeRecord::kId);
  redirection.header.set_status(wire::Status::redirect);
  for (const MgmtClass in : {MgmtClass::sa, MgmtClass::performance, MgmtClass::baseboard}) {
    EXPECT_EQ(key_bytes_seen(in, carrying(info)), std::pair(16L, 0L));
    EXPECT_EQ(key_bytes_seen(in, redirection), std::pair(16L, 0L));
  }
}

}  // namespace
}  // namespace weft::mad
