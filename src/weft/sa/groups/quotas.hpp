#pragma once

#include <cstddef>
#include <map>

#include "weft/sa/groups/book.hpp"
#include "weft/sa/groups/rules.hpp"

namespace weft::sa {

/// How many groups one port may be in.
inline constexpr std::size_t kMostGroupsPerPort = 4096;

/// Keeps one port or one tenant from using up the MLIDs or the store.
///
/// A group is charged to the port that created it, and to that port's tenant (see
/// PortPolicy::tenant_of), in whichever partition the group is. Once the tenant has left the group,
/// the charge passes to a tenant that is still in it. Standing groups are free.
class GroupQuotas {
 public:
  explicit GroupQuotas(const GroupBook& book) : book_(book) {}

  JoinResult<> check_membership(const Party& port, const SubnetView& view) const;
  /// `group` has the MLID that it would get, out of `capacity`.
  JoinResult<> check_creation(const Party& creator, const wire::McMemberRecord& group,
                              std::size_t capacity, const SubnetView& view) const;

  void charge(const GroupBook::Group& group, const Party& creator, const SubnetView& view);
  void note_leave(const GroupBook::Group& group, const SubnetView& view);
  void release(const GroupBook::Group& group);

  /// For a new view. `afresh` if the tenants or the groups may have changed unseen.
  void follow(const SubnetView& view, bool afresh);
  /// Virtual ports count as hosts of their tenants. Either may be null.
  void count_virtual_port(const VirtualHandle& before, const VirtualHandle& after);
  void forget_virtual_ports() { guests_.clear(); }

 private:
  struct Payer {
    Guid port;  // zero unless it created the group
    policy::Tenant tenant{};
  };

  struct Account {
    std::map<Lid, std::size_t> mlids;  // with the number of groups on each
    std::size_t solicited_node_groups = 0;
  };

  struct Guests {
    std::size_t count = 0;
    std::size_t addresses = 0;
  };

  void enter(const wire::McMemberRecord& group, const Payer& payer);
  bool has_room_for(policy::Tenant tenant, std::size_t capacity,
                    const std::map<policy::Tenant, std::size_t>& sizes) const;

  const GroupBook& book_;
  std::map<Gid, Payer> payers_;
  std::map<Guid, Account> ports_;
  std::map<policy::Tenant, Account> tenants_;
  std::map<Lid, std::size_t> charged_mlids_;
  std::map<policy::Tenant, std::size_t> solicited_node_allowance_;  // by tenant
  std::map<policy::Tenant, Guests> guests_;
};

}  // namespace weft::sa
