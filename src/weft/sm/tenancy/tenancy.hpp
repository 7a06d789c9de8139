#pragma once

#include <tsl/robin_map.h>
#include <tsl/robin_set.h>

#include <memory>
#include <set>
#include <span>
#include <vector>

#include "weft/discover/snapshot.hpp"
#include "weft/sm/tenancy/record.hpp"

namespace weft::sm {

/// Decides which partitions a manager programs, so that only the operator widens access.
///
/// They are those of its files, with one exception. A manager's files may be older than the last
/// master's. So where a port that another manager set up is in other partitions than the files say,
/// the port stays as it is until the operator reloads. A host that is not running shows nothing, so
/// it gets no partition until then if the last master's digest puts its keys in doubt.
class Tenancy {
 public:
  Tenancy(std::shared_ptr<const policy::Policy> files, TenancyRecord remembered);

  /// The files, and what is kept against them.
  const std::shared_ptr<const policy::Policy>& policy() const { return policy_; }
  const TenancyRecord& record() const { return record_; }

  bool has_partition_file() const { return !files_->partitions.is_assumed; }
  /// Whether there are partitions that a stray manager could open.
  bool has_tenants() const { return !is_open_ || record_.has_seen_tenants; }
  /// Whether it would open a fabric that has had partitions.
  bool lacks_partition_file() const { return !has_partition_file() && record_.has_seen_tenants; }

  /// The operator says that these files are right.
  void reload(std::shared_ptr<const policy::Policy> files);
  /// The files were read again, and nobody has vouched for them.
  void reread(std::shared_ptr<const policy::Policy> files);

  using Decided = std::span<const std::pair<Guid, PKey>>;
  /// The operator has changed them at run time. That vouches for just the memberships that were
  /// `decided`: of those, what is found is not kept.
  void amend(std::shared_ptr<const policy::Policy> files, Decided decided);

  /// Whether a standby knows from the journal that the master programs just these files. It has
  /// nothing to compare then.
  void set_in_step(bool is_in_step);
  bool is_in_step() const { return is_in_step_; }
  /// Whether it programs anything but the files.
  bool has_doubts() const { return !record_.kept->empty() || doubted_digest_ || is_first_look_; }
  /// Whether every running port is known to have the policy.
  bool is_enforced() const { return enforced_.lock() == policy_; }

  /// Another manager has had the fabric.
  void follow_another();
  bool follows_another() const { return follows_another_; }
  /// What is kept may be out of date from now on: ports that are not found running again keep only
  /// what the files give them too.
  void lose_sight();

  /// Returns whether this is news.
  bool hear_master(const PartitionDigest& digest);
  /// What to tell standbys. A master that is in doubt passes on its predecessor's digest.
  /// One whose fabric is open says nothing, as it may be a stray.
  std::optional<PartitionDigest> digest();

  struct Role {
    bool is_master = false;
    bool follows_trusted_master = false;  // see Election
  };

  /// Takes in the keys of ports that have just been read for the first time. `own_lid` is the LID
  /// by which the fabric knows this manager.
  void inspect(const discover::Snapshot& snapshot, std::span<const PortRef> endports,
               std::vector<VirtualHandle> virtual_ports, Lid own_lid, Role role);

  /// Whether a host that comes up may have been given other keys, of which this manager never
  /// heard.
  bool may_have_missed_reload() const {
    return (has_inherited_ || is_first_look_) && vouch_ == Vouch::none && has_partition_file() &&
           !has_heard_master_;
  }
  /// These hosts get no more than their switch ports still hold for them.
  void narrow_to_former_keys(const discover::Snapshot& snapshot, std::span<const PortRef> hosts);
  /// What it has heard from a master may be out of date from now on.
  void lose_contact() { has_heard_master_ = false; }

  /// Call it before the policy is written to any port, and once every running port has it.
  void note_programming() { add_to_history(policy_); }
  void note_enforced(const std::shared_ptr<const policy::Policy>& policy);

  /// Nobody knows any more which keys a port that cannot be read may hold.
  void forget_history() { record_.history.clear(); }
  /// Another master may overrule what was decided in this one's term.
  void end_term() { decided_.clear(); }

  /// If anything is kept: a standby's warning, or a master's error.
  std::vector<Fault> faults(bool is_master) const;

 private:
  /// The operator's word for the files holds until another manager may have had the fabric.
  enum class Vouch { none, given, applied };

  void keep(KeptPorts kept);
  void agree_with_master();
  void take_files(std::shared_ptr<const policy::Policy> files);
  void keep_what_differs(const discover::Snapshot& snapshot, std::span<const PortRef> endports,
                         std::span<const VirtualHandle> virtual_ports, Role role);
  void compare_with_last_master();
  void withhold_from_doubted_hosts(const discover::Snapshot& snapshot);
  void note_inherited(const discover::Snapshot& snapshot, std::span<const PortRef> read,
                      bool is_complete);
  void add_to_history(const std::shared_ptr<const policy::Policy>& policy);
  void check_history(const discover::Snapshot& snapshot, std::span<const PortRef> endports);

  std::shared_ptr<const policy::Policy> files_;
  std::shared_ptr<const policy::Policy> policy_;

  std::optional<PartitionDigest> policy_digest_;  // worked out when it is first needed
  TenancyRecord record_;
  /// That of the files and the kept ports, if it differs from the last master's.
  std::optional<PartitionDigest> doubted_digest_;
  tsl::robin_set<Guid> found_running_;  // since the takeover, while there is doubt
  /// The ports that have been seen with just what these files give them, and where.
  tsl::robin_map<Guid, Place> has_agreed_;
  std::set<std::pair<Guid, PKey>> decided_;  // in this term; see amend()
  std::weak_ptr<const policy::Policy> enforced_;
  bool is_in_step_ = false;
  std::set<Guid> managers_;  // the ports that have been seen to run one
  std::vector<std::string> cuts_;
  std::string narrowed_host_;  // the last, by narrow_to_former_keys()
  bool is_open_ = true;
  bool has_heard_master_ = false;  // since this manager started, or was last cut off
  Vouch vouch_ = Vouch::none;
  bool has_inherited_ = false;  // ports from another manager, which no reload has overruled since
  // Until the next inspection.
  bool is_first_look_ = true;
  bool follows_another_ = false;
};

}  // namespace weft::sm
