#pragma once

#include <tsl/robin_map.h>

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "weft/fabric/subnet.hpp"
#include "weft/fabric/virtual_directory.hpp"
#include "weft/policy/port_policy.hpp"

namespace weft::sa {

using policy::Party;

constexpr bool names_group(const Gid& gid) { return gid.prefix >> 56U == 0xFF; }

/// The port GUID behind each alias GUID.
using AliasOwners = tsl::robin_map<Guid, Guid>;

/// An endport with its LIDs, small enough for an index of all of them to stay in the cache.
struct Endport {
  NodeIndex node = fabric::kNone;
  PortNumber number = 0;
  std::uint8_t lmc = 0;
  Lid lid;

  PortRef ref() const { return {node, number}; }
};

/// A published subnet and its policy, with the endports indexed by what hosts call them.
/// The next view may number the nodes differently: remember GUIDs, not PortRefs.
class SubnetView {
 public:
  /// `aliases` and `virtual_ports` may go on changing on the scheduler's thread; all else is
  /// immutable.
  SubnetView(std::shared_ptr<const fabric::Subnet> subnet,
             std::shared_ptr<const policy::PortPolicy> policy, std::uint64_t prefix,
             std::shared_ptr<const AliasOwners> aliases = {}, const SubnetView* previous = nullptr,
             std::shared_ptr<const fabric::VirtualDirectory> virtual_ports =
                 std::make_shared<const fabric::VirtualDirectory>());

  /// Whether it has the endports of the previous view, in the same states.
  bool follows() const { return follows_; }

  const std::shared_ptr<const fabric::Subnet>& subnet() const { return subnet_; }
  const Topology& topology() const { return *subnet_->topology; }
  const ForwardingTables& tables() const { return *subnet_->tables; }
  const Inventory& inventory() const { return subnet_->inventory; }
  const policy::PortPolicy& policy() const { return *policy_; }
  const policy::Options& options() const { return policy_->policy().options; }
  std::uint64_t prefix() const { return prefix_; }

  /// The manager's own endport.
  PortRef local() const { return inventory().endport_of(inventory().local); }

  /// Those that have a LID, in order of LID.
  const std::vector<PortRef>& endports() const { return index_->endports; }
  std::uint8_t largest_lmc() const { return index_->largest_lmc; }

  // Each gives one of endports(), or none.
  /// By any LID of the port's LMC range.
  Endport locate(Lid lid) const {
    return lid.value < index_->by_lid.size() ? index_->by_lid[lid.value] : Endport{};
  }
  /// By the port's own GUID or an alias.
  Endport locate(Guid guid) const;
  /// The prefix must be the subnet's or the link-local one.
  Endport locate(const Gid& gid) const { return is_local(gid) ? locate(gid.guid) : Endport{}; }

  PortRef find(Lid lid) const { return locate(lid).ref(); }
  PortRef find(Guid guid) const { return locate(guid).ref(); }
  PortRef find(const Gid& gid) const { return locate(gid).ref(); }
  /// By the port's own GUID only.
  PortRef find_own(Guid guid) const {
    const auto found = index_->by_guid.find(guid);
    return found == index_->by_guid.end() ? PortRef{} : found->second.ref();
  }

  // The same, or a virtual port that is served.
  Party party(Lid lid) const;
  Party party(Guid guid) const;
  Party party(const Gid& gid) const { return is_local(gid) ? party(gid.guid) : Party(); }
  Party own_party(Guid guid) const;
  /// None unless it is served, and its host is in this view.
  Party party(const VirtualHandle& port) const;

  const fabric::VirtualDirectory& virtual_ports() const { return *virtual_ports_; }
  bool has_virtual_ports(PortRef endport) const;
  /// Whether an endport or one of its virtual ports is a member.
  bool has_member(PortRef endport, PKey partition) const;
  /// The groups that must exist. A virtual port may come up in any partition at any time.
  std::span<const policy::StandingGroup> standing_groups() const {
    const bool expects_virtual_ports =
        has_virtual_ports_ || options().virtualization == policy::Virtualization::manage;
    return expects_virtual_ports ? policy_->policy().partitions.groups : policy_->groups();
  }

  bool is_local(const Gid& gid) const {
    return gid.prefix == prefix_ || gid.prefix == kDefaultSubnetPrefix;
  }

  Lid lid_of(const Party& party) const {
    return party.guest && party.guest->served_lid ? party.guest->served_lid
                                                  : topology().port(party.port).lid;
  }
  Guid guid_of(const Party& party) const {
    return party.guest ? party.guest->guid : topology().port(party.port).guid;
  }
  Gid gid_of(const Party& party) const { return {prefix_, guid_of(party)}; }
  std::string name(const Party& party) const;

 private:
  std::shared_ptr<const fabric::Subnet> subnet_;
  std::shared_ptr<const policy::PortPolicy> policy_;
  std::uint64_t prefix_;
  std::shared_ptr<const AliasOwners> aliases_;
  std::shared_ptr<const fabric::VirtualDirectory> virtual_ports_;

  struct Index {
    explicit Index(const Topology& topology);

    std::vector<PortRef> endports;
    std::uint8_t largest_lmc = 0;
    std::vector<Endport> by_lid;
    tsl::robin_map<Guid, Endport> by_guid;
  };

  bool follows_;
  bool has_virtual_ports_ = false;
  std::shared_ptr<const Index> index_;
};

}  // namespace weft::sa
