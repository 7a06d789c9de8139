#include "weft/sa/groups/quotas.hpp"

#include <algorithm>

#include "weft/sa/groups/names.hpp"

namespace weft::sa {
namespace {

// The groups that one port has created may hold one MLID in this many.
constexpr std::size_t kMlidShareDivisor = 4;
// Among several tenants, at least one MLID in this many is kept for those who have few.
constexpr std::size_t kMlidReserveDivisor = 8;

// An interface has a solicited-node group for each IPv6 address. Beyond those of its own
// interfaces, a port has room for those of containers and virtual functions.
constexpr std::size_t kAddressesPerPartition = 4;
constexpr std::size_t kFurtherAddressesPerPort = 256;
constexpr std::size_t kAverageFurtherAddresses = 64;

std::size_t own_addresses(const Party& port, const SubnetView& view) {
  return kAddressesPerPartition * view.policy().p_keys(port).size();
}

tl::unexpected<JoinRefusal> over_quota(std::string_view deed, std::string_view amount) {
  return tl::unexpected(JoinRefusal{
      wire::sa_status::kNoResources,
      fmt::format(
          "{} {}, the most that it may. Look for a program there that never leaves its groups.",
          deed, amount)});
}

template <class Key, class Value>
const Value& value_or_empty(const std::map<Key, Value>& values, const Key& key) {
  static const Value kEmpty{};
  const auto found = values.find(key);
  return found == values.end() ? kEmpty : found->second;
}

void count_down(std::map<Lid, std::size_t>& counts, Lid mlid) {
  if (--counts[mlid] == 0) counts.erase(mlid);
}

/// `preferred` if it has a member in the group, or else that of any member. Zero if there is none.
policy::Tenant tenant_in(const GroupBook::Group& group, policy::Tenant preferred,
                         const SubnetView& view) {
  policy::Tenant tenant{};
  for (const auto& [guid, member] : group.members()) {
    const Party port = view.party(guid);
    if (!port || !member.is_full()) continue;
    tenant = view.policy().tenant_of(port);
    if (tenant == preferred) break;
  }
  return tenant;
}

}  // namespace

JoinResult<> GroupQuotas::check_membership(const Party& port, const SubnetView& view) const {
  const std::size_t most = view.options().quota(&policy::Options::most_groups, kMostGroupsPerPort);
  const auto& of_adapter = value_or_empty(book_.ports(), view.guid_of(port.port));
  if (of_adapter.size() < most) return {};
  const std::size_t groups = std::ranges::count_if(
      of_adapter, [&](const GroupBook::Membership& each) { return view.party(each.guid) == port; });
  if (groups < most) return {};
  return over_quota("it is in", count_of(groups, "group"));
}

JoinResult<> GroupQuotas::check_creation(const Party& creator, const wire::McMemberRecord& group,
                                         std::size_t capacity, const SubnetView& view) const {
  const policy::Tenant tenant = view.policy().tenant_of(creator);
  const Account& own = value_or_empty(ports_, view.guid_of(creator));
  const Account& shared = value_or_empty(tenants_, tenant);
  const auto tenant_has = [&] {
    return fmt::format("its tenant, the hosts in {}, has", view.policy().name_tenant_of(creator));
  };
  if (solicited_node_family(group.mgid()) &&
      own.solicited_node_groups >= own_addresses(creator, view)) {
    if (own.solicited_node_groups >= own_addresses(creator, view) + kFurtherAddressesPerPort) {
      return over_quota("it has created",
                        count_of(own.solicited_node_groups, "solicited-node group"));
    }
    if (shared.solicited_node_groups >=
        std::max(value_or_empty(solicited_node_allowance_, tenant), kFurtherAddressesPerPort) +
            value_or_empty(guests_, tenant).addresses) {
      return over_quota(tenant_has(), "as many solicited-node groups as its ports need");
    }
  }
  if (book_.find(group.mlid()) != nullptr) return {};
  if (own.mlids.size() * kMlidShareDivisor >= capacity) {
    return over_quota("it has created", count_of(own.mlids.size(), "group"));
  }
  std::map<policy::Tenant, std::size_t> sizes = view.policy().tenant_sizes();
  for (const auto& [each, guests] : guests_) sizes[each] += guests.count;
  if (has_room_for(tenant, capacity, sizes)) return {};
  return over_quota(tenant_has(), count_of(shared.mlids.size(), "multicast LID"));
}

// Half of the MLIDs that standing groups leave are divided among the tenants, and kept for them. A
// large tenant's share goes by its hosts, so that another gains nothing by splitting into many.
bool GroupQuotas::has_room_for(policy::Tenant tenant, std::size_t capacity,
                               const std::map<policy::Tenant, std::size_t>& sizes) const {
  if (sizes.size() <= 1) return true;
  const std::size_t free = capacity - std::min(capacity, book_.mlids_in_use());
  const std::size_t pool = free + charged_mlids_.size();
  std::size_t hosts = 0;
  for (const auto& [each, size] : sizes) hosts += size;
  const auto share_of = [&](policy::Tenant each) {
    return std::max(pool / 2 / sizes.size(), pool / 2 * value_or_empty(sizes, each) / hosts);
  };
  const auto used_by = [&](policy::Tenant each) {
    return value_or_empty(tenants_, each).mlids.size();
  };
  if (used_by(tenant) < std::max<std::size_t>(share_of(tenant), 1)) return true;
  std::size_t kept = 0;
  for (const auto& [other, size] : sizes) {
    if (other != tenant) kept += share_of(other) - std::min(share_of(other), used_by(other));
  }
  return free > std::max(kept, pool / kMlidReserveDivisor);
}

void GroupQuotas::enter(const wire::McMemberRecord& group, const Payer& payer) {
  payers_[group.mgid()] = payer;
  ++charged_mlids_[group.mlid()];
  for (Account* account : {&ports_[payer.port], &tenants_[payer.tenant]}) {
    ++account->mlids[group.mlid()];
    if (solicited_node_family(group.mgid())) ++account->solicited_node_groups;
  }
}

void GroupQuotas::charge(const GroupBook::Group& group, const Party& creator,
                         const SubnetView& view) {
  enter(group.record(), {view.guid_of(creator), view.policy().tenant_of(creator)});
}

void GroupQuotas::release(const GroupBook::Group& group) {
  const wire::McMemberRecord& record = group.record();
  const auto payer = payers_.extract(record.mgid());
  if (!payer) return;
  count_down(charged_mlids_, record.mlid());
  const auto refund = [&](auto& accounts, auto key) {
    Account& account = accounts[key];
    count_down(account.mlids, record.mlid());
    if (solicited_node_family(record.mgid())) --account.solicited_node_groups;
    if (account.mlids.empty()) accounts.erase(key);
  };
  refund(ports_, payer.mapped().port);
  refund(tenants_, payer.mapped().tenant);
}

void GroupQuotas::note_leave(const GroupBook::Group& group, const SubnetView& view) {
  const auto payer = payers_.find(group.record().mgid());
  if (payer == payers_.end()) return;
  const policy::Tenant tenant = tenant_in(group, payer->second.tenant, view);
  if (tenant == payer->second.tenant) return;
  release(group);
  enter(group.record(), {.tenant = tenant});
}

void GroupQuotas::count_virtual_port(const VirtualHandle& before, const VirtualHandle& after) {
  for (const auto& [port, change] : {std::pair(after.get(), 1), std::pair(before.get(), -1)}) {
    if (port == nullptr) continue;
    const policy::Tenant tenant = policy::tenant_with(port->keys);
    Guests& guests = guests_[tenant];
    guests.count += change;
    guests.addresses +=
        change * (kAddressesPerPartition * port->keys.size() + kAverageFurtherAddresses);
    if (guests.count == 0) guests_.erase(tenant);
  }
}

void GroupQuotas::follow(const SubnetView& view, bool afresh) {
  solicited_node_allowance_.clear();
  for (const PortRef port : view.endports()) {
    solicited_node_allowance_.try_emplace(view.policy().tenant_of(port), kFurtherAddressesPerPort)
        .first->second += own_addresses(port, view) + kAverageFurtherAddresses;
  }
  if (!afresh) return;
  const std::map<Gid, Payer> former = std::exchange(payers_, {});
  ports_.clear();
  tenants_.clear();
  charged_mlids_.clear();
  for (const auto& [mgid, group] : book_.groups()) {
    if (group.is_standing) continue;
    const Payer& payer = value_or_empty(former, mgid);
    const policy::Tenant tenant = tenant_in(group, payer.tenant, view);
    enter(group.record(), {tenant == payer.tenant ? payer.port : Guid(), tenant});
  }
}

}  // namespace weft::sa
