#include "weft/store/sqlite_store.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <cstdio>
#include <cstring>
#include <mutex>

#include "weft/base/text.hpp"
#include "weft/store/database.hpp"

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
  return database.execute(
      fmt::format("BEGIN; PRAGMA application_id = {}; PRAGMA user_version = {};"
                  "CREATE TABLE lids (port_guid INTEGER PRIMARY KEY,"
                  "                   lid INTEGER NOT NULL UNIQUE CHECK (lid BETWEEN 1 AND {}));"
                  "CREATE TABLE items (name BLOB PRIMARY KEY, value BLOB NOT NULL); COMMIT",
                  kApplicationId, kFormatVersion, kLastUnicastLid.value));
}

class SqliteStore final : public sm::Store {
 public:
  SqliteStore(Database database, std::string name, File lock)
      : lock_(std::move(lock)), database_(std::move(database)), name_(std::move(name)) {}

  Result<fabric::KnownLids> load_lids() override {
    const std::scoped_lock guard(mutex_);
    fabric::KnownLids lids;
    const auto read = database_.query("SELECT port_guid, lid FROM lids", {}, [&](const auto& row) {
      lids.emplace(Guid(row.number(0)), Lid(row.number(1)));
    });
    return explain(read, "read").map([&] { return std::move(lids); });
  }

  Result<void> save_lids(const fabric::KnownLids& changed) override {
    const std::scoped_lock guard(mutex_);
    const auto insert_all = [&]() -> Result<void> {
      for (const auto& [guid, lid] : changed) {
        auto inserted = database_.query("INSERT OR REPLACE INTO lids VALUES (?, ?)",
                                        {static_cast<std::int64_t>(guid.value), lid.value});
        if (!inserted) return inserted;
      }
      return {};
    };
    return explain(database_.transact(insert_all), "write");
  }

  Result<std::optional<std::string>> load(std::string_view name) override {
    const std::scoped_lock guard(mutex_);
    std::optional<std::string> value;
    const auto read = database_.query("SELECT value FROM items WHERE name = ?", {name},
                                      [&](const auto& row) { value = row.bytes(0); });
    return explain(read, "read").map([&] { return std::move(value); });
  }

  Result<void> save(std::string_view name, std::string_view value) override {
    const std::scoped_lock guard(mutex_);
    return explain(database_.query("INSERT OR REPLACE INTO items VALUES (?, ?)", {name, value}),
                   "write");
  }

 private:
  Result<void> explain(const Result<void>& result, std::string_view verb) const {
    if (result) return {};
    return fail("cannot {} {}: {}. Check that disk.", verb, name_, result.error().message);
  }

  File lock_;
  std::mutex mutex_;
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
  auto made =
      Database::open(draft).and_then([](Database database) { return create_tables(database); });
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

}  // namespace

Result<std::unique_ptr<sm::Store>> open_store(const fs::path& directory) {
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
  auto database = Database::open(path);
  const auto version = database.and_then(examine);
  if (!version) {
    return fail(
        "{} is damaged: {}. Restore it from a backup, or move it away to start from the LIDs that "
        "the ports have now.",
        path.string(), version.error().message);
  }
  if (*version > kFormatVersion) {
    return fail("{} has format {}, from a newer weft; this one reads up to {}. Upgrade weft.",
                path.string(), *version, kFormatVersion);
  }
  if (const auto set = database->execute("PRAGMA synchronous = EXTRA"); !set) return fail(set);
  return std::make_unique<SqliteStore>(std::move(*database), path.string(), std::move(*lock));
}

Result<std::unique_ptr<sm::Store>> open_memory_store() {
  auto database = Database::open(":memory:");
  if (auto made = database.and_then(create_tables); !made) return fail(made);
  return std::make_unique<SqliteStore>(std::move(*database), "memory", File(nullptr, fclose));
}

}  // namespace weft::store
