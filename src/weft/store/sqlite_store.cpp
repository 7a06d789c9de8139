#include "weft/store/sqlite_store.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <cstdio>
#include <cstring>

#include "weft/base/text.hpp"
#include "weft/store/database.hpp"
#include "weft/store/format_1.hpp"

namespace weft::store {
namespace {

namespace fs = std::filesystem;

constexpr int kApplicationId = 0x77656674;  // "weft"

using File = std::unique_ptr<FILE, int (*)(FILE*)>;

/// Keys are stored too, so only the owner may read.
File open_private(const fs::path& path, int flags) {
  const int descriptor = open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC | flags, 0600);
  return {descriptor < 0 ? nullptr : fdopen(descriptor, "r+"), fclose};
}

Result<void> create_tables(Database& database) {
  return database.execute(fmt::format(
      "PRAGMA application_id = {}; PRAGMA user_version = {};"
      "CREATE TABLE records (kind TEXT, key1 INTEGER, key2 INTEGER, key3 INTEGER,"
      "                      value BLOB NOT NULL, PRIMARY KEY (kind, key1, key2, key3));"
      "CREATE VIEW lids AS SELECT key1 AS port_guid, key2 AS lid FROM records WHERE kind = 'lid'",
      kApplicationId, kFormatVersion));
}

Result<void> write_changes(Database& database, std::span<const state::Change> changes) {
  for (const auto& [kind, key, value] : changes) {
    const auto part = [&key = key](std::size_t index) {
      return static_cast<std::int64_t>(key[index]);
    };
    auto done =
        value
            ? database.query("INSERT OR REPLACE INTO records VALUES (CAST(? AS TEXT), ?, ?, ?, ?)",
                             {kind, part(0), part(1), part(2), *value})
            : database.query(
                  "DELETE FROM records WHERE (kind, key1, key2, key3) = (CAST(? AS TEXT), ?, ?, ?)",
                  {kind, part(0), part(1), part(2)});
    if (!done) return done;
  }
  return {};
}

Result<void> migrate_format_1(Database& database) {
  const auto kinds = read_format_1(database);
  if (!kinds) return fail(kinds);
  std::vector<state::Change> changes;
  for (const auto& [kind, records] : *kinds) {
    for (const state::Record& record : records) changes.push_back({kind, record.key, record.value});
  }
  return database.execute("DROP TABLE lids; DROP TABLE items")
      .and_then([&] { return create_tables(database); })
      .and_then([&] { return write_changes(database, changes); });
}

class SqliteStore final : public state::Store {
 public:
  SqliteStore(Database database, std::string name, File lock)
      : lock_(std::move(lock)), database_(std::move(database)), name_(std::move(name)) {}

  Result<state::Records> load(std::string_view kind) override {
    state::Records records;
    const auto read = database_.query(
        "SELECT key1, key2, key3, value FROM records WHERE kind = CAST(? AS TEXT)", {kind},
        [&](const auto& row) {
          records.push_back({{row.bits(0), row.bits(1), row.bits(2)}, row.bytes(3)});
        });
    return explain(read, "read").map([&] { return std::move(records); });
  }

  Result<std::vector<std::string>> list_kinds() override {
    std::vector<std::string> kinds;
    const auto read = database_.query("SELECT DISTINCT kind FROM records", {},
                                      [&](const auto& row) { kinds.push_back(row.bytes(0)); });
    return explain(read, "read").map([&] { return std::move(kinds); });
  }

  Result<void> commit(std::span<const state::Change> changes) override {
    return explain(database_.transact([&] { return write_changes(database_, changes); }), "write");
  }

 private:
  Result<void> explain(const Result<void>& result, std::string_view verb) const {
    if (result) return {};
    return fail("cannot {} {}: {}. Check that disk.", verb, name_, result.error().message);
  }

  File lock_;
  Database database_;
  std::string name_;
};

Result<File> lock_folder(const fs::path& directory) {
  std::error_code error;
  fs::create_directories(directory, error);
  File lock = error ? File(nullptr, fclose) : open_private(directory / "lock", 0);
  if (!lock) {
    return fail("cannot write to the state folder {}: {}. Name one that you own with --state-dir.",
                directory.string(), error ? error.message() : std::strerror(errno));
  }
  if (flock(fileno(lock.get()), LOCK_EX | LOCK_NB) != 0) {
    return fail(
        "another manager is using the state folder {}. Stop it, or give this one its own with "
        "--state-dir.",
        directory.string());
  }
  return lock;
}

/// SQLite takes an empty file for a new database. So the file gets its name only once it is
/// whole, and one that is found empty has been damaged.
Result<void> create_file(const fs::path& path) {
  const fs::path draft = fs::path(path).concat(".new");
  if (!open_private(draft, O_TRUNC)) return fail("{}", std::strerror(errno));
  auto made = Database::open(draft).and_then(
      [](Database database) { return database.transact([&] { return create_tables(database); }); });
  if (!made) return made;
  if (std::rename(draft.c_str(), path.c_str()) != 0) return fail("{}", std::strerror(errno));
  return {};
}

/// Returns the format version of a sound file.
Result<std::int64_t> examine(Database& database) {
  std::int64_t application = 0;
  std::int64_t version = 0;
  std::string soundness;
  const auto read = database.query(
      "SELECT * FROM pragma_application_id, pragma_user_version, pragma_integrity_check LIMIT 1",
      {}, [&](const auto& row) {
        application = row.number(0);
        version = row.number(1);
        soundness = row.bytes(2);
      });
  if (!read) return fail(read);
  if (application != kApplicationId || version < 1) return fail("it is not a state file of weft");
  if (soundness != "ok") return fail("{}", printable(soundness));
  return version;
}

Result<std::unique_ptr<state::Store>> adopt(Result<Database> database, const std::string& name,
                                            File lock) {
  const auto version = database.and_then(examine);
  if (!version) {
    return fail(
        "{} is damaged: {}. Restore it from a backup, or move it away to start from the LIDs that "
        "the ports have now.",
        name, version.error().message);
  }
  if (*version > kFormatVersion) {
    return fail("{} has format {}, from a newer weft; this one reads up to {}. Upgrade weft.", name,
                *version, kFormatVersion);
  }
  Result<void> ready = database->execute("PRAGMA synchronous = EXTRA");
  if (ready && *version == 1)
    ready = database->transact([&] { return migrate_format_1(*database); });
  if (!ready)
    return fail("cannot bring {} up to date: {}. Check that disk.", name, ready.error().message);
  return std::make_unique<SqliteStore>(std::move(*database), name, std::move(lock));
}

}  // namespace

Result<std::unique_ptr<state::Store>> open_store(const fs::path& directory) {
  auto lock = lock_folder(directory);
  if (!lock) return fail(lock);
  const fs::path path = fs::absolute(directory / "state.db");
  if (std::error_code error; !fs::exists(fs::symlink_status(path, error))) {
    if (auto made = create_file(path); !made) {
      return fail("cannot create {}: {}. Check that disk.", path.string(), made.error().message);
    }
  }
  if (access(path.c_str(), R_OK | W_OK) != 0 || access(directory.c_str(), W_OK) != 0) {
    return fail(
        "cannot write to {}: {}. Fix its owner and mode, or name another folder with --state-dir.",
        path.string(), std::strerror(errno));
  }
  return adopt(Database::open(path), path.string(), std::move(*lock));
}

Result<std::unique_ptr<state::Store>> open_memory_store(const fs::path& directory) {
  const fs::path path = fs::absolute(directory / "state.db");
  std::error_code error;
  const bool is_new =
      directory.empty() || fs::symlink_status(path, error).type() == fs::file_type::not_found;
  const auto fill = [&](Database copy) {
    const auto copy_file = [&](Database source) { return copy.copy_from(source); };
    return (is_new ? create_tables(copy) : Database::open(path).and_then(copy_file)).map([&] {
      return std::move(copy);
    });
  };
  auto database = Database::open(":memory:").and_then(fill);
  if (!database) return fail("cannot read {}: {}.", path.string(), database.error().message);
  return adopt(std::move(database), is_new ? "memory" : path.string(), File(nullptr, fclose));
}

}  // namespace weft::store
