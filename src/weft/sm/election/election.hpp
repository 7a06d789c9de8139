#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "weft/discover/courier.hpp"
#include "weft/discover/snapshot.hpp"
#include "weft/fabric/fault_log.hpp"
#include "weft/sm/election/fellows.hpp"
#include "weft/sm/election/partition_digest.hpp"
#include "weft/sm/settings.hpp"
#include "weft/sm/state/key_ring.hpp"
#include "weft/wire/sm_info.hpp"

namespace weft::sm {

using fabric::FaultLog;

/// On what terms the election accepts another manager.
enum class Acceptance : std::uint8_t { never, on_proof_of_policy, by_its_keys };

/// Another manager on the fabric.
struct PeerStatus {
  Guid port_guid;
  Place place;
  std::string name;
  wire::SmState state{};
  std::uint8_t priority = 0;
  bool is_trusted = false;  // to be handed the fabric

  // For following the journal.
  bool can_follow = false;
  Acceptance acceptance{};
  bool has_our_m_keys = false;
  Lid lid;
};

/// Decides, with the other managers and by SMInfo, which of them is master: the highest priority,
/// then the lowest GUID. A master is never displaced; it hands over.
///
/// Anyone can start a manager with the default SM_Key. So where there are partitions or an M_Key to
/// protect, that key is not enough to be handed the fabric: it takes a proof of the policy too.
class Election {
 public:
  class Listener {
   public:
    /// What is known of the fabric may be out of date: survey all of it, then call review().
    virtual void on_survey_needed() = 0;
    /// Whether that has been asked for since the last survey began.
    virtual bool is_survey_due() const = 0;
    /// Whether this manager has begun to write to the fabric since it became master.
    virtual bool has_begun_writing() const = 0;
    /// Another manager has been writing to the fabric, which is now ours alone.
    virtual void on_took_over() = 0;
    /// Whether the fabric has partitions that a stray manager could open.
    virtual bool has_tenants() const = 0;
    /// If not, it lacks the fabric's policy, and may only stand by for a master that gives it that.
    virtual bool may_take_office() const = 0;
    /// What a master tells its standbys, and what a standby hears.
    virtual std::optional<PartitionDigest> partition_digest() = 0;
    virtual void on_masters_digest(const PartitionDigest& digest) = 0;
    /// The data to send with a poll.
    virtual LongSmInfo poll_data() const = 0;
    /// For a master, again and again: no other manager would be locked out by its own M_Keys.
    virtual void on_keys_agreed() = 0;
    /// Stop writing at once.
    virtual void on_yielded() = 0;

   protected:
    ~Listener() = default;
  };

  Election(mad::SmpClient& client, mad::Scheduler& scheduler, const Settings& settings,
           const KeyRing& ring, Guid own_guid, Log& log, FaultLog& faults, Listener& listener);

  /// Without them this manager neither leads nor follows a journal.
  void set_fellows(const Fellows* fellows) { fellows_ = fellows; }

  wire::SmState state() const { return state_; }

  /// Whether this manager is master, and no other is about to hand over to it.
  bool may_write() const { return state_ == wire::SmState::master && !awaiting_rival_; }

  bool may_survey() const {
    return (state_ != wire::SmState::not_active || abstaining_) && !awaiting_rival_;
  }

  Guid own_guid() const { return own_guid_; }
  wire::SmInfo own_info() const;
  std::vector<PeerStatus> peers() const;

  /// Whether the last other master that this manager met was one that it would hand over to.
  bool follows_trusted_master() const { return follows_trusted_master_; }

  /// Takes the other managers from a fresh snapshot, asks the new ones, decides, and calls `done`.
  void review(const std::shared_ptr<const discover::Snapshot>& snapshot, TimePoint survey_began,
              mad::Task done);
  /// Does for a review, if this manager may write and the snapshot follows the last one. It also
  /// takes the M_Keys that a sweep has written.
  void update_paths(const discover::Snapshot& snapshot);
  /// Whether a node that was just read runs a manager that is no peer. That may be no change, if
  /// the reply to a Set has shown it before.
  bool shows_newcomer(const discover::Snapshot& snapshot) const;

  /// Whether the last review found signs of a manager that its snapshot does not show.
  bool suspects_unseen_manager() const;

  /// The M_Keys of the trusted managers that have others than this one, or had when last heard.
  std::vector<KeyFingerprint> other_schemes() const;
  /// Whether a request has an M_Key that this manager's port has, or is to get.
  bool has_m_key(const mad::SmpRequest& request) const;

  /// Answers a Get or Set of SMInfo.
  void serve(const mad::SmpRequest& request);

  /// Asks every peer for its SMInfo now. A standby that is asked asks the master in turn, and so
  /// hears of a new policy without delay.
  void poll_all();

  void become_master();
  /// For a manager that is cut off: it comes back as a candidate, not as a second master.
  void step_back();

  /// Refuses to be master until the next review.
  void abstain();

  /// Hands over to the best standby, and does not ask for the fabric back. It fails if there is
  /// none. `done` is called once the standby has answered, or has failed to.
  Result<void> step_down(mad::Task done);

  /// Whether it stands by for a master whose journal it may follow.
  bool has_master_to_follow() const;

  /// Leaves the election for good. A master first hands over to the best standby.
  void resign(mad::Task done);

 private:
  struct Peer {
    std::string name;
    wire::DirectedPath path;
    Place place;
    Secret m_key;
    std::optional<wire::SmInfo> info;
    KeyFingerprint scheme = 0;
    JournalSigns signs;
    Lid lid;
    bool is_out_of_reach = false;  // not even its port has answered the last poll
    TimePoint heard;               // or first seen
    TimePoint state_since;         // when `info` last changed state
    TimePoint refused_until;       // it turned down a handover
    bool polling = false;
    bool has_digest = false;
    bool has_ports = false;  // that name it as their master

    mad::SmpTarget target() const { return {path, m_key}; }
    bool is_weft() const { return scheme != 0; }
  };

  /// A trusted manager with other M_Keys. It is remembered while it restarts.
  struct Laggard {
    std::string name;
    Place place;
    KeyFingerprint scheme = 0;
    TimePoint heard;
  };

  struct OwnPort {
    Secret m_key;  // as last seen
    bool is_foreign = false;
  };

  struct Objection {
    std::string_view why;
    std::string_view remedy;
    bool yields_to_proof = false;
  };

  // Watching the others: peers.cpp
  void conclude_review(bool is_survey_in_doubt, const mad::Task& done);
  void check_claim(mad::Task done);
  void look_for_strangers(const discover::Snapshot& snapshot, TimePoint since);
  /// It is repeated once, if the peer seems to have another M_Key.
  void poll(Guid guid, discover::Courier& courier, bool is_repeat = false);
  void on_sm_info(Guid guid, const mad::Reply<LongSmInfo>& reply);
  const Peer* master_to_hear() const;
  void lose(Guid guid);
  void report_peers();
  wire::SmState state_of(const Peer& peer) const;
  bool has_our_key(const Peer& peer) const;
  /// Why it may not be handed the fabric, and the remedy. Nothing if it may.
  std::optional<Objection> objection_to(const Peer& peer) const;
  std::optional<Objection> objection_to_keys(const Peer& peer) const;
  bool can_follow(const Peer& peer) const { return fellows_ != nullptr && peer.signs.can_follow; }
  bool may_yet_prove_policy(const Peer& peer) const;
  bool is_trusted(const Peer& peer) const { return peer.info && !objection_to(peer); }
  bool outranks_us(const Peer& peer) const;
  Peer* best_peer(const std::function<bool(const Peer&)>& is_eligible);

  // M_Keys: peer_keys.cpp
  bool ignores_strangers() const;
  void note_own_key(const Inventory& inventory);
  Secret key_for(const fabric::PortRecord& port) const;
  /// Returns whether the peer is asked with another key than `tried` from now on.
  bool switch_key(Guid guid, Secret tried, const KeyScheme& scheme);
  void note_scheme(Guid guid, const Peer& peer);
  void forget_absent_laggards();
  void report_laggards(std::vector<Fault>& faults) const;

  // Deciding: election.cpp
  void decide(bool view_is_fresh);
  void decide_as_master();
  bool gives_way_to(const Peer& rival) const;
  std::uint8_t own_priority() const;
  void decide_as_candidate(bool view_is_fresh);
  bool is_worth_waiting_for(const Peer& candidate) const;
  /// If not, a cable on it may have been moved, and a handover could reach any other manager.
  bool is_path_fresh(const Peer& peer) const {
    return scheduler_.now() - peer.heard < mad::kQuickestReplug;
  }
  bool is_ready_for_handover(const Peer& peer) const;
  Peer* choose_heir();
  JournalSigns own_signs() const;

  void stand_by_for(const Peer& peer);
  void hand_over(Peer& peer, mad::Task done);
  void serve_get(const mad::SmpRequest& request);
  void answer_get(const mad::SmpRequest& request, Secret askers_key);
  wire::Status obey(wire::SmControl control, const wire::SmInfo& sender);
  void accept_handover(Guid from);
  void acknowledge(Guid former_master);
  void poll_masters_in_return();

  mad::SmpClient& client_;
  mad::Scheduler& scheduler_;
  const Settings& settings_;
  const KeyRing& ring_;
  Guid own_guid_;
  Log& log_;
  FaultLog& faults_;
  Listener& listener_;
  const Fellows* fellows_ = nullptr;

  wire::SmState state_ = wire::SmState::discovering;
  bool awaiting_rival_ = false;
  bool abstaining_ = false;
  bool resigned_ = false;
  bool has_stepped_down_ = false;
  /// When this manager was last seen to be neither master nor standby, or to change between them.
  std::pair<wire::SmState, TimePoint> last_change_;
  bool has_ports_ = false;
  bool has_surveyed_again_ = false;  // as a candidate, because its first survey was in doubt
  bool follows_trusted_master_ = false;
  wire::SmInfo last_handover_;  // that was accepted
  std::string leader_;
  std::optional<TimePoint> no_master_since_;
  std::map<Guid, Peer> peers_;
  /// The ways back to those who have asked this manager for its SMInfo, and when last.
  std::map<std::vector<PortNumber>, TimePoint> askers_;
  /// The SM_Keys of those that have just been asked in return; zero until they answer.
  std::map<std::vector<PortNumber>, std::pair<Secret, TimePoint>> askers_keys_;
  unsigned surveys_for_strangers_ = 0;
  std::optional<TimePoint> waits_for_twin_until_;  // once in each candidacy
  OwnPort own_port_;
  std::map<Guid, Laggard> laggards_;
  mad::Timer laggard_timer_;
  mad::Timer poll_timer_;
  discover::Courier polls_;
  std::optional<discover::Courier> introductions_;
};

}  // namespace weft::sm
