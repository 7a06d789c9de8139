#include "weft/host/umad_reader.hpp"

#include <cerrno>

#include "weft/wire/mad_class.hpp"

namespace weft::host {
namespace {

/// Packets read before other tasks get a turn.
constexpr std::size_t kReceiveBatch = 128;
/// With many responses on their way, a short sleep gathers a batch for one wake-up.
constexpr std::size_t kBusyRequests = 8;
constexpr std::size_t kMostGathered = 64;
constexpr Duration kGatherTimeEach = std::chrono::microseconds(3);
constexpr std::chrono::milliseconds kLongestWait{1};
constexpr Duration kPauseAfterError = std::chrono::milliseconds(100);

}  // namespace

UmadReader::UmadReader(EventLoop& loop, int descriptor, Owner& owner)
    : loop_(loop),
      descriptor_(descriptor),
      owner_(owner),
      next_look_(loop),
      watcher_(loop, descriptor, [this] { receive(); }) {
  watcher_.arm();
}

/// Returns the agent, or a negative errno.
int UmadReader::read_packet(int& length) {
  for (;;) {
    length = static_cast<int>(incoming_.capacity());
    const int agent = umad_recv(descriptor_, &incoming_.header(), &length, 0);
    if (agent != -ENOSPC || length <= static_cast<int>(incoming_.capacity())) return agent;
    incoming_.reserve(length);
  }
}

void UmadReader::wait_when_idle() {
  if (std::exchange(will_wait_, true)) return;
  loop_.when_idle(lifetime_.guard([this] {
    will_wait_ = false;
    if (!next_look_.running()) return;
    next_look_.stop();
    umad_poll(descriptor_, kLongestWait.count());
    receive();
  }));
}

/// Reads on the loop's own thread for as long as packets keep coming, and only then asks the
/// watcher, whose help costs two more wake-ups.
void UmadReader::receive() {
  std::size_t count = 0;
  int result = 0;
  for (int length = 0; count < kReceiveBatch && (result = read_packet(length)) >= 0; ++count) {
    const wire::ByteSpan packet(incoming_.packet(), length);
    const bool ends_request =
        incoming_.header().status != 0 || wire::is_response(wire::decode<wire::MadHeader>(packet));
    if (awaited_ > 0 && ends_request) --awaited_;
    owner_.on_read(descriptor_, incoming_.header(), packet);
  }
  incoming_.release_if_large();
  const auto again = [this] { receive(); };
  if (result >= 0) {
    next_look_.start({}, again);
  } else if (result == -EIO || result == -ENODEV) {
    owner_.on_removal();  // Linux never revives such a descriptor, even if the device comes back
  } else if (result != -EAGAIN && result != -EINTR) {
    next_look_.start(kPauseAfterError, again);
  } else if (count > 0 && awaited_ >= kBusyRequests) {
    next_look_.start(kGatherTimeEach * std::min(awaited_, kMostGathered), again);
  } else if (count > 0 && owner_.is_worth_waiting()) {
    // A loop that has other work may never be idle.
    next_look_.start(kLongestWait, again);
    wait_when_idle();
  } else {
    watcher_.arm();
  }
}

}  // namespace weft::host
