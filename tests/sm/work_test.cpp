// A change costs what it changes. These tests count the work, on a small fabric and a larger one.

#include "sm/fixture.hpp"

namespace weft::test {
namespace {

struct Work {
  std::size_t nodes_planned = 0;
  std::size_t nodes_copied = 0;
  std::size_t blocks_changed = 0;
  std::uint64_t smps = 0;
};

class WorkCounter final : public sm::Observer {
 public:
  void on_publish(const std::shared_ptr<const fabric::Subnet>& subnet,
                  const std::shared_ptr<const sm::Plan>& plan) override {
    const auto before = std::exchange(last_, subnet);
    if (!before) return;
    work.nodes_planned += plan->changed.nodes.size();
    work.nodes_copied += subnet->inventory.nodes.edited_since(before->inventory.nodes).size() +
                         subnet->topology->edited_since(*before->topology).size();
    for (fabric::SwitchIndex index = 0; index < subnet->tables->switch_count(); ++index)
      work.blocks_changed +=
          subnet->tables->row(index).blocks_unlike(before->tables->row(index)).size();
  }
  void on_sweep(const sm::SweepReport& report) override {
    work.smps += report.smps.gets + report.smps.sets;
  }

  Work work;

 private:
  std::shared_ptr<const fabric::Subnet> last_;
};

Work count_work(int pods, const std::function<void(ManagedFabric&)>& change) {
  WorkCounter counter;
  ManagedFabric tree(fmt::format("fat-tree:radix=12,pods={}", pods));
  tree.host.observer = &counter;
  EXPECT_EQ(tree.settle(), Outcome::up);
  counter.work = {};
  change(tree);
  tree.clock.run_for(1s);
  EXPECT_TRUE(is_up(tree.network, tree.host.place));
  return counter.work;
}

fabric::PortRef some_uplink(const ManagedFabric& tree) {
  return {fabric::find_node(tree.topology, "leaf8").value(), 10};
}

TEST(Work, OfALostOrDrainedTrunkFollowsTheBlocksThatChange) {
  for (const bool drains : {false, true}) {
    for (const int pods : {3, 12}) {
      const Work work = count_work(pods, [&](ManagedFabric& tree) {
        drains ? tree.host.drain(fabric::place_of(tree.topology, some_uplink(tree)), true)
               : tree.network.unlink(some_uplink(tree));
      });
      EXPECT_GT(work.blocks_changed, 0U);
      EXPECT_LE(work.nodes_planned, 30U);
      EXPECT_LE(work.nodes_copied, 30U);
      EXPECT_LE(work.smps, 2 * work.blocks_changed + 80);
    }
  }
}

// Some are the only way from a switch to the first of the order.
TEST(Work, OfAnyLostTrunkFollowsThePreviousPlan) {
  const fabric::Topology topology = ManagedFabric("fat-tree:radix=4,pods=4").topology;
  for (const fabric::NodeIndex node : topology.switches()) {
    for (const fabric::PortRef end : topology.sockets(node)) {
      if (!topology.is_trunk(end) || topology.port(end).peer < end) continue;
      ManagedFabric tree("fat-tree:radix=4,pods=4");
      std::size_t lost_ends = 0;
      tree.host.settings.on_followed = [&](const sm::PlanInput&, const sm::Plan& plan) {
        lost_ends += plan.lost_trunks->size();
      };
      ASSERT_EQ(tree.settle(), Outcome::up);
      tree.network.unlink(end);
      tree.clock.run_for(1s);
      EXPECT_EQ(lost_ends, 2U) << topology.name(end);
      EXPECT_TRUE(is_up(tree.network, tree.host.place));
    }
  }
}

TEST(Work, OfAReloadFollowsThePortsThatChange) {
  const Work work = count_work(12, [](ManagedFabric& tree) {
    auto policy = std::make_shared<policy::Policy>(*tree.host.policy);
    const fabric::PortRef port{fabric::find_node(tree.topology, "node100 mlx5_0").value(), 1};
    policy->partitions.partitions.insert(policy->partitions.partitions.begin(), {.key = PKey(1)});
    policy->partitions.grants.push_back({PKey(1), policy::Ports::one, policy::Membership::full,
                                         false, tree.topology.port(port).guid});
    tree.host.policy = policy;
    tree.host.reload();
    tree.clock.run_for(10ms);
    EXPECT_EQ(std::ranges::count(tree.network.port(port).p_keys(), PKey(0x8001)), 1);
  });
  EXPECT_LE(work.nodes_planned, 3U);
  EXPECT_LE(work.smps, 16U);
}

}  // namespace
}  // namespace weft::test
