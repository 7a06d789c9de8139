#pragma once

#include <chrono>
#include <cstddef>
#include <deque>
#include <memory>

#include "weft/fabric/fault_log.hpp"
#include "weft/sa/administrator.hpp"
#include "weft/sa/groups/mlids.hpp"
#include "weft/sa/groups/quotas.hpp"
#include "weft/sa/groups/refusals.hpp"

namespace weft::sa {

/// How long a new master keeps the trees that it found. Linux retries a join every 16 s at worst.
inline constexpr Duration kRejoinTime = std::chrono::seconds(30);

/// The SA's half of multicast: MCMemberRecord. sm::MulticastProgrammer is the other half.
class GroupService final : public MulticastSource, public fabric::GroupRegistry {
 public:
  GroupService(Administrator& administrator, mad::Scheduler& scheduler, Log& log,
               fabric::FaultLog& faults);

  void on_publish(const std::shared_ptr<const SubnetView>& view) override;
  void on_virtual_port(const VirtualHandle& before, const VirtualHandle& after) override;
  void on_withdraw() override;

  std::optional<wire::McMemberRecord> find_group(const Gid& mgid) const override;
  std::optional<wire::McMemberRecord> find_group(Lid mlid) const override;
  std::size_t blocks_in_use() const override;
  wire::MulticastForwardingTable forwarding_block(Guid node, std::size_t block,
                                                  std::size_t position) const override;

  void set_forwarder(fabric::MulticastForwarder* forwarder) override { forwarder_ = forwarder; }
  void inherit(const fabric::MulticastLegacy& legacy) override;
  fabric::MulticastGroups snapshot() override;

  /// This policy is about to be written to the ports, and will then be published.
  void expect(const policy::Policy& next) {
    if (view_ && &view_->policy().policy() != &next) refusals_.expect_new_policy();
  }

  const GroupBook& book() const { return book_; }

 private:
  using Group = GroupBook::Group;

  /// A request for a new MGID, kept so that its repeat does not make a second group.
  struct Assignment {
    Guid requester;
    std::uint64_t transaction_id = 0;
    Gid mgid;
    TimePoint when;
  };

  // Requests: service.cpp
  Answer answer(const Request& request);
  JoinResult<Party> find_member_port(const Request& request) const;
  JoinResult<wire::McMemberRecord> join(const Request& request, const Party& endport);
  JoinResult<Group*> create(const Request& request, const Party& endport);
  Gid assigned_before(const Request& request);
  Gid assign_mgid(std::uint8_t scope);
  Answer leave(const Request& request);

  // Following the subnet: upkeep.cpp
  void drop_lapsed_members(const SubnetView* old, bool policy_changed);
  void drop_members(const std::vector<std::pair<Gid, Guid>>& lapsed);
  void keep_standing_groups(bool is_new_master);
  void keep_standing(wire::McMemberRecord wanted, bool is_new_master);
  Group& open_group(const wire::McMemberRecord& record);
  void close_group(Group& group);
  void close_if_deserted(Group& group);
  void place_waiting_groups();
  void report_standing_groups();
  void changed();

  Administrator& administrator_;
  mad::Scheduler& scheduler_;
  fabric::FaultLog& faults_;
  fabric::MulticastForwarder* forwarder_ = nullptr;
  std::shared_ptr<const SubnetView> view_;
  GroupBook book_;
  MlidChooser mlids_{book_};
  GroupQuotas quotas_{book_};
  std::vector<wire::McMemberRecord> unplaced_;  // standing groups that wait for an MLID
  std::vector<Gid> outdated_;  // standing groups whose members still have former settings
  RefusalLog refusals_;
  std::deque<Assignment> assignments_;
  std::uint64_t last_assigned_ = 0;
  mad::Timer rejoin_timer_;
};

}  // namespace weft::sa
