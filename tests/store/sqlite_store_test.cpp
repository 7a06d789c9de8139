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
    std::vector<state::Change> lids;
    for (std::uint64_t i = 1; i <= 2000; ++i) lids.push_back({"lid", {mix_bits(i), i}, ""});
    ASSERT_TRUE(open_store(folder).value()->commit(lids));
  }
  /// This text is what format 1 is.
  void write_format_1(const std::string& rows) const {
    std::ofstream{file()};  // NOLINT(bugprone-unused-raii): it makes the empty file
    ASSERT_TRUE(Database::open(file()).value().execute(
        "PRAGMA application_id = 0x77656674; PRAGMA user_version = 1;"
        "CREATE TABLE lids (port_guid INTEGER PRIMARY KEY, lid INTEGER NOT NULL UNIQUE CHECK (lid "
        "BETWEEN 1 AND 49151));"
        "CREATE TABLE items (name BLOB PRIMARY KEY, value BLOB NOT NULL);" +
        rows));
  }

  fs::path folder;
};

TEST_F(StateFolder, KeepsAnyKeysAndBytes) {
  const state::Key high{0xF000'0000'0000'0001, 0, ~std::uint64_t{}};
  const std::string bytes("a\0b", 3);
  {
    const auto store = open_store(folder).value();
    ASSERT_TRUE(store->commit({{{"a", {1}, "gone"}, {"a", high, "old"}, {"b", {1}, ""}}}));
    ASSERT_TRUE(store->commit({{{"a", {1}, std::nullopt}, {"a", high, bytes}}}));
  }
  for (const auto& store : {open_store(folder).value(), open_memory_store(folder).value()}) {
    EXPECT_EQ(store->load("a").value(), (state::Records{{high, bytes}}));
    EXPECT_EQ(store->load("b").value(), (state::Records{{{1}, ""}}));
    EXPECT_TRUE(store->load("absent").value().empty());
  }
  EXPECT_EQ(fs::status(file()).permissions(), fs::perms::owner_read | fs::perms::owner_write);
}

TEST_F(StateFolder, ACommitThatFailsHasNoEffect) {
  const auto store = open_store(folder).value();
  ASSERT_TRUE(Database::open(file()).value().execute(
      "CREATE TRIGGER obstacle BEFORE INSERT ON records WHEN NEW.key1 = 2 BEGIN SELECT RAISE(FAIL, "
      "'no'); END"));
  EXPECT_FALSE(store->commit({{{"a", {1}, "same"}, {"a", {2}, "same"}}}));
  EXPECT_TRUE(store->load("a").value().empty());
  EXPECT_TRUE(store->commit({{{"a", {1}, "same"}}}));
}

// tests/system/upgrade_test.sh has a whole folder of format 1.
TEST_F(StateFolder, KeepsWhatItCannotParseOfFormat1) {
  write_format_1(
      "INSERT INTO lids VALUES (-2, 17);"
      "INSERT INTO items VALUES (CAST('n' AS BLOB), x'76'), ('drained', 'v1 0x5 0x1 0x6')");
  const auto store = open_store(folder).value();
  EXPECT_EQ(store->load("lid").value(), (state::Records{{{~std::uint64_t{1}, 17}}}));
  EXPECT_EQ(store->load("unknown").value(), (state::Records{{{}, "n\nv"}}));
  EXPECT_EQ(store->load("drained").value(), (state::Records{{{}, "drained\nv1 0x5 0x1 0x6"}}));
}

TEST_F(StateFolder, MigratesWhatFormat1KnowsOfTenantsAndCables) {
  write_format_1(
      "INSERT INTO items VALUES ('cables', 'v1 0x5 0x2 0x6 0x7'), ('cut-off-hosts', 'v1 0x9'),"
      "('tenancy', 'v1 0x1 0x1 0x0 0x0 0x1 0x1 0x3 0x4 0x2 0x1 0x8 0x4')");
  const auto pair = [](std::uint64_t first, std::uint64_t second) {
    std::string value;
    for (const std::uint64_t number : {first, second}) state::append_number(value, number);
    return value;
  };
  const auto store = open_store(folder).value();
  EXPECT_EQ(store->load("cables").value(), (state::Records{{{5}, pair(6, 7)}}));
  EXPECT_EQ(store->load("cut-off host").value(), (state::Records{{{9}}}));
  EXPECT_EQ(store->load("tenancy").value(), (state::Records{{{1, 1, 0}}}));
  EXPECT_EQ(store->load("policy").value(), (state::Records{{{0}, pair(3, 4)}}));
  EXPECT_EQ(store->load("kept port").value(), (state::Records{{{8, 2}, pair(8, 4)}}));
}

TEST_F(StateFolder, ACopyOfALockedFileDoesNotCallItDamaged) {
  store_many_lids();
  Database writer = Database::open(file()).value();
  ASSERT_TRUE(writer.execute("BEGIN EXCLUSIVE"));
  EXPECT_THAT(open_memory_store(folder).error().message, testing::EndsWith("database is locked."));
}

TEST_F(StateFolder, AMigrationThatFailsLeavesFormat1) {
  write_format_1("INSERT INTO lids VALUES (5, 17); CREATE TABLE records (obstacle)");
  EXPECT_THAT(refusal(), HasSubstr("up to date"));
  ASSERT_TRUE(Database::open(file()).value().execute("DROP TABLE records"));
  EXPECT_EQ(open_store(folder).value()->load("lid").value(), (state::Records{{{5, 17}}}));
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
