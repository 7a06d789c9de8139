#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <vector>

#include "weft/base/lifetime.hpp"
#include "weft/mad/client.hpp"
#include "weft/sa/registry/registry.hpp"

namespace weft::sa {

/// Sends Reports to subscribers.
///
/// Events stand once in a bounded journal, which each subscriber reads at its own pace, one Report
/// at a time and in order. So memory does not grow with events times subscribers.
class Reporter {
 public:
  static constexpr std::size_t kMostEvents = 65536;
  static constexpr std::size_t kForwardedPerSecond = 200;

  Reporter(mad::Client& client, const Registry& registry, mad::Scheduler& scheduler);

  /// Raises traps 64 and 65 for the ports that have come or gone. Null ends all reporting.
  void forget(Guid subscriber) { unresponsive_.erase(subscriber); }
  void set_view(std::shared_ptr<const SubnetView> view);

  void set_key(Secret key) { key_ = key; }

  /// Trap 64 or 65, for a GUID of `port`.
  void announce_guid(wire::TrapNumber trap, const SubnetView& view, const Party& port, Guid guid);
  /// Trap 66 or 67.
  void announce_group(wire::TrapNumber trap, const Gid& mgid, PKey partition);
  /// A device's trap, which is untrusted.
  void forward(Lid sender, wire::Notice notice);

 private:
  struct Event {
    wire::Notice notice;
    Gid subject;
    Lid subject_lid;
    std::vector<PKey> audience;  // whoever can talk to one of these keys
  };

  struct Reader {
    std::uint64_t next = 0;  // of all events ever
    std::size_t awaited = 0;
    bool has_answered = false;  // about the present event
  };

  struct Report {
    Guid subscriber;
    mad::Address to;
    wire::Notice notice;
  };

  /// Reports that wait for their turn, and those that wait for an answer.
  struct Outbox {
    std::deque<Report> waiting;
    std::size_t in_flight = 0;
  };

  void announce_missing(const SubnetView& view, const SubnetView& other, wire::TrapNumber trap);
  wire::Notice own_notice(wire::TrapNumber trap, const Gid& gid) const;
  void record(Event event);
  void enlist_readers();
  void wake();
  void pump();
  void read_next(Guid subscriber);
  void send_waiting();
  void send_first_of(Outbox& outbox, const mad::Patience& patience);
  void end_report(Guid subscriber, bool was_answered);
  std::uint64_t end() const { return first_ + journal_.size(); }

  mad::Client& client_;
  const Registry& registry_;
  mad::Scheduler& scheduler_;
  std::shared_ptr<const SubnetView> view_;
  Secret key_;

  std::deque<Event> journal_;
  std::uint64_t first_ = 0;     // the number of the journal's first event
  std::uint64_t enlisted_ = 0;  // every subscriber has read, or is reading, the events before this
  std::map<Guid, Reader> readers_;
  std::deque<Guid> ready_;
  // Few Reports may be in flight, and subscribers that are gone must not take up all of them. So a
  // Report gets one short try, and then joins those to subscribers that have failed before.
  Outbox prompt_;
  Outbox doubtful_;
  std::set<Guid> unresponsive_;

  TimePoint second_began_;
  std::size_t forwarded_this_second_ = 0;
  std::optional<Lifetime> term_{std::in_place};  // replaced to disown Reports in flight
  mad::Timer timer_;
};

}  // namespace weft::sa
