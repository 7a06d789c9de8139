#pragma once

#include <map>
#include <memory>

#include "weft/base/lifetime.hpp"
#include "weft/follow/seal.hpp"

namespace weft::follow {

/// The master's end. It keeps no log: a standby is sent what differs between the edition of the
/// journal that it has and the present one. So one that is slow or absent costs nothing more.
class Leader {
 public:
  /// Gets the standbys that were following, and have not stored the changes.
  using OnFollowed = std::function<void(const std::vector<Guid>& lacking)>;

  Leader(mad::Client& client, mad::Scheduler& scheduler, Party& party, Guid own_port,
         Censor censor);
  /// Those that wait are told that all standbys lack their changes.
  ~Leader();

  void serve(const mad::Message& request);

  /// The party's shelves or enforcement may have changed.
  void notice_changes();
  /// Drops the standbys that are gone, or are no longer accepted.
  void review();

  /// Calls `done` once every following standby has the shelves as they are now, has fallen silent,
  /// or has had `patience`.
  void when_followed(Duration patience, OnFollowed done);

  /// This one first, then the standbys that are in touch.
  std::vector<Fellow> fellows() const;

 private:
  struct Edition {
    std::uint64_t number = 0;
    state::Shelves shelves;
    TimePoint sent;
  };

  struct Session {
    Session(Seal given_seal, Root given_root, mad::Scheduler& scheduler)
        : seal(std::move(given_seal)), root(std::move(given_root)), heartbeat(scheduler) {}

    Seal seal;
    Root root;
    Poll poll;                            // the last
    std::uint64_t polls = 0;              // its count
    std::optional<mad::Message> waiting;  // for its answer
    TimePoint heard;
    mad::Timer heartbeat;

    Edition held;  // by the standby
    Edition sent;
    Enforcement told{};
    std::optional<TimePoint> behind_since;

    std::uint64_t pulls = 0;
    bool is_pulling = false;
  };
  /// Callbacks hold it weakly: its timer must not outlive the leader.
  using SessionPointer = std::shared_ptr<Session>;

  struct Waiter {
    std::uint64_t edition = 0;
    std::vector<Guid> standbys;
    TimePoint deadline;
    OnFollowed done;
  };

  bool is_from(const mad::Message& request, Guid port) const;
  void serve_hello(const mad::Message& request);
  void serve_poll(const mad::Message& request);
  void take_poll(Guid standby, const SessionPointer& session);
  void answer(const SessionPointer& session);
  void pull_news(const SessionPointer& session);
  bool is_in_touch(const Session& session) const;
  void release_waiters();

  mad::Client& client_;
  mad::Scheduler& scheduler_;
  Party& party_;
  Guid own_port_;
  Censor censor_;
  Edition present_;
  std::map<Guid, SessionPointer> sessions_;
  /// A Hello can be replayed, so its session replaces the one in use only with its first poll.
  std::map<Guid, SessionPointer> offered_;
  std::vector<Waiter> waiters_;
  mad::Timer waiter_timer_;
  Lifetime lifetime_;
};

}  // namespace weft::follow
