#pragma once

#include <tsl/robin_map.h>
#include <tsl/robin_set.h>

#include <cstddef>
#include <cstdint>
#include <list>
#include <optional>

#include "weft/base/time.hpp"
#include "weft/mad/message.hpp"

namespace weft::sa {

/// Who has sent a request. Each has its own share of the SA.
struct Sender {
  Lid lid;     // the base LID of a physical port
  Guid guest;  // or else a virtual one

  std::uint64_t hash() const { return mix_bits(guest.value) + lid.value; }
  friend auto operator<=>(const Sender&, const Sender&) = default;
};

struct SenderHash {
  std::size_t operator()(const Sender& sender) const { return mix_bits(sender.hash()); }
};

/// A request that has been taken in and not yet answered.
struct Held {
  mad::Message message;
  Sender port;
  bool trusted = false;
  TimePoint arrived;
};

constexpr bool is_change(wire::Method method) {
  return method == wire::Method::set || method == wire::Method::remove;
}

/// The requests that wait for the administrator, in bounded memory. Ports take turns.
///
/// A port's changes go first, in the order sent. So do its queries while they are fresh; once they
/// back up, the newest goes first, since it is the one whose sender is surest to be still waiting.
class RequestQueue {
 public:
  // In MADs. A port's changes and its queries count apart.
  static constexpr std::size_t kPerPort = 4096;
  static constexpr std::size_t kOverall = 65536;
  /// What a port may hold however full the queue is, so that a quiet one always finds room.
  static constexpr std::size_t kReserved = 4;

  struct Counters {
    std::uint64_t duplicates = 0;
    std::uint64_t shed = 0;  // for lack of room or time
  };

  /// Drops the request if it repeats one that is not yet released.
  void push(Held&& request);

  /// The request stays known as a duplicate until it is released.
  std::optional<Held> pop(TimePoint now);
  void release(const Held& request) { known_.erase(identity_of(request)); }

  void clear();

  bool empty() const { return turns_.empty(); }
  std::size_t size() const { return size_; }
  const Counters& counters() const { return counters_; }

 private:
  struct Identity {
    std::uint64_t transaction = 0;
    std::uint64_t sender = 0;

    friend bool operator==(const Identity&, const Identity&) = default;
  };

  struct IdentityHash {
    std::size_t operator()(const Identity& id) const {
      return mix_bits(id.transaction + mix_bits(id.sender));
    }
  };

  struct Line {
    std::list<Held> requests;
    std::size_t size = 0;
  };

  struct Lane {
    Sender port;
    Line changes;
    Line queries;
  };

  static Identity identity_of(const Held& request);
  bool has_room(const Line& line, std::size_t size) const;
  Held take(Line& line, std::list<Held>::iterator place);
  void shed_oldest(Line& line);
  std::optional<Held> pop_from(Lane& lane, TimePoint now);

  std::list<Lane> turns_;  // of the ports that have requests waiting
  tsl::robin_map<Sender, Lane*, SenderHash> lanes_;
  tsl::robin_set<Identity, IdentityHash> known_;
  std::size_t size_ = 0;
  Counters counters_;
};

}  // namespace weft::sa
