#include "weft/serve/umad_file.hpp"

#include <endian.h>
#include <fcntl.h>
#include <rdma/ib_user_mad.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "weft/serve/exchange.hpp"

namespace weft::serve {
namespace {

/// Linux queues this many messages for a descriptor, and drops the rest.
constexpr std::size_t kMaxQueuedBytes =
    200'001 * (sizeof(FrameHeader) + sizeof(ib_user_mad_hdr) + wire::kMadSize);

template <class T>
T struct_from(std::string_view bytes) {
  T value{};
  bytes.copy(reinterpret_cast<char*>(&value), sizeof value);
  return value;
}

template <class Request>
mad::Registration registration_from(const Request& request) {
  mad::Registration registration{.mgmt_class = wire::MgmtClass{request.mgmt_class},
                                 .class_version = request.mgmt_class_version,
                                 .port_rmpp = request.rmpp_version != 0};
  constexpr std::size_t kWordBits = sizeof request.method_mask[0] * 8;
  for (std::size_t method = 0; request.mgmt_class != 0 && method < 128; ++method) {
    registration.methods[method] =
        (request.method_mask[method / kWordBits] >> (method % kWordBits)) & 1U;
  }
  return registration;
}

std::optional<mad::Address> address_in(const ib_user_mad_hdr& header, const sim::DevicePort& port) {
  const unsigned path_bits = header.path_bits & ((1U << port.info.lmc()) - 1);
  mad::Address to{.remote_lid = Lid(be16toh(header.lid)),
                  .local_lid = Lid(port.info.lid().value | path_bits),
                  .remote_qp = be32toh(header.qpn),
                  .p_key = port.p_key_at(header.pkey_index),
                  .sl = header.sl};
  if (!header.grh_present) return to;
  if (!port.guid_at(header.gid_index)) return std::nullopt;
  to.global = {.remote_gid = wire::read_field<Gid>(header.gid, 0, 128),
               .local_gid = {port.info.gid_prefix(), port.guid_at(header.gid_index)},
               .flow_label = be32toh(header.flow_label),
               .traffic_class = header.traffic_class,
               .hop_limit = header.hop_limit};
  return to;
}

ib_user_mad_hdr header_for(const mad::Address& from, const sim::DevicePort& port) {
  ib_user_mad_hdr header{};
  header.qpn = htobe32(from.remote_qp);
  header.lid = htobe16(from.remote_lid.value);
  header.sl = from.sl;
  header.path_bits =
      static_cast<std::uint8_t>(from.local_lid.value & ((1U << port.info.lmc()) - 1));
  const std::span<const PKey> p_keys = port.p_keys();
  header.pkey_index = static_cast<std::uint16_t>(
      (std::ranges::find(p_keys, from.p_key) - p_keys.begin()) % std::ssize(p_keys));
  if (from.global) {
    header.grh_present = 1;
    header.gid_index = port.index_of(from.global->local_gid).value_or(0);
    header.hop_limit = from.global->hop_limit;
    header.traffic_class = from.global->traffic_class;
    header.flow_label = htobe32(from.global->flow_label);
    wire::write_field(header.gid, 0, 128, from.global->remote_gid);
  }
  return header;
}

}  // namespace

class UmadFile::Agent final : public sim::MadLayer::Receiver {
 public:
  Agent(UmadFile& file, std::uint32_t number) : file_(file), number_(number) {}
  Agent(const Agent&) = delete;
  Agent& operator=(const Agent&) = delete;
  ~Agent() {
    if (id) file_.layer_.unregister_agent(id);
  }

  void on_packet(const mad::Address& from, wire::ByteSpan packet) override {
    if (file_.connection_.backlog() >= kMaxQueuedBytes) return;
    ib_user_mad_hdr header = header_for(from, file_.layer_.endport());
    header.length = static_cast<std::uint32_t>(sizeof header + packet.size());
    pass_on(header, packet);
  }

  void on_timeout(const mad::Address& to, const wire::MadHeader& request) override {
    ib_user_mad_hdr header = header_for(to, file_.layer_.endport());
    header.status = ETIMEDOUT;
    pass_on(header, request.bytes);
  }

  mad::AgentId id;

 private:
  void pass_on(ib_user_mad_hdr header, wire::ByteSpan message) {
    header.id = number_;
    file_.connection_.send({.kind = FrameKind::message}, bytes_of(header),
                           {reinterpret_cast<const char*>(message.data()), message.size()});
  }

  UmadFile& file_;
  std::uint32_t number_;
};

std::unique_ptr<UmadFile> UmadFile::open(sim::MadLayer& layer, QueuePairs queue_pairs,
                                         Connection& connection, std::uint64_t number) {
  const int memory = memfd_create("weft-send-ring", MFD_CLOEXEC | MFD_ALLOW_SEALING);
  if (memory < 0) return nullptr;
  // Sealed, since a client that shrank it could crash the server.
  void* ring = ftruncate(memory, sizeof(SendRing)) == 0 &&
                       fcntl(memory, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW) == 0
                   ? mmap(nullptr, sizeof(SendRing), PROT_READ | PROT_WRITE, MAP_SHARED, memory, 0)
                   : MAP_FAILED;
  if (ring != MAP_FAILED) {
    connection.send_with(memory, {.subject = number}, bytes_of(layer.endport().number));
  }
  close(memory);
  if (ring == MAP_FAILED) return nullptr;
  return std::unique_ptr<UmadFile>(
      new UmadFile(layer, queue_pairs, connection, *static_cast<SendRing*>(ring)));
}

UmadFile::UmadFile(sim::MadLayer& layer, QueuePairs queue_pairs, Connection& connection,
                   SendRing& ring)
    : layer_(layer), queue_pairs_(queue_pairs), connection_(connection), ring_(ring) {}

UmadFile::~UmadFile() {
  ring_.mark_removed();
  munmap(&ring_, sizeof ring_);
}

// The library puts in the ring only what it knows that the kernel would accept.
void UmadFile::drain_ring() {
  ring_.drain([this](const SendRing::Item& item) { send(item.header, item.message()); });
}

int UmadFile::control(std::uint32_t code, std::string& argument) {
  if (argument.size() < sizeof(std::uint32_t)) return EINVAL;
  if (code == IB_USER_MAD_REGISTER_AGENT) {
    const auto request = struct_from<ib_user_mad_reg_req>(argument);
    mad::Registration registration = registration_from(request);
    registration.oui = wire::read_field<std::uint32_t>(request.oui, 0, 24);
    return request.rmpp_version > 1 ? EINVAL : register_agent(registration, request.qpn, argument);
  }
  if (code == IB_USER_MAD_REGISTER_AGENT2) {
    auto request = struct_from<ib_user_mad_reg_req2>(argument);
    if ((request.flags & ~IB_USER_MAD_REG_FLAGS_CAP) != 0) {
      request.flags = IB_USER_MAD_REG_FLAGS_CAP;
      argument = bytes_of(request);
      return EINVAL;
    }
    mad::Registration registration = registration_from(request);
    registration.oui = request.oui;
    if (request.flags & IB_USER_MAD_USER_RMPP) registration.port_rmpp = false;
    if (request.rmpp_version > 1 || request.oui > 0xFF'FFFF) return EINVAL;
    return register_agent(registration, request.qpn, argument);
  }
  if (code != IB_USER_MAD_UNREGISTER_AGENT) return ENOTTY;
  const auto number = struct_from<std::uint32_t>(argument);
  if (number >= kMaxAgents || !agents_[number]) return EINVAL;
  agents_[number].reset();
  return 0;
}

int UmadFile::write(std::string_view bytes) {
  if (bytes.size() < sizeof(ib_user_mad_hdr)) return EINVAL;
  return send(struct_from<ib_user_mad_hdr>(bytes), bytes.substr(sizeof(ib_user_mad_hdr)));
}

int UmadFile::send(const ib_user_mad_hdr& header, std::string_view message) {
  if (header.id >= kMaxAgents || !agents_[header.id]) return EINVAL;
  const std::optional<mad::Address> to = address_in(header, layer_.endport());
  if (!to) return EINVAL;
  const wire::ByteSpan bytes(reinterpret_cast<const std::uint8_t*>(message.data()), message.size());
  const sim::Patience patience{std::chrono::milliseconds(header.timeout_ms), header.retries};
  return layer_.send(agents_[header.id]->id, *to, bytes, patience) ? 0 : EINVAL;
}

int UmadFile::register_agent(const mad::Registration& registration, std::uint32_t qp,
                             std::string& argument) {
  const bool has_class = registration.mgmt_class != wire::MgmtClass{};
  const std::uint32_t wanted_qp = is_smp(registration.mgmt_class) ? mad::kSmpQp : mad::kGeneralQp;
  if (qp > mad::kGeneralQp || (has_class && qp != wanted_qp)) return EINVAL;
  if (!(qp == mad::kSmpQp ? queue_pairs_.for_smps : queue_pairs_.for_other_mads)) {
    return EPROTONOSUPPORT;
  }
  const auto number = static_cast<std::uint32_t>(
      std::find(agents_.begin(), agents_.end(), nullptr) - agents_.begin());
  if (number == kMaxAgents) return ENOMEM;

  auto agent = std::make_unique<Agent>(*this, number);
  const Result<mad::AgentId> id = layer_.register_agent(registration, *agent);
  if (!id) return EINVAL;
  agent->id = *id;
  agents_[number] = std::move(agent);
  argument.replace(0, sizeof number, bytes_of(number));
  return 0;
}

}  // namespace weft::serve
