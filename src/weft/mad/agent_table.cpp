#include "weft/mad/agent_table.hpp"

#include "weft/base/text.hpp"
#include "weft/wire/mad_class.hpp"

namespace weft::mad {
namespace {

constexpr std::size_t kAgentNumberOffset = wire::MadHeader::Fields::transaction_id.offset;

bool overlap(const Registration& a, const Registration& b) {
  return a.mgmt_class == b.mgmt_class && a.class_version == b.class_version &&
         (!wire::has_oui(a.mgmt_class) || a.oui == b.oui) && (a.methods & b.methods).any();
}

}  // namespace

Result<AgentId> AgentTable::add(const Registration& registration, Port::Receiver& receiver) {
  for (const auto& [id, agent] : agents_) {
    if (overlap(agent.registration, registration)) {
      return fail("another client already serves class {:#04x} here",
                  static_cast<unsigned>(registration.mgmt_class));
    }
  }
  const AgentId id(++last_agent_);
  agents_[id] = {registration, &receiver};
  return id;
}

void AgentTable::stamp(AgentId agent, wire::MutableByteSpan packet) {
  assert(packet.size() >= wire::MadHeader::kSize);
  if (wire::is_response(wire::decode<wire::MadHeader>(packet))) return;
  wire::write_bits(packet.data(), kAgentNumberOffset, 32, agent.value);
}

Port::Receiver* AgentTable::receiver_of(wire::ByteSpan packet) const {
  const auto header = wire::decode<wire::MadHeader>(packet);
  if (wire::is_response(header)) {
    const auto found = agents_.find(AgentId(header.transaction_id() >> 32U));
    return found == agents_.end() ? nullptr : found->second.receiver;
  }
  Registration wanted{.mgmt_class = header.mgmt_class(), .class_version = header.class_version()};
  wanted.methods.set(static_cast<std::size_t>(header.method()));
  const std::size_t class_header = wire::layout_of(header.mgmt_class()).header_offset;
  if (wire::has_oui(header.mgmt_class()) && packet.size() > class_header) {
    wanted.oui = wire::decode<wire::VendorHeader>(packet.subspan(class_header)).oui();
  }
  for (const auto& [id, agent] : agents_) {
    if (overlap(agent.registration, wanted)) return agent.receiver;
  }
  return nullptr;
}

}  // namespace weft::mad
