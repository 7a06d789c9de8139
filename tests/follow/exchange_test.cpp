#include <gtest/gtest.h>

#include "support/journal_pair.hpp"

namespace weft::test {
namespace {

using namespace std::chrono_literals;
using Datagram = Loopback::Datagram;

state::Records draw_records(Random& random, std::size_t most) {
  state::Records records;
  for (std::uint64_t key = 0; key < most; ++key) {
    if (random.chance(0.7))
      records.push_back({{key}, std::string(random.below(40), 'a' + random.below(2))});
  }
  return records;
}

bool holds(const Datagram& datagram, std::string_view text) {
  return !std::ranges::search(datagram.bytes, text).empty();
}

struct TappedPair : JournalPair {
  explicit TappedPair(const follow::Censor& censor = {}) : JournalPair({}, censor) {
    wire.filter = [this](const Datagram& datagram) {
      tape.push_back(datagram);
      return !is_cut;
    };
  }

  /// Nothing until the master has heard from the standbys, or has given up.
  std::shared_ptr<std::optional<std::vector<Guid>>> await_standbys() {
    auto lacking = std::make_shared<std::optional<std::vector<Guid>>>();
    leading->leader()->when_followed(5s, [lacking](const auto& ports) { *lacking = ports; });
    return lacking;
  }

  std::vector<Datagram> tape;
  bool is_cut = false;
};

TEST(Journal, ArrivesWholeOverAWireThatLosesRepeatsAndReorders) {
  for (std::uint64_t seed = 1; seed <= 30; ++seed) {
    Random random(seed);
    JournalPair pair({0.05, 0.05, 0.1, seed});
    std::vector<state::Shelves> editions;
    for (int round = 0; round < 10; ++round) {
      pair.master.set(random.chance(0.5) ? "lid" : "event", draw_records(random, 300));
      editions.push_back(pair.master.held);
      pair.run_for(250ms * random.between(1, 4));
    }
    pair.run_for(30s);
    ASSERT_TRUE(pair.agree()) << seed;
    for (const state::Shelves& taken : pair.standby.heard)
      ASSERT_TRUE(std::ranges::any_of(editions, std::bind_front(have_same_records, taken))) << seed;
  }
}

TEST(Journal, SendsOnlyWhatHasChanged) {
  TappedPair pair;
  Random random(1);
  state::Records records = draw_records(random, 10'000);
  pair.master.set("lid", records);
  pair.run_for(1s);
  EXPECT_GT(std::exchange(pair.tape, {}).size(), 500U);
  records[77].value = "other";
  pair.master.set("lid", records);
  pair.run_for(250ms);
  EXPECT_TRUE(pair.agree());
  EXPECT_LE(pair.tape.size(), 6U);
}

TEST(Journal, IsNotReadableOnTheWire) {
  TappedPair pair;
  pair.master.set("service", {{{1}, "a value to hide"}});
  pair.run_for(1s);
  ASSERT_TRUE(pair.agree());
  for (const Datagram& each : pair.tape)
    EXPECT_FALSE(holds(each, "to hide") || holds(each, "service") || holds(each, "the key"));
}

TEST(Journal, CarriesSecretsOnlyUnderASecret) {
  for (const bool is_secret : {true, false}) {
    TappedPair pair([](std::string_view, std::string& value) { value = "censored"; });
    pair.master.roots[0].is_secret = is_secret;
    pair.master.set("service", {{{1}, "secret"}});
    pair.run_for(1s);
    EXPECT_EQ(records_of(pair.standby.held, "service").at(0).value,
              is_secret ? "secret" : "censored");
  }
}

TEST(Journal, GoesOnlyToAnAcceptedManagerWithTheKey) {
  const std::vector<std::function<void(JournalPair&)>> flaws{
      [](JournalPair& pair) { pair.standby.roots[0].key = "another key"; },
      [](JournalPair& pair) { pair.master.roots.clear(); },
      [](JournalPair& pair) { pair.master.others.clear(); },
      [](JournalPair& pair) { pair.master.others[0].lid = Lid(3); }};
  for (const auto& flaw : flaws) {
    TappedPair pair;
    flaw(pair);
    pair.master.set("lid", {{{1}}});
    pair.run_for(5s);
    EXPECT_TRUE(pair.standby.heard.empty());
    EXPECT_EQ(std::ranges::count(pair.tape, Lid(1), &Datagram::from), 0);
  }
}

TEST(Journal, StopsForAManagerThatIsNoLongerAccepted) {
  TappedPair pair;
  pair.run_for(1s);
  ASSERT_EQ(pair.leading->fellows().size(), 2U);
  pair.master.roots.clear();
  pair.master.set("lid", {{{1}}});
  pair.run_for(5s);
  EXPECT_TRUE(records_of(pair.standby.held, "lid").empty());
}

TEST(Journal, IsNotTakenBackByAReplay) {
  TappedPair pair;
  pair.master.set("drained", {{{1}}});
  pair.run_for(3s);
  const std::vector<Datagram> old = pair.tape;
  pair.master.set("drained", {});
  pair.run_for(1s);
  const std::size_t taken = pair.standby.heard.size();

  // Each old answer is also passed off as the answer to the poll that is waiting now.
  const Datagram poll =
      *std::ranges::find(pair.tape.rbegin(), pair.tape.rend(), Lid(2), &Datagram::from);
  for (Datagram each : old) {
    pair.inject(each);
    if (each.from != Lid(1)) continue;
    std::copy_n(&poll.bytes[8], 10, &each.bytes[8]);
    pair.inject(each);
  }
  EXPECT_EQ(pair.leading->fellows().size(), 2U);
  pair.run_for(5s);
  for (const state::Shelves& each : std::span(pair.standby.heard).subspan(taken))
    EXPECT_TRUE(records_of(each, "drained").empty());
  pair.master.set("drained", {{{2}}});
  pair.run_for(1s);
  EXPECT_TRUE(pair.agree());
}

TEST(Journal, IsNotChangedByAnyDamagedByte) {
  constexpr std::size_t kFirstDataByte = 40;
  for (std::size_t byte = kFirstDataByte; byte < kFirstDataByte + 80; ++byte) {
    JournalPair pair;
    pair.master.set("lid", {{{1}, std::string(100, 'x')}});
    int answers = 0;
    pair.wire.filter = [&](Datagram datagram) {
      if (datagram.from != Lid(1) || ++answers != 2) return true;
      datagram.bytes[byte] ^= 1U;
      pair.clock.call_after(1us, [&pair, datagram] { pair.inject(datagram); });
      return false;
    };
    pair.run_for(3s);
    ASSERT_GT(answers, 2);
    ASSERT_FALSE(pair.standby.heard.empty());
    for (const state::Shelves& taken : pair.standby.heard)
      ASSERT_TRUE(have_same_records(taken, pair.master.held)) << byte;
  }
}

TEST(Journal, RefusesChangesThatAreCutShortOrOutOfOrder) {
  BareParty party;
  party.set("lid", {{{1}, "one"}, {{2}, "two"}});
  const std::string changes = follow::pack_changes({}, party.held);
  EXPECT_TRUE(have_same_records(follow::apply_changes({}, changes).value(), party.held));
  for (std::size_t size = 0; size < changes.size(); ++size)
    EXPECT_FALSE(follow::apply_changes({}, changes.substr(0, size))) << size;
  const auto two = [](std::uint64_t first, std::uint64_t second) {
    const std::optional<std::string> value("");
    return state::pack(1U, std::string("lid"), 2U, state::Key{first}, value, state::Key{second},
                       value);
  };
  EXPECT_TRUE(follow::apply_changes({}, two(1, 2)));
  EXPECT_FALSE(follow::apply_changes({}, two(2, 1)));
  EXPECT_FALSE(follow::apply_changes({}, two(1, 1)));
  EXPECT_FALSE(follow::apply_changes({}, state::pack(1U, std::string("lid"), ~std::uint64_t{})));
}

TEST(Journal, ShowsAPeersVersionAsPlainText) {
  JournalPair pair;
  pair.standby.own_badge.version = "1\x1b[2J\n";
  pair.run_for(1s);
  EXPECT_EQ(pair.leading->fellows().at(1).badge.version, printable("1\x1b[2J\n"));
}

TEST(Journal, SaysWhichStandbyLacksAChange) {
  TappedPair pair;
  pair.run_for(1s);
  pair.master.set("drained", {{{1}}});
  auto lacking = pair.await_standbys();
  pair.run_for(250ms);
  EXPECT_EQ(*lacking, std::vector<Guid>());

  pair.standby.can_store = false;
  pair.master.set("drained", {{{2}}});
  lacking = pair.await_standbys();
  pair.run_for(250ms);
  EXPECT_EQ(*lacking, std::vector{Guid(2)});
  EXPECT_EQ(pair.leading->fellows().at(1).progress, follow::Progress::cannot_store);

  pair.standby.can_store = true;
  pair.run_for(2s);
  pair.is_cut = true;
  pair.master.set("drained", {{{3}}});
  lacking = pair.await_standbys();
  pair.run_for(1s);
  EXPECT_FALSE(*lacking);
  EXPECT_GE(pair.leading->fellows().at(1).lag_ms, 900U);
  pair.run_for(4s);
  EXPECT_EQ(*lacking, std::vector{Guid(2)});
  EXPECT_EQ(pair.leading->fellows().size(), 1U);
}

TEST(Journal, BringsAStandbysNewsToTheMaster) {
  JournalPair pair;
  Random random(1);
  pair.standby.news = {{"drained", state::make_shelf(draw_records(random, 500))}};
  pair.master.set("lid", {{{1}}});
  pair.run_for(1s);
  ASSERT_FALSE(pair.master.heard.empty());
  EXPECT_TRUE(have_same_records(pair.master.heard.front(), pair.standby.news));
  EXPECT_FALSE(pair.following->follower()->is_in_step());
}

}  // namespace
}  // namespace weft::test
