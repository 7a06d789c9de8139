#include "weft/host/umad_port.hpp"

#include <endian.h>
#include <fcntl.h>
#include <infiniband/umad.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <map>

#include "weft/base/text.hpp"
#include "weft/host/umad_addresses.hpp"
#include "weft/host/umad_reader.hpp"
#include "weft/mad/port_loss.hpp"
#include "weft/wire/mad_class.hpp"
#include "weft/wire/rmpp.hpp"

namespace weft::host {
namespace {

/// A send fails at once for want of a P_Key or GID if the tables are no older than this.
constexpr Duration kFreshTables = std::chrono::seconds(1);

PortName smp_side_of(const LocalPort& port) { return port.smp_side.value_or(port.name()); }

/// The kernel has one queue for each descriptor, and drops what overflows it. So SMPs have their
/// own: behind a flood of SA requests, SMInfo would be late and switches would seem silent.
class OpenUmadPort final : public UmadPort, private UmadReader::Owner {
 public:
  /// ibsim's library gives the same descriptor twice.
  OpenUmadPort(EventLoop& loop, LocalPort local, int for_smps, int for_others)
      : loop_(loop),
        tables_(loop, std::move(local)),
        loss_(loop),
        for_smps_(for_smps),
        for_others_(for_others) {}
  OpenUmadPort(const OpenUmadPort&) = delete;
  OpenUmadPort& operator=(const OpenUmadPort&) = delete;

  ~OpenUmadPort() override {
    if (issm_ >= 0) close(issm_);
    readers_.clear();
    umad_close_port(for_smps_);
    if (for_others_ != for_smps_) umad_close_port(for_others_);
  }

  Result<mad::AgentId> register_agent(const mad::Registration& registration,
                                      Receiver& receiver) override;
  void unregister_agent(mad::AgentId agent) override;
  Result<void> send(mad::AgentId agent, const mad::Address& to, wire::ByteSpan packet,
                    Duration response_wait) override;
  Result<void> set_is_sm(bool is_sm) override;
  bool has_rmpp() const override { return true; }
  const LocalPort& local() const override { return tables_.port(); }
  mad::PortStatus last_status() const override { return local().status; }
  void when_lost(const LossHandler& handler) override { loss_.set_handler(handler); }

  mad::PortStatus status() const override {
    if (loss_.check()) return tables_.read_status();
    // What is in sysfs now is another device, even if it has the same name.
    mad::PortStatus status = last_status();
    status.state = wire::PortState::down;
    return status;
  }

 private:
  struct Agent {
    Receiver* receiver = nullptr;
    int descriptor = -1;
    int number = 0;  // on that descriptor
    bool port_rmpp = false;
    int rmpp_retries = 0;
  };

  mad::AgentId id_of(int descriptor, std::uint32_t number) const {
    return mad::AgentId(2 * number + (descriptor == for_smps_ ? 0 : 1));
  }
  Result<void> write(const Agent& sender, const ib_mad_addr_t& to, wire::ByteSpan packet,
                     Duration response_wait);
  void send_when_read(mad::AgentId agent, const mad::Address& to, wire::ByteSpan packet,
                      Duration response_wait);
  void deliver(mad::AgentId agent, const ib_mad_addr_t& from, wire::ByteSpan packet);
  void note_traffic();
  void on_read(int descriptor, const ib_user_mad_t& header, wire::ByteSpan packet) override;
  void on_removal() override { loss_.report(to_string(local()), agents_); }
  bool is_worth_waiting() const override;

  EventLoop& loop_;
  mutable PortTables tables_;
  mad::PortLoss loss_;
  int for_smps_;
  int for_others_;
  int issm_ = -1;
  std::map<mad::AgentId, Agent> agents_;
  UmadBuffer outgoing_;
  std::map<int, UmadReader> readers_;  // of the descriptors that have had an agent
};

Result<mad::AgentId> OpenUmadPort::register_agent(const mad::Registration& registration,
                                                  Receiver& receiver) {
  if (!loss_.check()) return fail(loss_.check());
  umad_reg_attr wanted{
      .mgmt_class = static_cast<std::uint8_t>(registration.mgmt_class),
      .mgmt_class_version = registration.class_version,
      .oui = registration.oui,
      .rmpp_version = registration.port_rmpp ? wire::kRmppVersion : std::uint8_t{}};
  for (std::size_t method = 0; method < registration.methods.size(); ++method) {
    if (registration.methods[method]) wanted.method_mask[method / 64] |= 1ULL << (method % 64);
  }
  const int descriptor = wire::is_smp(registration.mgmt_class) ? for_smps_ : for_others_;
  std::uint32_t number = 0;
  if (const int error = umad_register2(descriptor, &wanted, &number); error != 0) {
    if (error == EINVAL && registration.methods.any()) {
      return fail("cannot serve class {:#04x} on {}: another program does; stop it first",
                  wanted.mgmt_class, to_string(local()));
    }
    if (descriptor == for_smps_ && descriptor != for_others_ && local().is_sm_disabled) {
      return fail("{} carries no SMPs; choose another port", to_string(local()));
    }
    return fail("cannot use class {:#04x} on {}: {}", wanted.mgmt_class, to_string(local()),
                std::strerror(error));
  }
  UmadReader::Owner& owner = *this;
  readers_.try_emplace(descriptor, loop_, descriptor, owner);
  const mad::AgentId id = id_of(descriptor, number);
  agents_[id] = {&receiver, descriptor, static_cast<int>(number), registration.port_rmpp,
                 static_cast<int>(std::min<unsigned>(registration.rmpp_retries, INT32_MAX))};
  return id;
}

void OpenUmadPort::unregister_agent(mad::AgentId agent) {
  const auto entry = agents_.extract(agent);
  if (!entry) return;
  const Agent& gone = entry.mapped();
  // ibsim's library crashes on a packet for a class that nobody has registered, so responses that
  // are on their way get a moment to come in. They stay in the queue.
  if (readers_.at(gone.descriptor).awaited() > 0)
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  umad_unregister(gone.descriptor, gone.number);
}

Result<void> OpenUmadPort::send(mad::AgentId agent, const mad::Address& to, wire::ByteSpan packet,
                                Duration response_wait) {
  if (!loss_.check()) return loss_.check();
  if (to.remote_qp != mad::kSmpQp) note_traffic();
  const auto address =
      to_kernel(tables_, to, wire::is_response(wire::decode<wire::MadHeader>(packet)));
  // While the tables are in doubt, the index of its P_Key may now be another partition's.
  if (address && (to.remote_qp == mad::kSmpQp || !tables_.is_in_doubt()))
    return write(agents_.at(agent), *address, packet, response_wait);
  const bool may_wait = tables_.is_in_doubt() || tables_.age() > kFreshTables;
  tables_.note_miss();
  if (!may_wait || !tables_.is_in_doubt()) return fail(address);
  send_when_read(agent, to, packet, response_wait);
  return {};
}

void OpenUmadPort::send_when_read(mad::AgentId agent, const mad::Address& to, wire::ByteSpan packet,
                                  Duration response_wait) {
  tables_.when_read([=, this, kept = std::vector(packet.begin(), packet.end())] {
    const auto sender = agents_.find(agent);
    if (sender == agents_.end()) return;
    const auto header = wire::decode<wire::MadHeader>(kept);
    const auto address = to_kernel(tables_, to, wire::is_response(header));
    const Result<void> sent =
        address ? write(sender->second, *address, kept, response_wait) : fail(address);
    if (!sent && response_wait > Duration{})
      sender->second.receiver->on_unsent(header, sent.error());
  });
}

// A manager writes its own tables, and so sees each change. Others have to look now and then.
void OpenUmadPort::note_traffic() {
  if (issm_ < 0) tables_.refresh_if_old();
}

Result<void> OpenUmadPort::write(const Agent& sender, const ib_mad_addr_t& to,
                                 wire::ByteSpan packet, Duration response_wait) {
  outgoing_.reserve(packet.size());
  outgoing_.header() = {.addr = to};
  // GCC 12 makes a loop over single bytes of std::ranges::copy.
  std::copy(packet.begin(), packet.end(), outgoing_.packet());

  const auto wait_ms = std::min<std::int64_t>(
      std::chrono::ceil<std::chrono::milliseconds>(response_wait).count(), INT32_MAX);
  const bool segmented = sender.port_rmpp && wire::decode<wire::RmppHeader>(packet).active();
  const int status = umad_send(sender.descriptor, sender.number, &outgoing_.header(),
                               static_cast<int>(packet.size()), static_cast<int>(wait_ms),
                               segmented ? sender.rmpp_retries : 0);
  const int error = errno;
  outgoing_.release_if_large();
  if (status < 0)
    return fail("{} refused the packet: {}", to_string(local()), std::strerror(error));
  if (wait_ms > 0) readers_.at(sender.descriptor).expect_response();
  return {};
}

Result<void> OpenUmadPort::set_is_sm(bool is_sm) {
  if (!is_sm && issm_ >= 0) close(std::exchange(issm_, -1));
  if (!is_sm || issm_ >= 0) return {};
  if (!loss_.check()) return loss_.check();
  std::array<char, 256> path{};
  const PortName side = smp_side_of(local());
  if (local().is_sm_disabled ||
      umad_get_issm_path(side.device.c_str(), side.number, path.data(), path.size()) < 0) {
    return fail("{} cannot host a subnet manager; choose another port", to_string(local()));
  }
  issm_ = ::open(path.data(), O_RDWR | O_NONBLOCK | O_CLOEXEC);
  if (issm_ >= 0) return {};
  const int error = errno;
  if (error == EAGAIN) {
    return fail("another subnet manager runs on {}; stop it, or choose another port",
                to_string(local()));
  }
  return fail("cannot open {}: {}; {}", path.data(), std::strerror(error),
              error == ENOENT ? "this port cannot host a subnet manager" : "run as root");
}

void OpenUmadPort::on_read(int descriptor, const ib_user_mad_t& header, wire::ByteSpan packet) {
  const auto found = agents_.find(id_of(descriptor, header.agent_id));
  if (found == agents_.end()) return;
  const auto mad = wire::decode<wire::MadHeader>(packet);
  // Managers talk in the default partition. A standby does not see the master move that key.
  const bool is_between_managers = issm_ >= 0 && wire::has_oui(mad.mgmt_class());
  if (is_between_managers &&
      (header.status != 0 ||
       partition_of(from_kernel(tables_, header.addr).p_key) != kDefaultPartition))
    tables_.note_miss();
  if (header.status != 0) {
    // A standby asks the master's SA, and does not see what that master writes here.
    if (mad.mgmt_class() == wire::MgmtClass::sa && mad.method() != wire::Method::report) {
      tables_.refresh_if_old();
    }
    return found->second.receiver->on_no_response(mad);
  }
  if (wire::is_smp(mad.mgmt_class())) {
    if (wire::is_response(mad)) {
      tables_.note_smp_reply(Lid(be16toh(header.addr.lid)), wire::decode<wire::Smp>(packet));
    }
    return deliver(found->first, header.addr, packet);
  }
  note_traffic();
  if (is_news_to(tables_, header.addr)) tables_.note_miss();
  if (!tables_.is_in_doubt()) return deliver(found->first, header.addr, packet);
  tables_.when_read(
      [this, agent = found->first, from = header.addr,
       kept = std::vector(packet.begin(), packet.end())] { deliver(agent, from, kept); });
}

void OpenUmadPort::deliver(mad::AgentId agent, const ib_mad_addr_t& from, wire::ByteSpan packet) {
  const auto found = agents_.find(agent);
  if (found != agents_.end()) found->second.receiver->on_packet(from_kernel(tables_, from), packet);
}

// A manager's packets come in runs. But the wait is on one descriptor, so no other may be in use.
bool OpenUmadPort::is_worth_waiting() const {
  const auto is_awaiting = [](const auto& entry) { return entry.second.awaited() > 0; };
  return issm_ >= 0 && (readers_.size() == 1 || std::ranges::none_of(readers_, is_awaiting));
}

Result<int> open_descriptor(const LocalPort& local, const PortName& side) {
  errno = 0;
  const int descriptor = umad_open_port(side.device.c_str(), side.number);
  const int error = errno;
  if (descriptor < 0 && (error == EACCES || error == EPERM)) {
    return fail("no permission to open {}; run as root, or grant access to /dev/infiniband/umad*",
                to_string(local));
  }
  if (descriptor < 0) {
    return fail("cannot open {}: {}; run 'modprobe ib_umad', and check /dev/infiniband",
                to_string(local), std::strerror(error != 0 ? error : -descriptor));
  }
  if (umad_size() != kUmadHeaderSize) {
    umad_close_port(descriptor);
    return fail("cannot use {}: its driver lacks P_Key indices; use a newer kernel",
                to_string(local));
  }
  return descriptor;
}

}  // namespace

Result<std::unique_ptr<UmadPort>> UmadPort::open(EventLoop& loop, const PortChoice& choice) {
  auto local = choose_port(list_local_ports(), choice);
  if (!local) return fail(local);
  const Result<int> for_smps = open_descriptor(*local, smp_side_of(*local));
  if (!for_smps) return fail(for_smps);
  const Result<int> for_others = open_descriptor(*local, local->name());
  if (!for_others) {
    umad_close_port(*for_smps);
    return fail(for_others);
  }
  return std::make_unique<OpenUmadPort>(loop, std::move(*local), *for_smps, *for_others);
}

}  // namespace weft::host
