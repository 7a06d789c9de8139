#pragma once

#include <sqlite3.h>

#include <cstdint>
#include <functional>
#include <initializer_list>
#include <memory>
#include <string>
#include <string_view>
#include <variant>

#include "weft/base/result.hpp"

namespace weft::store {

/// One SQLite connection. Errors are SQLite's own words.
class Database {
 public:
  using Value = std::variant<std::int64_t, std::string_view>;

  class Row {
   public:
    explicit Row(sqlite3_stmt* statement) : statement_(statement) {}
    std::int64_t number(int column) const { return sqlite3_column_int64(statement_, column); }
    std::uint64_t bits(int column) const { return number(column); }
    std::string bytes(int column) const;

   private:
    sqlite3_stmt* statement_;
  };

  static Result<Database> open(const std::string& path);

  /// Takes the contents of another database, which is only read.
  Result<void> copy_from(Database& source);

  /// Runs statements that take and return nothing.
  Result<void> execute(const std::string& sql);

  /// Runs one statement, calling `on_row` for each row that it yields.
  Result<void> query(std::string_view sql, std::initializer_list<Value> values,
                     const std::function<void(const Row&)>& on_row = {});

  /// Commits what `work` did if it succeeds, and otherwise none of it.
  Result<void> transact(const std::function<Result<void>()>& work);

 private:
  Database() = default;
  Result<void> check(int status) const;

  std::unique_ptr<sqlite3, decltype(&sqlite3_close)> connection_{nullptr, sqlite3_close};
};

}  // namespace weft::store
