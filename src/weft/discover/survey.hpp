#pragma once

#include <tsl/robin_map.h>

#include <functional>
#include <set>
#include <utility>
#include <vector>

#include "weft/base/result.hpp"
#include "weft/discover/key_source.hpp"
#include "weft/discover/reach.hpp"
#include "weft/discover/snapshot.hpp"

namespace weft::discover {

/// What may have changed since the last discovery.
struct Scope {
  bool everything = false;
  /// Ports to read again. Port 0 stands for the whole node.
  std::set<Place> places;
  /// Ports whose P_Key tables are not as they were last read.
  std::set<Place> stale_keys;
  /// Endports that count as silent, whether or not they answer.
  std::set<Place> ignored;
  /// M_Keys that the far ends of troubled links have answered to.
  std::map<Place, Secret> found_keys;

  bool empty() const { return !everything && places.empty() && stale_keys.empty(); }
  void add(const Scope& other);
};

/// One discovery. It only reads.
///
/// It brings an inventory up to date: from nothing, that is the walk of the whole fabric. Given a
/// scope, it reads only that, the hops that lead there, and whatever they show to have changed.
/// The two ends of a cable are asked again if they disagree, which tells a cable that was moved
/// meanwhile from a duplicate GUID.
class Survey {
 public:
  /// See assemble_snapshot(), which is too slow for the thread that answers MADs.
  using Done = std::function<void(Result<Inventory>)>;

  /// The GUID that was last seen at the far end of a switch port, or zero.
  using Memory = std::function<Guid(const Place&)>;

  /// Limits, far above a subnet's 49,151 LIDs, on what a lying node can make us store.
  static constexpr std::size_t kMostNodes = 100'000;
  static constexpr std::size_t kMostPorts = 2'000'000;

  /// Starts at once, from `previous` or from nothing. `done` may destroy the survey.
  Survey(mad::SmpClient& client, std::unique_ptr<KeySource> keys, const Snapshot* previous,
         const Scope& scope, Done done, Memory memory = {});

  /// Whether it gave up early on a new link, which deserves another try soon.
  bool was_too_hasty() const { return was_too_hasty_; }

 private:
  using Path = wire::DirectedPath;

  /// What has happened to a port during this survey.
  struct Marks {
    bool checked = false;  // its PortInfo was asked for
    bool sighted = false;  // the far end is known first hand
    bool doubted = false;  // its cable is to be probed, whatever its state
    bool wanted = false;   // this endport is to be visited
    std::uint8_t probes = 0;
    std::uint8_t visits = 0;
    std::uint8_t fresh_starts = 0;  // of the count of probes
  };

  struct SilentLink {
    std::set<Secret> tried;
    std::size_t guesses = 0;
  };

  /// The answer of a node that has named a port which is recorded on another link.
  struct Claim {
    wire::NodeInfo info;
    Secret m_key;
    // Each happens once, however often the node changes its story.
    bool is_cross_checked = false;
    bool is_believed = false;
  };

  enum class Whereabouts : std::uint8_t { in_place, gone, out_of_sight };

  // Asking: survey.cpp
  mad::SmpTarget agent_of(PortRef ref, const Path& path) const;
  void find_local_port();
  void visit(PortRef endport, const Path& path);
  void read_node(PortRef endport, const Path& path);
  void read_switch(NodeIndex node, const Path& path);
  void check_port(PortRef ref, const Path& path, const mad::Task& on_read = {});
  bool may_hide_speeds(PortRef ref, const wire::PortInfo& info) const;
  void on_port_info(PortRef ref, const Path& path, const wire::PortInfo& info);
  void read_fdr10(PortRef ref, const Path& path);
  void on_agent_failed(PortRef ref, fabric::Trouble trouble);
  void doubt_cables_to(PortRef endport);
  void probe(PortRef near, const Path& path, bool steady, bool is_hasty);
  void ask_beyond(PortRef near, const Path& path, const Keys& keys, bool steady, bool is_hasty);
  void check_own_end(PortRef near, const Path& path);
  void on_probe_failed(PortRef near, fabric::Trouble trouble, bool steady);
  void on_sighting(PortRef near, const Path& path, const wire::NodeInfo& info, Secret m_key,
                   bool steady);
  bool may_claim(PortRef near, PortRef far);
  NodeIndex add_node(const wire::NodeInfo& info);

  // M_Keys: survey_keys.cpp
  Keys own_keys() const;
  Keys keys_beyond(PortRef near) const;
  void confirm_key(PortRef endport, const Path& path);
  /// Returns whether it has queued any.
  bool try_guesses();
  void leave_keys_to_try(PortRef near);

  // GUIDs that are recorded on other links: survey_claims.cpp
  bool holds_back(PortRef near, const wire::NodeInfo& info, Secret m_key);
  bool has_other_port_guid(PortRef near, const wire::NodeInfo& info) const;
  PortRef find_port(const wire::NodeInfo& info) const;
  bool is_claimed(PortRef near) const;
  void ask_again(PortRef near, Guid far, Secret m_key);
  Whereabouts look_for(Guid port, const tsl::robin_map<Guid, PortRef>& present) const;
  /// These return whether they have queued any SMP.
  bool cross_check_claims();
  bool believe_claims();

  // Deciding what is still to ask: survey_rounds.cpp
  void mark_scope(const Scope& scope);
  void next_round();
  void forget_unjoined_nodes(const std::vector<bool>& joined);
  void walk_again();
  bool pursue_node(NodeIndex node);
  bool pursue_visit(PortRef endport);
  bool pursue_doubt(PortRef near);
  bool is_unmatched(PortRef near) const;
  bool can_recheck(PortRef near);
  PortRef first_unchecked_hop(PortRef ref);
  bool check_way_to(PortRef ref);
  void blame_unmatched_cables(NodeIndex node);
  bool is_remembered(PortRef port, Guid far) const;
  bool shun_idle_twins();
  void start_over();
  void finish();

  /// Puts the node on the list that rounds go through.
  Marks& marks(PortRef ref);
  void set_far_end(PortRef near, PortRef far);
  std::optional<NodeIndex> find_node(Guid guid) const;

  Inventory inventory_;
  std::unique_ptr<KeySource> key_source_;
  std::map<Place, Secret> found_keys_;
  std::map<PortRef, PortRef> sighted_from_;  // ports that have yet to find their far end themselves
  std::map<PortRef, SilentLink> silent_links_;
  std::map<PortRef, Keys> guesses_;
  std::map<PortRef, Claim> claims_;
  std::set<std::pair<PortRef, Guid>> believed_;  // links on which that GUID is not held back
  bool everything_;
  std::set<Place> ignored_;
  bool was_too_hasty_ = false;

  Done done_;
  Memory memory_;

  Topology known_;                           // the previous snapshot's
  tsl::robin_map<Guid, NodeIndex> by_guid_;  // what has changed since; kNone if forgotten
  std::size_t port_count_ = 0;
  tsl::robin_map<NodeIndex, std::vector<Marks>> marks_;
  std::vector<NodeIndex> marked_;
  Inventory walked_;  // as it was when the paths were last found, if not all is read
  std::set<PortRef> checks_of_round_;
  std::set<Place> shunned_;  // ports that lead to the idle twin of a running switch
  bool has_work_in_round_ = false;
  Courier courier_;
};

}  // namespace weft::discover
