#include "weft/orders/merge.hpp"

#include <gtest/gtest.h>

#include "support/memory_store.hpp"
#include "weft/base/random.hpp"
#include "weft/orders/edits.hpp"

namespace weft::orders {
namespace {

using Verb = PartitionChange::Verb;

constexpr PKey kRed{0x10};
constexpr PKey kBlue{0x20};
constexpr Guid kHost{0x101};
constexpr Guid kOther{0x201};
constexpr Place kSpine{Guid(0xA00), 0};

Decisions no_decisions() {
  test::MemoryStore store;
  state::Journal journal(store);
  return Decisions::read(journal).value();
}

/// One manager's decisions, with a clock that may be far from the others'.
struct Replica {
  void edit(const std::function<void(Draft&)>& change) {
    Draft draft(decisions, author, now += 10);
    change(draft);
    decisions = std::move(draft).finish();
  }
  void set_member(Guid port, PKey partition, bool is_member) {
    edit([&](Draft& draft) {
      EXPECT_TRUE(change_partition(
          draft, {is_member ? Verb::add : Verb::remove, partition, {}, {{port, {}}}},
          policy::Policy().partitions));
    });
  }
  void erase(PKey partition) {
    edit([&](Draft& draft) {
      EXPECT_TRUE(change_partition(draft, {Verb::erase, partition}, policy::Policy().partitions));
    });
  }
  void reload(const policy::Policy& files, std::uint64_t edited) {
    const auto before = Orders::of(decisions)->in_force;
    const Edition edition = Edition::of(std::make_shared<const policy::Policy>(files), edited);
    edit([&](Draft& draft) { put_in_force(draft, before.get(), edition); });
  }
  void drain(const Place& part, bool is_drained) {
    edit([&](Draft& draft) { set_drained(draft, part, is_drained); });
  }

  bool has(Guid port, PKey partition) const {
    const auto decision = decisions.find(Topic::member, {port.value, partition.value});
    const auto membership = membership_in(decision ? decision->value : std::nullopt);
    return membership && membership->level != policy::Membership::none;
  }
  bool is_drained(const Place& part) const { return Orders::of(decisions)->drained.contains(part); }

  /// As a master does with a standby. One round must be enough.
  std::vector<Loss> lead(Replica& standby) {
    std::vector<Loss> losses;
    if (const auto news = standby.decisions.news_for(decisions))
      edit([&](Draft& draft) { losses = merge(draft, Orders::of(*news).value()); });
    EXPECT_FALSE(standby.decisions.news_for(decisions));
    standby.decisions = decisions;
    return losses;
  }

  Author author;
  std::uint64_t now = 1000;
  Decisions decisions = no_decisions();
};

struct Merge : testing::Test {
  Replica a{Author(1)};
  Replica b{Author(3)};
};

TEST_F(Merge, GivesAMasterWithOldStateWhatWasDecidedSince) {
  a.set_member(kHost, kRed, true);
  a.drain(kSpine, true);
  a.lead(b);
  b.set_member(kHost, kRed, false);
  b.set_member(kHost, kBlue, true);
  b.drain(kSpine, false);
  EXPECT_TRUE(a.lead(b).empty());
  EXPECT_FALSE(a.has(kHost, kRed));
  EXPECT_TRUE(a.has(kHost, kBlue));
  EXPECT_FALSE(a.is_drained(kSpine));
}

TEST_F(Merge, TakesNothingBackFromAStandbyWithOldState) {
  a.set_member(kHost, kRed, true);
  a.lead(b);
  a.set_member(kHost, kRed, false);
  EXPECT_FALSE(b.decisions.news_for(a.decisions));
}

TEST_F(Merge, KeepsARemovalAndADrainFromEitherSideWhateverTheClocksSay) {
  for (const bool is_masters : {true, false}) {
    a.set_member(kHost, kRed, true);
    a.lead(b);
    Replica& cautious = is_masters ? a : b;
    Replica& bold = is_masters ? b : a;
    bold.now = cautious.now + 1'000'000;
    cautious.set_member(kHost, kRed, false);
    cautious.drain(kSpine, true);
    bold.set_member(kHost, kRed, true);
    bold.drain(kSpine, false);
    const std::vector<Loss> losses = a.lead(b);
    EXPECT_FALSE(a.has(kHost, kRed));
    EXPECT_TRUE(a.is_drained(kSpine));
    ASSERT_EQ(losses.size(), 2U);
    EXPECT_EQ(losses[0].verb, "restored");
    EXPECT_EQ(losses[1].verb, "added");
  }
}

TEST_F(Merge, NeverGivesOnePortToTheTenantsOfBothSides) {
  a.set_member(kHost, kRed, true);
  b.set_member(kHost, kBlue, true);
  const std::vector<Loss> losses = a.lead(b);
  EXPECT_TRUE(a.has(kHost, kRed));
  EXPECT_FALSE(a.has(kHost, kBlue));
  ASSERT_EQ(losses.size(), 1U);
  EXPECT_EQ(losses[0].subject, (state::Key{kHost.value, kBlue.value}));
}

TEST_F(Merge, NeverJoinsTwoTenantsThatWereGivenOnePKey) {
  a.set_member(kHost, kRed, true);
  b.set_member(kOther, kRed, true);
  const std::vector<Loss> losses = a.lead(b);
  EXPECT_TRUE(a.has(kHost, kRed));
  EXPECT_FALSE(a.has(kOther, kRed));
  EXPECT_EQ(losses.back().subject, (state::Key{kOther.value, kRed.value}));
}

TEST_F(Merge, LeavesNoMemberOfADeletedPartitionToItsSuccessor) {
  for (const bool is_masters : {true, false}) {
    a.erase(kRed);
    a.set_member(Guid(0x301), kRed, true);
    a.lead(b);
    (is_masters ? b : a).set_member(kHost, kRed, true);
    Replica& reuser = is_masters ? a : b;
    reuser.erase(kRed);
    reuser.set_member(kOther, kRed, true);
    const std::vector<Loss> losses = a.lead(b);
    EXPECT_TRUE(a.has(kOther, kRed));
    EXPECT_FALSE(a.has(kHost, kRed));
    ASSERT_EQ(losses.size(), 1U);
    EXPECT_EQ(losses[0].subject, (state::Key{kHost.value, kRed.value}));
  }
}

TEST_F(Merge, KeepsWhatBothHaveAddedToOneTenant) {
  a.set_member(Guid(0x301), kRed, true);
  a.lead(b);
  a.set_member(kHost, kRed, true);
  b.set_member(kOther, kRed, true);
  EXPECT_TRUE(a.lead(b).empty());
  EXPECT_TRUE(a.has(kHost, kRed) && a.has(kOther, kRed));
}

TEST_F(Merge, KeepsARemovalAgainstTheOtherSidesFile) {
  for (const bool is_masters : {true, false}) {
    a.reload({}, a.now);
    a.set_member(kHost, kRed, true);
    a.lead(b);
    policy::Policy files;
    files.partitions.partitions.insert(files.partitions.partitions.begin(), {kRed});
    files.partitions.grants.push_back(
        {kRed, policy::Ports::one, policy::Membership::full, false, kHost});
    (is_masters ? a : b).reload(files, a.now);
    (is_masters ? b : a).set_member(kHost, kRed, false);
    a.lead(b);
    const Orders orders = Orders::of(a.decisions).value();
    const auto amended = orders.amend(orders.in_force->policy);
    const policy::GrantIndex index(amended->partitions.grants);
    EXPECT_EQ(policy::membership_in(index.keys_of(kHost, policy::PortKind::adapter).all, kRed),
              policy::Membership::none);
  }
}

TEST_F(Merge, KeepsThePolicyThatWasEditedLater) {
  policy::Policy files;
  files.options.max_rate_code = 11;
  a.reload(files, 500);
  files.options.max_rate_code = 12;
  b.reload(files, 900);
  const std::vector<Loss> losses = a.lead(b);
  EXPECT_EQ(Orders::of(a.decisions)->in_force->policy->options.max_rate_code, 12);
  ASSERT_EQ(losses.size(), 1U);
  EXPECT_EQ(losses[0].topic, Topic::policy);
}

TEST_F(Merge, DoesNotBringBackAMemberWhoseRemovalHasBeenForgotten) {
  a.set_member(kHost, kRed, true);
  a.lead(b);
  a.set_member(kHost, kRed, false);
  a.edit([](Draft& draft) {
    for (std::uint64_t port = 0x1000; port < 0x1000 + 100'001; ++port)
      draft.decide(Topic::member, {port, kBlue.value}, std::nullopt);
  });
  ASSERT_FALSE(a.decisions.find(Topic::member, {kHost.value, kRed.value}));
  EXPECT_LT(a.decisions.records(Topic::member).size(), 60'000U);
  a.lead(b);
  EXPECT_FALSE(a.has(kHost, kRed));
}

// Each replica's model is the set of all changes that it has heard of. A change is superseded by
// one on the same subject that was made in knowledge of it.
TEST(MergeProperty, EveryChangeStandsOrIsSupersededOrIsReportedLostAndNoRemovalIsLost) {
  struct Change {
    state::Key subject;
    bool is_member;
    std::set<std::size_t> known;
  };
  std::size_t all_losses = 0;
  for (std::uint64_t seed = 1; seed <= 400; ++seed) {
    Random random(seed);
    std::vector<Replica> replicas;
    for (const std::uint64_t author : {1, 3, 5})
      replicas.push_back({Author(author), random.below(2000)});
    std::vector<Change> changes;
    std::vector<std::set<std::size_t>> heard(3);
    std::set<state::Key> reported;
    const auto meet = [&](std::size_t master, std::size_t standby) {
      for (const Loss& loss : replicas[master].lead(replicas[standby])) {
        if (loss.topic != Topic::member) continue;
        EXPECT_EQ(loss.verb, "added") << seed;
        reported.insert(loss.subject);
      }
      heard[master].merge(heard[standby]);
      heard[standby] = heard[master];
    };
    for (int step = 0; step < 25; ++step) {
      const std::size_t at = random.below(3);
      if (random.chance(0.3)) {
        meet(at, (at + random.between(1, 2)) % 3);
        continue;
      }
      const Change change{
          {random.between(1, 3), random.between(1, 2)}, random.chance(0.6), heard[at]};
      replicas[at].set_member(Guid(change.subject[0]), PKey(change.subject[1]), change.is_member);
      heard[at].insert(changes.size());
      changes.push_back(change);
    }
    meet(0, 1);
    meet(0, 2);
    meet(0, 1);
    all_losses += reported.size();
    for (std::size_t i = 0; i < changes.size(); ++i) {
      const Change& change = changes[i];
      const bool is_superseded = std::ranges::any_of(changes, [&](const Change& later) {
        return later.subject == change.subject && later.known.contains(i);
      });
      const bool stands =
          replicas[0].has(Guid(change.subject[0]), PKey(change.subject[1])) == change.is_member;
      ASSERT_TRUE(stands || is_superseded ||
                  (change.is_member && reported.contains(change.subject)))
          << "seed " << seed << ", change " << i;
    }
  }
  EXPECT_GT(all_losses, 0U);
}

}  // namespace
}  // namespace weft::orders
