#include "weft/host/umad_port.hpp"

#include <fcntl.h>
#include <infiniband/umad.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <map>
#include <optional>
#include <vector>

#include "weft/base/text.hpp"
#include "weft/host/umad_addresses.hpp"
#include "weft/host/umad_watcher.hpp"
#include "weft/wire/mad_class.hpp"
#include "weft/wire/rmpp.hpp"

namespace weft::host {
namespace {

constexpr std::size_t kUmadHeaderSize = sizeof(ib_user_mad_t);
/// Packets read before other tasks get a turn.
constexpr std::size_t kReceiveBatch = 128;
/// With many responses on their way, a short sleep gathers a batch for one wake-up.
constexpr std::size_t kBusyRequests = 8;
constexpr std::size_t kMostGathered = 64;
constexpr Duration kGatherTimeEach = std::chrono::microseconds(3);
constexpr Duration kPauseAfterError = std::chrono::milliseconds(100);
constexpr std::size_t kKeptBufferSize = 1U << 20U;

/// One umad header and the packet behind it.
class UmadBuffer {
 public:
  ib_user_mad_t& header() { return *reinterpret_cast<ib_user_mad_t*>(bytes_.data()); }
  std::uint8_t* packet() { return bytes_.data() + kUmadHeaderSize; }
  std::size_t capacity() const { return bytes_.size() - kUmadHeaderSize; }

  void reserve(std::size_t size) { bytes_.resize(std::max(bytes_.size(), kUmadHeaderSize + size)); }
  void release_if_large() {
    if (bytes_.size() > kKeptBufferSize) *this = {};
  }

 private:
  std::vector<std::uint8_t> bytes_ = std::vector<std::uint8_t>(kUmadHeaderSize + wire::kMadSize);
};

class OpenUmadPort final : public UmadPort {
 public:
  OpenUmadPort(EventLoop& loop, LocalPort local, int descriptor)
      : loop_(loop), addresses_(loop, std::move(local)), descriptor_(descriptor), next_look_(loop) {
    watcher_.emplace(loop, descriptor, [this] { receive(); });
    watcher_->arm();
  }
  OpenUmadPort(const OpenUmadPort&) = delete;
  OpenUmadPort& operator=(const OpenUmadPort&) = delete;

  ~OpenUmadPort() override {
    if (issm_ >= 0) close(issm_);
    watcher_.reset();
    umad_close_port(descriptor_);
  }

  Result<mad::AgentId> register_agent(const mad::Registration& registration,
                                      Receiver& receiver) override;
  void unregister_agent(mad::AgentId agent) override;
  Result<void> send(mad::AgentId agent, const mad::Address& to, wire::ByteSpan packet,
                    Duration response_wait) override;
  Result<void> set_is_sm(bool is_sm) override;
  bool has_rmpp() const override { return true; }
  const LocalPort& local() const override { return addresses_.port(); }

  mad::PortStatus status() const override {
    const bool present = addresses_.refresh();
    mad::PortStatus status = local().status;
    if (!present) status.state = wire::PortState::down;
    return status;
  }

 private:
  struct Agent {
    Receiver* receiver = nullptr;
    bool port_rmpp = false;
    int rmpp_retries = 0;
  };

  void receive();
  int read_packet(int& length);
  void dispatch(std::uint32_t agent, std::size_t length);

  EventLoop& loop_;
  std::shared_ptr<bool> alive_ = std::make_shared<bool>();
  mutable UmadAddresses addresses_;
  int descriptor_;
  int issm_ = -1;
  std::map<std::uint32_t, Agent> agents_;
  std::size_t awaited_ = 0;  // an estimate, for pacing only
  UmadBuffer outgoing_;
  UmadBuffer incoming_;
  mad::Timer next_look_;
  std::optional<UmadWatcher> watcher_;
};

Result<mad::AgentId> OpenUmadPort::register_agent(const mad::Registration& registration,
                                                  Receiver& receiver) {
  umad_reg_attr wanted{
      .mgmt_class = static_cast<std::uint8_t>(registration.mgmt_class),
      .mgmt_class_version = registration.class_version,
      .oui = registration.oui,
      .rmpp_version = registration.port_rmpp ? wire::kRmppVersion : std::uint8_t{}};
  for (std::size_t method = 0; method < registration.methods.size(); ++method) {
    if (registration.methods[method]) wanted.method_mask[method / 64] |= 1ULL << (method % 64);
  }
  std::uint32_t id = 0;
  if (const int error = umad_register2(descriptor_, &wanted, &id); error != 0) {
    if (error == EINVAL && registration.methods.any()) {
      return fail("cannot serve class {:#04x} on {}: another program does; stop it first",
                  wanted.mgmt_class, to_string(local()));
    }
    return fail("cannot use class {:#04x} on {}: {}", wanted.mgmt_class, to_string(local()),
                std::strerror(error));
  }
  agents_[id] = {&receiver, registration.port_rmpp,
                 static_cast<int>(std::min<unsigned>(registration.rmpp_retries, INT32_MAX))};
  return mad::AgentId(id);
}

void OpenUmadPort::unregister_agent(mad::AgentId agent) {
  agents_.erase(agent.value);
  // ibsim's library crashes on a packet for a class that nobody has registered, so responses that
  // are on their way get a moment to come in. They stay in the queue.
  if (awaited_ > 0) std::this_thread::sleep_for(std::chrono::milliseconds(10));
  umad_unregister(descriptor_, static_cast<int>(agent.value));
}

Result<void> OpenUmadPort::send(mad::AgentId agent, const mad::Address& to, wire::ByteSpan packet,
                                Duration response_wait) {
  const auto address = addresses_.to_kernel(to);
  if (!address) return fail(address);
  outgoing_.reserve(packet.size());
  outgoing_.header() = {.addr = *address};
  // GCC 12 makes a loop over single bytes of std::ranges::copy.
  std::copy(packet.begin(), packet.end(), outgoing_.packet());

  const auto wait_ms = std::min<std::int64_t>(
      std::chrono::ceil<std::chrono::milliseconds>(response_wait).count(), INT32_MAX);
  const Agent& sender = agents_.at(agent.value);
  const bool segmented = sender.port_rmpp && wire::decode<wire::RmppHeader>(packet).active();
  const int status = umad_send(descriptor_, static_cast<int>(agent.value), &outgoing_.header(),
                               static_cast<int>(packet.size()), static_cast<int>(wait_ms),
                               segmented ? sender.rmpp_retries : 0);
  const int error = errno;
  outgoing_.release_if_large();
  if (status < 0)
    return fail("{} refused the packet: {}", to_string(local()), std::strerror(error));
  if (wait_ms > 0) ++awaited_;
  return {};
}

Result<void> OpenUmadPort::set_is_sm(bool is_sm) {
  if (!is_sm && issm_ >= 0) close(std::exchange(issm_, -1));
  if (!is_sm || issm_ >= 0) return {};
  std::array<char, 256> path{};
  if (local().is_sm_disabled || umad_get_issm_path(local().device.c_str(), local().status.number,
                                                   path.data(), path.size()) < 0) {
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

/// Returns the agent, or a negative errno.
int OpenUmadPort::read_packet(int& length) {
  for (;;) {
    length = static_cast<int>(incoming_.capacity());
    const int agent = umad_recv(descriptor_, &incoming_.header(), &length, 0);
    if (agent != -ENOSPC || length <= static_cast<int>(incoming_.capacity())) return agent;
    incoming_.reserve(length);
  }
}

/// Reads on the loop's own thread for as long as packets keep coming, and only then asks the
/// watcher, whose help costs two more wake-ups.
void OpenUmadPort::receive() {
  std::size_t count = 0;
  int result = 0;
  for (int length = 0; count < kReceiveBatch && (result = read_packet(length)) >= 0; ++count) {
    dispatch(result, length);
  }
  incoming_.release_if_large();
  const auto again = [this] { receive(); };
  if (result >= 0) {
    next_look_.start({}, again);
  } else if (result != -EAGAIN && result != -EINTR) {
    next_look_.start(kPauseAfterError, again);  // the device has gone, and status() says so
  } else if (count > 0 && awaited_ >= kBusyRequests) {
    next_look_.start(kGatherTimeEach * std::min(awaited_, kMostGathered), again);
  } else if (count > 0 && issm_ >= 0) {
    // A manager's packets come in runs, so the next is worth a moment's wait on this thread.
    loop_.when_idle([this, alive = std::weak_ptr(alive_)] {
      if (alive.expired()) return;
      umad_poll(descriptor_, 1);
      receive();
    });
  } else {
    watcher_->arm();
  }
}

void OpenUmadPort::dispatch(std::uint32_t agent, std::size_t length) {
  const wire::ByteSpan packet(incoming_.packet(), length);
  const auto header = wire::decode<wire::MadHeader>(packet);
  const bool unanswered = incoming_.header().status != 0;
  if (awaited_ > 0 && (unanswered || wire::is_response(header))) --awaited_;
  const auto found = agents_.find(agent);
  if (found == agents_.end()) return;
  if (unanswered) {
    found->second.receiver->on_no_response(header);
  } else {
    found->second.receiver->on_packet(addresses_.from_kernel(incoming_.header().addr), packet);
  }
}

}  // namespace

Result<std::unique_ptr<UmadPort>> UmadPort::open(EventLoop& loop, const PortChoice& choice) {
  auto local = choose_port(list_local_ports(), choice);
  if (!local) return fail(local);
  errno = 0;
  const int descriptor = umad_open_port(local->device.c_str(), local->status.number);
  const int error = errno;
  if (descriptor < 0 && (error == EACCES || error == EPERM)) {
    return fail("no permission to open {}; run as root, or grant access to /dev/infiniband/umad*",
                to_string(*local));
  }
  if (descriptor < 0) {
    return fail("cannot open {}: {}; run 'modprobe ib_umad', and check /dev/infiniband",
                to_string(*local), std::strerror(error != 0 ? error : -descriptor));
  }
  if (umad_size() != kUmadHeaderSize) {
    umad_close_port(descriptor);
    return fail("cannot use {}: its driver lacks P_Key indices; use a newer kernel",
                to_string(*local));
  }
  return std::make_unique<OpenUmadPort>(loop, std::move(*local), descriptor);
}

}  // namespace weft::host
