#include "weft/store/sqlite_store.hpp"

#include <gmock/gmock.h>

#include <cstdlib>
#include <fstream>

#include "weft/store/database.hpp"

namespace weft::store {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;

class StateFolder : public testing::Test {
 protected:
  StateFolder() {
    std::string name = fs::temp_directory_path() / "weft-store-XXXXXX";
    folder = mkdtemp(name.data());
  }
  ~StateFolder() override { fs::remove_all(folder); }

  fs::path file() const { return folder / "state.db"; }
  std::string refusal() const {
    const auto store = open_store(folder);
    return store ? "none" : store.error().message;
  }
  void store_many_lids() const {
    fabric::KnownLids lids;
    for (std::uint64_t i = 1; i <= 2000; ++i) lids[Guid(mix_bits(i))] = Lid(i);
    ASSERT_TRUE(open_store(folder).value()->save_lids(lids));
  }

  fs::path folder;
};

TEST_F(StateFolder, KeepsLidsAndItemsAndGivesEachLidOneHolder) {
  const Guid high(0xF000'0000'0000'0001);
  {
    const auto store = open_store(folder).value();
    ASSERT_TRUE(store->save_lids({{Guid(1), Lid(1)}, {Guid(2), Lid(2)}, {high, kLastUnicastLid}}));
    ASSERT_TRUE(store->save_lids({{Guid(2), Lid(1)}}));
    ASSERT_TRUE(store->save("bytes", std::string_view("a\0b", 3)));
    ASSERT_TRUE(store->save("empty", ""));
  }
  const auto store = open_store(folder).value();
  EXPECT_EQ(store->load_lids().value(),
            (fabric::KnownLids{{Guid(2), Lid(1)}, {high, kLastUnicastLid}}));
  EXPECT_EQ(store->load("bytes").value(), std::string("a\0b", 3));
  EXPECT_EQ(store->load("empty").value(), "");
  EXPECT_EQ(store->load("absent").value(), std::nullopt);
  EXPECT_EQ(fs::status(file()).permissions(), fs::perms::owner_read | fs::perms::owner_write);
}

TEST_F(StateFolder, ASaveThatFailsHasNoEffect) {
  const auto store = open_store(folder).value();
  EXPECT_FALSE(store->save_lids({{Guid(1), Lid(1)}, {Guid(2), kPermissiveLid}, {Guid(3), Lid(3)}}));
  EXPECT_TRUE(store->load_lids().value().empty());
  EXPECT_TRUE(store->save_lids({{Guid(1), Lid(1)}}));
}

// This text is what format 1 is. It must keep opening, whatever the code comes to write.
TEST_F(StateFolder, OpensFormat1) {
  std::ofstream{file()};  // NOLINT(bugprone-unused-raii): it makes the empty file
  ASSERT_TRUE(Database::open(file()).value().execute(
      "PRAGMA application_id = 0x77656674; PRAGMA user_version = 1;"
      "CREATE TABLE lids (port_guid INTEGER PRIMARY KEY, lid INTEGER NOT NULL UNIQUE CHECK (lid "
      "BETWEEN 1 AND 49151));"
      "CREATE TABLE items (name BLOB PRIMARY KEY, value BLOB NOT NULL);"
      "INSERT INTO lids VALUES (-2, 17); INSERT INTO items VALUES (CAST('n' AS BLOB), x'76')"));
  const auto store = open_store(folder).value();
  EXPECT_EQ(store->load_lids().value(), (fabric::KnownLids{{Guid(~std::uint64_t{1}), Lid(17)}}));
  EXPECT_EQ(store->load("n").value(), "v");
}

TEST_F(StateFolder, RefusesANewerFormat) {
  store_many_lids();
  ASSERT_TRUE(Database::open(file()).value().execute("PRAGMA user_version = 99"));
  EXPECT_THAT(refusal(), HasSubstr("has format 99, from a newer weft"));
}

TEST_F(StateFolder, IsLockedWhileInUse) {
  auto first = open_store(folder).value();
  EXPECT_THAT(refusal(), HasSubstr("another manager is using the state folder"));
  first.reset();
  EXPECT_EQ(refusal(), "none");
}

TEST_F(StateFolder, ATruncatedFileIsRefusedAndLeftAlone) {
  store_many_lids();
  for (const std::uintmax_t size :
       {fs::file_size(file()) - 4096, std::uintmax_t{50}, std::uintmax_t{0}}) {
    fs::resize_file(file(), size);
    EXPECT_THAT(refusal(), HasSubstr("state.db is damaged")) << size;
    EXPECT_EQ(fs::file_size(file()), size);
  }
}

TEST_F(StateFolder, AnOverwrittenPageIsRefused) {
  store_many_lids();
  std::fstream(file(), std::ios::in | std::ios::out).seekp(-3000, std::ios::end)
      << std::string(2000, 'x');
  EXPECT_THAT(refusal(), HasSubstr("state.db is damaged"));
}

TEST_F(StateFolder, AFolderThatCannotBeMadeNamesTheRemedy) {
  store_many_lids();
  const auto store = open_store(file() / "below");
  ASSERT_FALSE(store);
  EXPECT_THAT(store.error().message,
              HasSubstr("Not a directory. Name one that you own with --state-dir"));
}

}  // namespace
}  // namespace weft::store
