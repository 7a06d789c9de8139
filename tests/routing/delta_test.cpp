// Following the loss of a trunk gives what looking at everything gives.

#include "routing/fabrics.hpp"
#include "weft/routing/repair/lost_trunks.hpp"
#include "weft/routing/write_schedule.hpp"
#include "weft/verify/order_proof.hpp"

namespace weft::test {
namespace {

/// Pulls trunks one after another, and calls `check` for each repair that follows.
void for_each_followed_repair(const auto& check) {
  std::size_t followed = 0;
  for (const char* const text : {"fat-tree:radix=6,pods=4", "torus:dims=4x4,hosts=1",
                                 "irregular:switches=14,hosts=2,rings=3"}) {
    Random random(followed);
    Topology before = shape(text);
    routing::Routes routes = routing::route(before);
    routing::LastingGraph graph;
    for (int pull = 0; pull < 10; ++pull) {
      const std::vector<PortRef> cables = switch_cables(before);
      const Topology after = without_cable(before, cables[random.below(cables.size())]);
      const auto mended = routing::mend_lost_trunks(before, routes, after, graph);
      if (!mended) continue;
      check(before, routes, after, *mended, random);
      ++followed;
      before = after;
      routes = *mended;
    }
  }
  EXPECT_GT(followed, 15U);
}

TEST(Deltas, KeepTheLoadAndTheScheduleOfARebuild) {
  for_each_followed_repair([](const Topology& before, const routing::Routes& old,
                              const Topology& after, const routing::Routes& mended, Random&) {
    EXPECT_TRUE(is_safe(after, mended));
    EXPECT_EQ(mended.load, counted_load(after, mended.tables));
    for (const Topology* cabling : {&before, &after}) {
      // With the trunks still there, the old routes obey only the old order.
      if (cabling == &before && mended.order != old.order) continue;
      EXPECT_EQ(
          routing::schedule_writes(*cabling, old.tables, mended, {.present_order = mended.order})
              .steps,
          routing::schedule_writes(*cabling, old.tables, mended).steps);
    }
  });
}

TEST(Deltas, TheProofExtendsJustWhereTheFullProofHolds) {
  std::array<std::size_t, 2> verdicts{};
  std::size_t new_orders = 0;
  for_each_followed_repair([&](const Topology& before, const routing::Routes& old,
                               const Topology& after, const routing::Routes& mended,
                               Random& random) {
    const auto proof = verify::OrderProof::of(before, old.tables, old.order).value();
    const auto extends_to = [&](const fabric::ForwardingTables& tables,
                                std::span<const Guid> order) {
      return verify::OrderProof(proof).extend({before, old.tables, old.order},
                                              {after, tables, order});
    };
    EXPECT_TRUE(extends_to(mended.tables, mended.order));
    new_orders += mended.order != old.order ? 1 : 0;
    for (int trial = 0; trial < 20; ++trial) {
      std::vector<Guid> order = mended.order;
      std::swap(order[random.below(order.size())], order[random.below(order.size())]);
      ASSERT_TRUE(!extends_to(mended.tables, order) ||
                  verify::OrderProof::of(after, mended.tables, order));
    }
    for (int trial = 0; trial < 60; ++trial) {
      fabric::ForwardingTables tables = mended.tables;
      const Lid lid(random.between(1, tables.top_lid().value));
      for (std::uint64_t changes = random.between(1, 3); changes > 0; --changes)
        tables.set_output_port(random.below(tables.switch_count()), lid, random.below(8));
      const bool extends = extends_to(tables, mended.order);
      ASSERT_EQ(extends, verify::OrderProof::of(after, tables, mended.order).has_value());
      ASSERT_TRUE(!extends || verify::verify_routes(after, tables).safe());
      ++verdicts.at(extends ? 1 : 0);
    }
  });
  EXPECT_GT(std::ranges::min(verdicts), 50U);
  EXPECT_GT(new_orders, 2U);
}

}  // namespace
}  // namespace weft::test
