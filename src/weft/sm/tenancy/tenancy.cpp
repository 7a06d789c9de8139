#include "weft/sm/tenancy/tenancy.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "weft/base/text.hpp"
#include "weft/policy/key_table.hpp"
#include "weft/sm/tenancy/found_keys.hpp"
#include "weft/sm/tenancy/key_holders.hpp"
#include "weft/sm/tenancy/lagging_ports.hpp"

namespace weft::sm {
namespace {

using policy::Grant;
using policy::Membership;

constexpr const char* kStandbyRemedy =
    "Copy the newer files to the manager that lacks them, and run 'weft reload' there.";
constexpr const char* kMasterRemedy = "Bring its files up to date, then run 'weft reload'.";

std::shared_ptr<const std::vector<Grant>> grants_of(
    const std::shared_ptr<const policy::Policy>& policy) {
  return {policy, &policy->partitions.grants};
}

/// A partition that the files do not know gets the usual IPoIB group, as its hosts will join again.
policy::Policy with_kept_ports(policy::Policy policy, const KeptPorts& kept) {
  policy::Partitions& all = policy.partitions;
  for (const auto& [guid, port] : kept) {
    for (const Grant& grant : port.grants) {
      all.grants.push_back(grant);
      if (all.find(grant.partition) != nullptr) continue;
      all.partitions.insert(
          std::ranges::upper_bound(all.partitions, grant.partition, {}, &policy::Partition::key),
          {.key = grant.partition});
      all.groups.push_back(policy::broadcast_group(grant.partition));
    }
  }
  return policy;
}

/// "is in "blue" (0x0020) as a full member, and is not in "red" (0x0010)"
std::string describe_kept(const KeptPort& port, const policy::Partitions& partitions) {
  constexpr std::size_t kMostNamed = 4;
  std::vector<std::string> parts;
  for (const Grant& grant :
       std::span(port.grants).first(std::min(port.grants.size(), kMostNamed))) {
    const std::string name = partitions.name(grant.partition);
    parts.push_back(
        grant.membership == Membership::none
            ? "is not in " + name
            : fmt::format(
                  "is a {} member of {}{}",
                  grant.membership == Membership::full ? "full" : "limited", name,
                  grant.at_index_0 && grant.partition != kDefaultPartition ? " at index 0" : ""));
  }
  return fmt::format("{} {}", port.name, fmt::join(parts, " and "));
}

void keep_only_narrowing(std::vector<Grant>& grants, std::span<const PKey> given) {
  std::erase_if(grants, [&](const Grant& grant) {
    const Membership most = policy::membership_in(given, grant.partition);
    return most == Membership::none || grant.membership == Membership::full ||
           grant.membership == most;
  });
}

void drop_what_agrees(KeptPorts& kept, const policy::Partitions& files) {
  const policy::GrantIndex index(files.grants);
  for (auto& [guid, port] : kept) {
    if (port.is_withheld) continue;
    const policy::PortKeys given = index.keys_of(guid, port.kind);
    std::erase_if(port.grants, [&](const Grant& grant) {
      return grant.membership == policy::membership_in(given.all, grant.partition) &&
             (!grant.at_index_0 || grant.partition == partition_of(given.first));
    });
  }
}

Fault describe_doubt(bool is_master) {
  if (!is_master) return {"The master's partitions differ from this manager's.", kStandbyRemedy};
  return {.text =
              "This manager's partitions differ from those of the master before it, so a host that "
              "was not running at the takeover may get no partition.",
          .remedy = kMasterRemedy,
          .is_error = true};
}

}  // namespace

Tenancy::Tenancy(std::shared_ptr<const policy::Policy> files, TenancyRecord remembered)
    : files_(std::move(files)), record_(std::move(remembered)) {
  // Files that were edited while this manager was stopped are newer than what it has heard.
  if (record_.heard && record_.heard->of_files != digest_partitions(files_->partitions.grants))
    record_.heard.reset();
  lose_sight();
}

void Tenancy::keep(KeptPorts kept) {
  for (auto& [guid, port] : kept) {
    std::erase_if(port.grants, [&](const Grant& grant) {
      return decided_.contains({grant.guid, grant.partition});
    });
  }
  std::erase_if(kept, [](const auto& port) { return port.second.grants.empty(); });
  policy_ = kept.empty() ? files_
                         : std::make_shared<const policy::Policy>(with_kept_ports(*files_, kept));
  policy_digest_.reset();
  is_open_ = policy::GrantIndex(policy_->partitions.grants).is_open();
  if (!kept.empty() || !record_.kept->empty())
    record_.kept = std::make_shared<const KeptPorts>(std::move(kept));
  if (has_partition_file()) record_.has_seen_tenants = false;
}

void Tenancy::take_files(std::shared_ptr<const policy::Policy> files) {
  if (files->partitions.grants != files_->partitions.grants) {
    // An earlier run may have given ports these keys while a full disk lost the history.
    add_to_history(files_);
    if (!record_.has_looked && record_.history.empty()) record_.history = {grants_of(files_)};
    has_agreed_.clear();
    if (record_.heard)
      record_.heard = {record_.heard->of_master, digest_partitions(files->partitions.grants)};
  }
  files_ = std::move(files);
}

void Tenancy::reload(std::shared_ptr<const policy::Policy> files) {
  // The last master may have given out keys that neither the old files nor the new ones know of.
  const auto heard = std::exchange(record_.heard, {});
  if (heard && !heard->is_explained && heard->of_master != heard->of_files &&
      heard->of_master != digest_partitions(files->partitions.grants))
    forget_history();
  doubted_digest_.reset();
  take_files(std::move(files));
  cuts_.clear();
  narrowed_host_.clear();
  vouch_ = has_partition_file() ? Vouch::given : Vouch::none;
  keep(has_partition_file() ? KeptPorts() : *record_.kept);
}

void Tenancy::reread(std::shared_ptr<const policy::Policy> files) {
  take_files(std::move(files));
  lose_sight();
}

void Tenancy::amend(std::shared_ptr<const policy::Policy> files, Decided decided) {
  const std::optional<HeardDigest> before = record_.heard;
  take_files(std::move(files));
  if (is_in_step_) return agree_with_master();
  // The last master could not know of this change, so it casts no doubt where there was none.
  if (before) {
    record_.heard->of_master.follow(before->of_files, record_.heard->of_files);
    record_.heard->is_explained = before->is_explained;
  }
  if (has_inherited_ || is_first_look_) decided_.insert(decided.begin(), decided.end());
  KeptPorts kept = *record_.kept;
  if (!kept.empty()) drop_what_agrees(kept, files_->partitions);
  keep(std::move(kept));
  if (doubted_digest_) compare_with_last_master();
  if (record_.kept->empty() || doubted_digest_ ||
      !std::ranges::all_of(*record_.kept, [](const auto& port) { return port.second.is_withheld; }))
    return;
  // All that was found is accounted for, so nothing has to be withheld on its behalf.
  cuts_.clear();
  keep({});
}

void Tenancy::set_in_step(bool is_in_step) {
  if (!std::exchange(is_in_step_, is_in_step) && is_in_step) agree_with_master();
}

void Tenancy::agree_with_master() {
  keep({});
  const PartitionDigest digest = digest_partitions(files_->partitions.grants);
  record_.heard = {digest, digest, true};
  record_.has_kept_tenants_apart = !is_open_;
  doubted_digest_.reset();
  has_heard_master_ = true;
  add_to_history(files_);
}

void Tenancy::follow_another() {
  follows_another_ = true;
  vouch_ = Vouch::none;
  cuts_.clear();
  lose_sight();
}

bool Tenancy::hear_master(const PartitionDigest& digest) {
  has_heard_master_ = true;
  if (is_in_step_ || (record_.heard && record_.heard->of_master == digest)) return false;
  record_.heard = {digest, digest_partitions(files_->partitions.grants)};
  return true;
}

std::optional<PartitionDigest> Tenancy::digest() {
  if (record_.heard) return record_.heard->of_master;
  if (!policy_digest_ && !is_open_) policy_digest_ = digest_partitions(policy_->partitions.grants);
  return policy_digest_;
}

void Tenancy::lose_sight() {
  is_first_look_ = true;
  found_running_.clear();
  if (vouch_ == Vouch::applied) vouch_ = Vouch::none;
  follows_another_ = follows_another_ || !record_.kept->empty() || record_.heard;
  const policy::GrantIndex files(files_->partitions.grants);
  KeptPorts narrowing;
  for (auto [guid, port] : *record_.kept) {
    keep_only_narrowing(port.grants, files.keys_of(guid, port.kind).all);
    if (!port.grants.empty() && !port.is_withheld) narrowing.emplace(guid, std::move(port));
  }
  keep(std::move(narrowing));
}

void Tenancy::inspect(const discover::Snapshot& snapshot, std::span<const PortRef> endports,
                      std::vector<VirtualHandle> virtual_ports, Lid own_lid, Role role) {
  const Inventory& inventory = snapshot.inventory;
  if (!role.is_master) vouch_ = Vouch::none;
  const bool obeys_files = vouch_ != Vouch::none;
  std::vector<PortRef> known;
  const auto is_known = [&](PortRef endport) {
    return !deciding_keys(inventory, endport).empty() && inventory.carries_traffic(endport);
  };
  std::ranges::copy_if(is_first_look_ ? snapshot.topology.endports() : endports,
                       std::back_inserter(known), is_known);
  const bool has_read_all = std::ranges::all_of(endports, is_known);
  const auto is_anothers = [&](PortRef endport) {
    const Lid master = inventory.port(endport).info.master_sm_lid();
    return record_.has_looked && master && master != own_lid;
  };
  has_inherited_ = !obeys_files &&
                   (has_inherited_ || follows_another_ || std::ranges::any_of(known, is_anothers));
  if (is_first_look_ && !snapshot.faults.empty() && role.is_master) check_history(snapshot, known);
  if (!is_in_step_ && (has_inherited_ || !has_partition_file())) {
    if (is_first_look_) virtual_ports = list_running_virtual_ports(snapshot);
    if (!known.empty() || !virtual_ports.empty())
      keep_what_differs(snapshot, known, virtual_ports, role);
    if (is_first_look_) note_inherited(snapshot, known, has_read_all && snapshot.faults.empty());
  }
  if (obeys_files) record_.heard.reset();
  compare_with_last_master();
  if (role.is_master && doubted_digest_) withhold_from_doubted_hosts(snapshot);
  if (!has_read_all) return;
  if (role.is_master && !doubted_digest_) record_.heard.reset();
  if (!role.is_master && !known.empty() && record_.kept->empty() && has_partition_file())
    record_.has_kept_tenants_apart = !is_open_;
  record_.has_looked = true;
  is_first_look_ = false;
  vouch_ = obeys_files ? Vouch::applied : Vouch::none;
  follows_another_ = !role.is_master;
}

void Tenancy::keep_what_differs(const discover::Snapshot& snapshot,
                                std::span<const PortRef> endports,
                                std::span<const VirtualHandle> virtual_ports, Role role) {
  const Inventory& inventory = snapshot.inventory;
  // What a stray manager has opened is no policy to keep.
  const auto was_opened = [&](PortRef endport) {
    return !role.follows_trusted_master && record_.has_kept_tenants_apart &&
           policy::is_open_table(deciding_keys(inventory, endport));
  };
  for (const PortRef endport : snapshot.topology.endports()) {
    if (inventory.port(endport).info.has(wire::capability::kIsSm))
      managers_.insert(snapshot.topology.port(endport).guid);
  }
  const KeyComparison comparison(snapshot, files_->partitions, managers_);
  // A manager's port looks open too, if it is in no other partition.
  const bool has_stray_written = std::ranges::any_of(endports, [&](PortRef endport) {
    return endport.number != 0 && was_opened(endport) && !comparison.is_managers(endport);
  });
  const auto is_as_last_master_meant = [&](Guid port) {
    return record_.heard && record_.heard->of_master.agrees_on(port, record_.heard->of_files);
  };
  KeptPorts kept = *record_.kept;
  for (const PortRef endport : endports) {
    const Guid guid = snapshot.topology.port(endport).guid;
    std::vector<Grant> grants = comparison.differences(endport);
    // Full membership that neither policy gives is what a former manager has left of SELF.
    std::erase_if(grants, [&](const Grant& grant) {
      return grant.partition == kDefaultPartition && grant.membership == Membership::full &&
             is_as_last_master_meant(guid);
    });
    const bool is_open = !grants.empty() && has_stray_written && was_opened(endport);
    if (!is_open || endport != inventory.local) kept.erase(guid);
    if (is_open) continue;
    const Place place = fabric::place_of(snapshot.topology, deciding_port(inventory, endport));
    if (grants.empty()) {
      has_agreed_[guid] = place;
      continue;
    }
    // Two devices may share a GUID, so an earlier agreement holds only for the same switch port.
    if (has_agreed_.contains(guid) && has_agreed_.at(guid) != place) has_agreed_.erase(guid);

    record_.has_seen_tenants = !has_partition_file();
    kept[guid] = {kind_of(snapshot.topology, endport), std::move(grants),
                  snapshot.topology.name(endport)};
  }
  for (const VirtualHandle& port : virtual_ports) {
    const VirtualAdapter* adapter = find_adapter(*snapshot.virtual_adapters, port->host);
    const PortRef host = adapter != nullptr ? find_host(snapshot.topology, *adapter) : PortRef();
    if (!host) continue;
    kept.erase(port->guid);
    std::vector<Grant> grants = comparison.differences(host, *port);
    if (grants.empty()) {
      has_agreed_[port->guid] = adapter->place;
      continue;
    }
    record_.has_seen_tenants = !has_partition_file();
    kept[port->guid] = {policy::PortKind::virtual_port, std::move(grants),
                        "the " + name_of(*port, snapshot.topology.name(host))};
  }
  std::vector<Guid> may_lag;
  for (const auto& [guid, port] : kept) {
    if (!has_agreed_.contains(guid) || is_as_last_master_meant(guid)) may_lag.push_back(guid);
  }
  if (role.is_master && has_partition_file()) {
    std::ranges::copy(keep_tenants_apart(snapshot, files_->partitions, may_lag, endports, kept),
                      std::back_inserter(cuts_));
  }
  if (!kept.empty() || !record_.kept->empty()) keep(std::move(kept));
}

// Running ports that are kept as they were found usually explain the whole difference.
void Tenancy::compare_with_last_master() {
  doubted_digest_.reset();
  if (!record_.heard || record_.heard->is_explained) return;
  std::vector<Grant> grants = files_->partitions.grants;
  for (const auto& [guid, port] : *record_.kept) {
    if (!port.is_withheld) grants.insert(grants.end(), port.grants.begin(), port.grants.end());
  }
  const PartitionDigest own = digest_partitions(grants);
  record_.heard->is_explained = own == record_.heard->of_master;
  if (!record_.heard->is_explained) doubted_digest_ = own;
}

// A limited member of the default partition reaches the SA, and no other such member.
void Tenancy::withhold_from_doubted_hosts(const discover::Snapshot& snapshot) {
  const policy::GrantIndex given(policy_->partitions.grants);
  KeptPorts kept = *record_.kept;
  bool has_changed = false;
  const auto withhold = [&](Guid guid, policy::PortKind kind, bool is_running, const auto& name) {
    if (is_running) found_running_.insert(guid);
    if (found_running_.contains(guid) || doubted_digest_->agrees_on(guid, record_.heard->of_master))
      return;
    // The SA runs at the local port, which has to stay a full member.
    const bool is_local = guid == snapshot.topology.port(snapshot.inventory.local).guid;
    for (const PKey key : given.keys_of(guid, kind).all) {
      const PKey partition = partition_of(key);
      if (partition == kDefaultPartition ? key == kDefaultPartition || is_local
                                         : decided_.contains({guid, partition}))
        continue;
      KeptPort& port = kept[guid];
      port = {kind, std::move(port.grants), name(), true};
      std::erase_if(port.grants, [&](const Grant& grant) { return grant.partition == partition; });
      port.grants.push_back(
          {partition, policy::Ports::one,
           partition == kDefaultPartition ? Membership::limited : Membership::none, false, guid});
      has_changed = true;
    }
  };
  for (const PortRef endport : snapshot.topology.endports()) {
    if (endport.number == 0) continue;
    withhold(snapshot.topology.port(endport).guid, kind_of(snapshot.topology, endport),
             snapshot.inventory.carries_traffic(endport),
             [&] { return snapshot.topology.name(endport); });
  }
  for (const auto& adapter : *snapshot.virtual_adapters) {
    for (const VirtualHandle& port : adapter->ports) {
      if (port->has_its_guid())
        withhold(port->guid, policy::PortKind::virtual_port, port->carries_traffic(),
                 [&] { return fmt::format("the virtual port {}", port->guid); });
    }
  }
  if (has_changed) keep(std::move(kept));
}

// The switch port may instead have missed a reload while the host was off, so only what both it and
// the files give is safe.
void Tenancy::narrow_to_former_keys(const discover::Snapshot& snapshot,
                                    std::span<const PortRef> hosts) {
  if (hosts.empty() || !has_inherited_) return;
  const KeyComparison comparison(snapshot, policy_->partitions, managers_);
  const policy::GrantIndex given(policy_->partitions.grants);
  KeptPorts kept = *record_.kept;
  for (const PortRef host : hosts) {
    const std::vector<PKey>& former = deciding_keys(snapshot.inventory, host);
    const Guid guid = snapshot.topology.port(host).guid;
    if (former.empty() || policy::is_open_table(former) || kept.contains(guid)) continue;
    const policy::PortKind kind = kind_of(snapshot.topology, host);
    std::vector<Grant> grants = comparison.differences(host);
    keep_only_narrowing(grants, given.keys_of(guid, kind).all);
    // An adapter that has not been reset knows better: its socket may have had another host since.
    const std::vector<PKey>& own = snapshot.inventory.port(host).p_keys;
    const auto is_still_held = [&](PKey key) { return policy::allows(own, key); };
    if (grants.empty() || (!policy::is_open_table(own) &&
                           std::ranges::all_of(given.keys_of(guid, kind).all, is_still_held)))
      continue;
    kept[guid] = {kind, std::move(grants), snapshot.topology.name(host)};
    narrowed_host_ = snapshot.topology.name(host);
  }
  if (kept.size() != record_.kept->size()) keep(std::move(kept));
}

// The history must cover every key that a port which could not be read may hold: those that were
// found in it earlier, and those of these files, which another master may have written since.
void Tenancy::note_inherited(const discover::Snapshot& snapshot, std::span<const PortRef> read,
                             bool is_complete) {
  const std::size_t kept_and_read = std::ranges::count_if(read, [&](PortRef endport) {
    return record_.kept->contains(snapshot.topology.port(endport).guid);
  });
  const std::size_t kept_and_virtual = std::ranges::count_if(
      list_running_virtual_ports(snapshot),
      [&](const VirtualHandle& port) { return record_.kept->contains(port->guid); });
  const bool misses_kept_port = kept_and_read + kept_and_virtual != record_.kept->size();
  if ((is_complete && !misses_kept_port) || (!record_.has_looked && record_.history.empty()))
    record_.history = {grants_of(policy_)};
  const auto may_lag = [&](const auto& port) { return !has_agreed_.contains(port.first); };
  if (misses_kept_port || std::ranges::any_of(*record_.kept, may_lag)) add_to_history(files_);
  add_to_history(policy_);
}

// A key that no known policy gives shows that one is missing, as after a restart with a full disk.
void Tenancy::check_history(const discover::Snapshot& snapshot, std::span<const PortRef> endports) {
  std::vector<policy::GrantIndex> known{policy::GrantIndex(policy_->partitions.grants)};
  for (const auto& grants : record_.history) known.emplace_back(*grants);
  const auto is_explained = [&](PortRef endport) {
    const policy::PortKind kind = kind_of(snapshot.topology, endport);
    // A switch port has the keys of virtual ports too.
    const bool is_shared =
        find_adapter(*snapshot.virtual_adapters, snapshot.topology.port(endport).guid) != nullptr;
    const std::vector<PKey>& keys = is_shared ? snapshot.inventory.port(endport).p_keys
                                              : deciding_keys(snapshot.inventory, endport);
    return std::ranges::all_of(keys, [&](PKey key) {
      return !key || std::ranges::any_of(known, [&](const policy::GrantIndex& index) {
        return policy::allows(index.keys_of(snapshot.topology.port(endport).guid, kind, true).all,
                              key);
      });
    });
  };
  if (!std::ranges::all_of(endports, is_explained)) record_.history.clear();
}

void Tenancy::add_to_history(const std::shared_ptr<const policy::Policy>& policy) {
  KeyHistory& history = record_.history;
  const std::vector<Grant>& grants = policy->partitions.grants;
  const auto is_same = [&](const auto& entry) {
    return entry.get() == &grants || *entry == grants;
  };
  if (history.empty() || std::ranges::any_of(history, is_same)) return;
  history.push_back(grants_of(policy));
  shorten(history);
}

void Tenancy::note_enforced(const std::shared_ptr<const policy::Policy>& policy) {
  record_.has_kept_tenants_apart = !is_open_;
  enforced_ = policy;
  KeyHistory& history = record_.history;
  const bool is_known =
      history.size() == 1 && (history.back().get() == &policy->partitions.grants ||
                              *history.back() == policy->partitions.grants);
  if (!is_known) history = {grants_of(policy)};
}

std::vector<Fault> Tenancy::faults(bool is_master) const {
  const KeptPorts& kept = *record_.kept;
  const auto was_found = [](const auto& port) { return !port.second.is_withheld; };
  const std::size_t count = std::ranges::count_if(kept, was_found);
  if (count == 0 && doubted_digest_) return {describe_doubt(is_master)};
  if (kept.empty()) return {};
  const std::string example =
      describe_kept((count == 0 ? kept.begin() : std::ranges::find_if(kept, was_found))->second,
                    files_->partitions) +
      (count > 1
           ? fmt::format(" ({} too)", count_of(count - 1, "more port differs", "more ports differ"))
           : "");
  if (!is_master) {
    return {{fmt::format("The P_Keys in the fabric break this manager's partitions: {}.", example),
             kStandbyRemedy}};
  }
  std::vector<Fault> faults{
      {.text = fmt::format(
           "This manager's partitions disagree with the fabric that it took over, and it keeps the "
           "P_Keys that it found: {}.",
           example),
       .remedy = kMasterRemedy,
       .is_error = true}};
  if (doubted_digest_) faults.push_back(describe_doubt(is_master));
  if (!narrowed_host_.empty()) {
    faults.push_back(
        {fmt::format("The switch port of {} still held other P_Keys than the files give it, so the "
                     "host may have changed its tenant unseen.",
                     narrowed_host_),
         "If only cables were moved, run 'weft reload'."});
  }
  if (cuts_.empty()) return faults;
  faults.push_back(
      {fmt::format(
           "Cutting off {}{}: the files do not give it that, and it would meet hosts there that it "
           "could not reach before.",
           cuts_.front(),
           cuts_.size() > 1 ? fmt::format(" ({} alike)", count_of(cuts_.size() - 1, "more port"))
                            : ""),
       "Check the files, then run 'weft reload'."});
  return faults;
}

}  // namespace weft::sm
