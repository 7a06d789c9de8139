#include "weft/store/state_copy.hpp"

#include "weft/base/text.hpp"
#include "weft/store/database.hpp"
#include "weft/store/sqlite_store.hpp"

namespace weft::store {
namespace {

Result<void> copy_state(Database& source, sm::Store& copy) {
  std::int64_t version = 0;
  Result<void> done = source.execute("PRAGMA query_only = ON; BEGIN").and_then([&] {
    return source.query("PRAGMA user_version", {},
                        [&](const auto& row) { version = row.number(0); });
  });
  if (!done) return done;
  if (version < 1) return fail("it is not a state file of weft");
  if (version > kFormatVersion) return fail("it has format {}, from a newer weft", version);

  fabric::KnownLids lids;
  done = source.query("SELECT port_guid, lid FROM lids", {}, [&](const auto& row) {
    lids.emplace(Guid(row.number(0)), Lid(row.number(1)));
  });
  if (done) done = copy.save_lids(lids);
  const auto read = source.query("SELECT name, value FROM items", {}, [&](const auto& row) {
    if (done) done = copy.save(row.bytes(0), row.bytes(1));
  });
  return read ? done : read;
}

}  // namespace

Result<std::unique_ptr<sm::Store>> open_copy_of_store(const std::filesystem::path& directory) {
  auto copy = open_memory_store();
  const std::filesystem::path path = std::filesystem::absolute(directory / "state.db");
  std::error_code error;
  if (!copy || symlink_status(path, error).type() == std::filesystem::file_type::not_found) {
    return copy;
  }
  const auto copied =
      Database::open(path).and_then([&](Database source) { return copy_state(source, **copy); });
  if (!copied) return fail("cannot read {}: {}.", path.string(), copied.error().message);
  return copy;
}

}  // namespace weft::store
