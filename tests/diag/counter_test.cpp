#include <gtest/gtest.h>

#include "weft/base/random.hpp"
#include "weft/diag/counters.hpp"

namespace weft::diag {
namespace {

using namespace std::chrono_literals;

constexpr wire::LinkRate kEdr{wire::LinkWidth::x4, wire::LinkSpeed::edr};
constexpr TimePoint kStart{1h};

CounterValues reading(std::initializer_list<std::pair<Counter, std::uint64_t>> values) {
  CounterValues all{};
  for (const auto& [counter, value] : values) all[static_cast<std::size_t>(counter)] = value;
  return all;
}

TEST(PortCounters, GivesSharesOfTheLinksCapacity) {
  PortCounters port;
  port.update(reading({{Counter::transmit_words, 7}}), kEdr, kStart);
  EXPECT_EQ(port.rates().sent, 0);
  // In 8 s, 100 Gb/s is 25e9 words of four bytes, or 12.5e9 ticks of eight.
  port.update(reading({{Counter::transmit_words, 7 + 12'500'000'000},
                       {Counter::receive_words, 25'000'000'000},
                       {Counter::transmit_waits, 2'500'000'000},
                       {Counter::symbol_errors, 4}}),
              kEdr, kStart + 8s);
  EXPECT_FLOAT_EQ(port.rates().sent, 0.5F);
  EXPECT_FLOAT_EQ(port.rates().received, 1);
  EXPECT_FLOAT_EQ(port.rates().waiting, 0.2F);
  EXPECT_FLOAT_EQ(port.rates().errors_per_minute, 30);
  EXPECT_FLOAT_EQ(port.congestion().share, 0.2F);
}

TEST(PortCounters, DoesNotTakeWhatItFirstFindsForARise) {
  PortCounters port;
  port.update(reading({{Counter::symbol_errors, 5000}}), kEdr, kStart);
  EXPECT_EQ(port.spell(Counter::symbol_errors, kStart).polls, 0U);
  port.update(reading({{Counter::symbol_errors, 5002}}), kEdr, kStart + 10s);
  EXPECT_EQ(port.spell(Counter::symbol_errors, kStart + 10s).count, 2U);
  EXPECT_EQ(port.spell(Counter::symbol_errors, kStart + 10s + kErrorSpellGap).count, 0U);
}

TEST(PortCounters, CountsEveryErrorAcrossResetsByOthers) {
  for (std::uint64_t seed = 1; seed <= 50; ++seed) {
    Random random(seed);
    PortCounters port;
    TimePoint now = kStart;
    std::uint64_t device = 0;
    std::uint64_t raised = 0;
    port.update({}, kEdr, now);
    for (int poll = 0; poll < 40; ++poll) {
      const std::uint64_t more = 1 + random.below(20);
      // A reset shows only if the counter has not caught up by the next poll.
      if (more < device && random.below(3) == 0) device = 0;
      device += more;
      raised += more;
      port.update(reading({{Counter::receive_errors, device}}), kEdr, now += 10s);
      ASSERT_EQ(port.value(Counter::receive_errors), device) << "seed " << seed;
      ASSERT_EQ(port.spell(Counter::receive_errors, now).count, raised) << "seed " << seed;
    }
  }
}

}  // namespace
}  // namespace weft::diag
