#include <gtest/gtest.h>

#include "support/memory_store.hpp"
#include "weft/base/random.hpp"
#include "weft/sm/tenancy/tenancy.hpp"

namespace weft::sm {
namespace {

using Grants = std::vector<policy::Grant>;

TenancyRecord store_and_load(test::MemoryStore& store, const TenancyRecord& record) {
  TenancyRecord loaded;
  state::Journal writer(store);
  EXPECT_TRUE(load_tenancy(writer, loaded));
  stage_tenancy(writer, record);
  EXPECT_TRUE(writer.flush());
  state::Journal reader(store);
  EXPECT_TRUE(load_tenancy(reader, loaded = {}));
  return loaded;
}

policy::Grant draw_grant(Random& random) {
  return {PKey(random.between(1, 9)), policy::Ports::one, policy::Membership::full, false,
          Guid(random.next())};
}

TEST(TenancyRecord, GivesBackAnyHistoryOfPolicies) {
  for (std::uint64_t seed = 1; seed <= 200; ++seed) {
    Random random(seed);
    TenancyRecord record;
    Grants grants;
    for (int count = 0; count < 5; ++count) {
      const std::size_t size = random.chance(0.5) ? 128 * random.below(5) : random.below(600);
      while (grants.size() < size) grants.push_back(draw_grant(random));
      grants.resize(size);
      if (size != 0) grants[random.below(size)] = draw_grant(random);
      record.history.push_back(std::make_shared<const Grants>(grants));
    }
    test::MemoryStore store;
    const KeyHistory loaded = store_and_load(store, record).history;
    ASSERT_TRUE(std::ranges::equal(loaded, record.history, [](const auto& a, const auto& b) {
      return *a == *b;
    })) << seed;
  }
}

TEST(TenancyRecord, WritesLittleForOneMoreMember) {
  Random random(1);
  Grants grants;
  while (grants.size() < 10'000) grants.push_back(draw_grant(random));
  TenancyRecord record;
  record.history = {std::make_shared<const Grants>(grants)};
  test::MemoryStore store;
  store_and_load(store, record);
  grants.push_back(draw_grant(random));
  record.history.push_back(std::make_shared<const Grants>(grants));
  store.records_written = 0;
  store_and_load(store, record);
  EXPECT_EQ(store.records_written, 2U);
}

TEST(Tenancy, DoubtsNoHostForAChangeThatItHasMadeItself) {
  Random random(1);
  policy::Policy files;
  files.partitions.grants.push_back(draw_grant(random));
  Tenancy tenancy(std::make_shared<const policy::Policy>(files), {});
  tenancy.hear_master(digest_partitions(files.partitions.grants));
  files.partitions.grants.push_back(draw_grant(random));
  tenancy.amend(std::make_shared<const policy::Policy>(files), {});
  EXPECT_EQ(tenancy.record().heard.value().of_master, tenancy.record().heard.value().of_files);
}

}  // namespace
}  // namespace weft::sm
