#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <utility>
#include <variant>

#include "weft/mad/failure.hpp"
#include "weft/mad/port.hpp"
#include "weft/mad/scheduler.hpp"
#include "weft/wire/smp.hpp"

namespace weft::mad {

class SmpDispatcher;

/// No cable can be moved, and train again, within this time.
inline constexpr Duration kQuickestReplug = std::chrono::seconds(1);

struct SmpTarget {
  SmpTarget(const wire::DirectedPath& path, Secret key = {}, std::uint64_t device_key = 0)
      : route(path), m_key(key), device(device_key) {}
  SmpTarget(Lid lid, Secret key = {}, std::uint64_t device_key = 0)
      : route(lid), m_key(key), device(device_key) {}

  std::variant<wire::DirectedPath, Lid> route;
  Secret m_key;
  /// Requests with one key, such as the node GUID, share a queue, a window and a fate.
  /// Zero derives the key from the route.
  std::uint64_t device;
  /// Gives up after one retry.
  bool is_hasty = false;
  /// A directed route leads wherever the cables do. With the port GUID that it should lead to, the
  /// node is asked who it is after any silence long enough for a cable to be moved.
  Guid port;
  /// It is also asked first, unless it has just answered.
  bool is_in_doubt = false;
  /// How long the device may work on this request, if that is longer than SmpOptions::timeout.
  Duration timeout{};
};

struct SmpOptions {
  std::size_t window = 64;        // requests in flight overall, at most
  std::size_t device_window = 2;  // and to one device
  Duration timeout = std::chrono::milliseconds(200);
  unsigned retries = 8;
  /// For a Set that makes a switch change many ports at once.
  Duration long_timeout = std::chrono::seconds(1);
  /// Requests that begin in a second, at most. Zero is no limit.
  unsigned most_per_second = 0;

  friend bool operator==(const SmpOptions&, const SmpOptions&) = default;
};

struct SmpCounters {
  std::uint64_t gets = 0;  // sent, retries apart
  std::uint64_t sets = 0;
  std::uint64_t retries = 0;
  std::uint64_t timeouts = 0;  // requests that ended with Failure::Kind::timeout
};

/// A Trap, or a Get or Set of SMInfo, routed by LID or directed. All of it is untrusted.
struct SmpRequest {
  Address from;
  wire::Smp smp;

  template <class Attribute>
  Attribute attribute() const {
    return wire::decode<Attribute>(smp.data());
  }
};

/// Sends any number of SMPs, which have no flow control, at a pace that the fabric can bear.
///
/// Requests beyond the windows wait inside. Devices take turns, and each device's requests are
/// first sent in the order given; a retry may come after a later request. When a device stops
/// answering, the rest of its queue times out at once. One that answers Busy is asked again after a
/// pause, and times out if it stays Busy for as long as all retries would take.
///
/// Each callback runs once, and never from within get() or set(). It may do anything, destroying
/// the client included. Destroying the client discards the pending callbacks WITHOUT running them;
/// call cancel_all() first if they must run.
///
/// A Set whose reply was lost is sent again, and the device may refuse the repeat of a state change
/// that it has already made.
class SmpClient {
 public:
  using Handler = std::function<void(const SmpRequest&)>;
  using RawCallback = std::function<void(const Reply<wire::ByteSpan>&)>;

  /// With a handler the client is the port's subnet manager, of which there is one at most.
  /// Requests reach it once Port::set_is_sm() is on; turn that off before destroying the client.
  static Result<std::unique_ptr<SmpClient>> open(Port& port, Scheduler& scheduler,
                                                 const SmpOptions& options = {},
                                                 Handler handler = {});
  SmpClient(const SmpClient&) = delete;
  SmpClient& operator=(const SmpClient&) = delete;
  ~SmpClient();

  /// `callback` takes a `const Reply<Attribute>&`.
  template <class Attribute, class Callback>
  void get(const SmpTarget& target, std::uint32_t modifier, Callback callback) {
    submit(target, wire::Method::get, Attribute::kId, modifier, {},
           decoding<Attribute>(std::move(callback)));
  }

  /// The reply holds the attribute as the device now has it.
  template <class Attribute, class Callback>
  void set(const SmpTarget& target, std::uint32_t modifier, const Attribute& value,
           Callback callback) {
    submit(target, wire::Method::set, Attribute::kId, modifier, value.bytes,
           decoding<Attribute>(std::move(callback)));
  }

  /// The untyped form of get() and set(). The reply's 64 bytes are valid during the callback.
  void submit(const SmpTarget& target, wire::Method method, wire::AttributeId attribute,
              std::uint32_t modifier, wire::ByteSpan data, RawCallback callback);

  /// Completes every pending request as cancelled, before returning.
  void cancel_all();
  /// The same for the Sets that would change a device, which are all but those of SMInfo.
  void cancel_writes();
  /// The directed routes of the requests that were sent before `time`, and have had no answer.
  std::vector<wire::DirectedPath> paths_silent_since(TimePoint time) const;
  /// For a cable that is known to be down: the pending requests whose directed routes begin with
  /// `path` end as timeouts, though not from within this call.
  void give_up_beyond(const wire::DirectedPath& path);

  // A failure to send an answer is treated as a loss on the wire: the peer asks again.
  template <class Attribute>
  void respond(const SmpRequest& request, const Attribute& value,
               wire::Status status = wire::Status::ok) {
    answer(request, value.bytes, status, request.smp.m_key());
  }
  void refuse(const SmpRequest& request, wire::Status status) {
    answer(request, {}, status, request.smp.m_key());
  }
  /// Sends TrapRepress, for which the sender of the trap checks its M_Key.
  void repress(const SmpRequest& trap, Secret m_key = {}) {
    answer(trap, trap.smp.data(), wire::Status::ok, m_key);
  }

  /// Queued and in flight. A request no longer counts when its callback runs.
  std::size_t pending() const;
  /// The overall window: it starts at 4, and finds what the fabric carries.
  std::size_t window() const;
  bool is_window_full() const;
  SmpCounters counters() const;
  Scheduler& scheduler() const;

 private:
  explicit SmpClient(std::shared_ptr<SmpDispatcher> dispatcher);

  void answer(const SmpRequest& request, wire::ByteSpan data, wire::Status status, Secret m_key);

  template <class Attribute, class Callback>
  static RawCallback decoding(Callback callback) {
    return [callback = std::move(callback)](const Reply<wire::ByteSpan>& raw) mutable {
      const auto reply = raw ? Reply<Attribute>(wire::decode<Attribute>(*raw))
                             : Reply<Attribute>(tl::unexpect, raw.error());
      callback(reply);
    };
  }

  std::shared_ptr<SmpDispatcher> dispatcher_;
};

}  // namespace weft::mad
