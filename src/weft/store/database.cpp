#include "weft/store/database.hpp"

#include "weft/base/text.hpp"

namespace weft::store {

std::string Database::Row::bytes(int column) const {
  const auto* data = static_cast<const char*>(sqlite3_column_blob(statement_, column));
  return {data, data + sqlite3_column_bytes(statement_, column)};
}

Result<Database> Database::open(const std::string& path) {
  Database database;
  sqlite3* connection = nullptr;
  const int status = sqlite3_open_v2(path.c_str(), &connection, SQLITE_OPEN_READWRITE, nullptr);
  database.connection_.reset(connection);
  sqlite3_busy_timeout(connection, 1000);  // someone may be reading it with the sqlite3 tool
  return database.check(status).map([&] { return std::move(database); });
}

Result<void> Database::check(int status) const {
  if (status == SQLITE_OK || status == SQLITE_DONE) return {};
  return fail("{}", printable(sqlite3_errmsg(connection_.get())));
}

Result<void> Database::copy_from(Database& source) {
  sqlite3_backup* copy =
      sqlite3_backup_init(connection_.get(), "main", source.connection_.get(), "main");
  if (copy == nullptr) return check(SQLITE_ERROR);
  const int status = sqlite3_backup_step(copy, -1);
  sqlite3_backup_finish(copy);
  return status == SQLITE_DONE ? Result<void>() : fail("{}", sqlite3_errstr(status));
}

Result<void> Database::execute(const std::string& sql) {
  return check(sqlite3_exec(connection_.get(), sql.c_str(), nullptr, nullptr, nullptr));
}

Result<void> Database::query(std::string_view sql, std::initializer_list<Value> values,
                             const std::function<void(const Row&)>& on_row) {
  sqlite3_stmt* statement = nullptr;
  int status = sqlite3_prepare_v2(connection_.get(), sql.data(), static_cast<int>(sql.size()),
                                  &statement, nullptr);
  const std::unique_ptr<sqlite3_stmt, decltype(&sqlite3_finalize)> owner(statement,
                                                                         sqlite3_finalize);
  for (int index = 0; const Value& value : values) {
    if (status != SQLITE_OK) break;
    const auto* bytes = std::get_if<std::string_view>(&value);
    status = bytes ? sqlite3_bind_blob64(statement, ++index, bytes->empty() ? "" : bytes->data(),
                                         bytes->size(), SQLITE_STATIC)
                   : sqlite3_bind_int64(statement, ++index, std::get<std::int64_t>(value));
  }
  if (status != SQLITE_OK) return check(status);
  while ((status = sqlite3_step(statement)) == SQLITE_ROW) on_row(Row(statement));
  return check(status);
}

Result<void> Database::transact(const std::function<Result<void>()>& work) {
  auto done =
      execute("BEGIN IMMEDIATE").and_then(work).and_then([this] { return execute("COMMIT"); });
  if (!done) std::ignore = execute("ROLLBACK");
  return done;
}

}  // namespace weft::store
