// One connection to an SQLite file whose tables each map a key to a record.
#pragma once

#include <map>
#include <memory>
#include <variant>

#include <sqlite3.h>

#include "libbase/os/files.hpp"

namespace sc {

// The store throws this and catches it again, which spares each call to SQLite its own check.
struct StoreFailure {
  std::string what;
  bool is_damage = true;  // False means trouble with the disk, which may pass.
};

using RowKey = std::variant<std::uint64_t, std::string>;
using TableRows = std::map<RowKey, std::string>;

class SqliteDatabase {
 public:
  explicit SqliteDatabase(const Path& file) {
    sqlite3* opened = nullptr;
    const int code = sqlite3_open_v2(file.c_str(), &opened, SQLITE_OPEN_READWRITE, nullptr);
    database_.reset(opened);
    check(code);
    sqlite3_busy_timeout(opened, 2000);
    set_tidy_on_close(false);
    // Without this, SQLite maps its index from a file, and a disk that turns read-only causes a SIGBUS.
    execute("PRAGMA locking_mode = EXCLUSIVE");
  }

  // Sets whether closing folds the log into the file and deletes it. That must not happen to a store that is
  // being refused, or to files that are no longer ours.
  void set_tidy_on_close(bool tidy) {
    sqlite3_db_config(database_.get(), SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, tidy ? 0 : 1, nullptr);
  }

  void execute(const std::string& sql) {
    check(sqlite3_exec(database_.get(), sql.c_str(), nullptr, nullptr, nullptr));
  }

  void roll_back() { sqlite3_exec(database_.get(), "ROLLBACK", nullptr, nullptr, nullptr); }

  // Folds the log into the file, and empties it.
  void empty_log() {
    check(sqlite3_wal_checkpoint_v2(database_.get(), nullptr, SQLITE_CHECKPOINT_TRUNCATE, nullptr, nullptr));
  }

  // Returns the result of a query that gives one number.
  int number(const std::string& sql) {
    const Statement query = prepare(sql);
    check(sqlite3_step(query.get()));
    return sqlite3_column_int(query.get(), 0);
  }

  TableRows read(std::string_view table) {
    const Statement query = prepare(fmt::format("SELECT * FROM {}", table));
    const auto bytes_in = [&](int column) {
      const auto* bytes = static_cast<const char*>(sqlite3_column_blob(query.get(), column));
      return std::string(bytes, bytes + sqlite3_column_bytes(query.get(), column));
    };
    TableRows rows;
    while (check(sqlite3_step(query.get())) == SQLITE_ROW) {
      if (sqlite3_column_type(query.get(), 0) == SQLITE_INTEGER) {
        rows.emplace(static_cast<std::uint64_t>(sqlite3_column_int64(query.get(), 0)), bytes_in(1));
      } else {
        rows.emplace(bytes_in(0), bytes_in(1));
      }
    }
    return rows;
  }

  void put(std::string_view table, const RowKey& key, const std::string& record) {
    const Statement insert = prepare(fmt::format("INSERT OR REPLACE INTO {} VALUES (?, ?)", table));
    bind_key(insert, key);
    check(sqlite3_bind_blob64(insert.get(), 2, record.data(), record.size(), nullptr));
    check(sqlite3_step(insert.get()));
  }

  void remove(std::string_view table, const RowKey& key) {
    const Statement removal = prepare(fmt::format("DELETE FROM {} WHERE id = ?", table));
    bind_key(removal, key);
    check(sqlite3_step(removal.get()));
  }

 private:
  using Statement = std::unique_ptr<sqlite3_stmt, decltype(&sqlite3_finalize)>;

  int check(int code) const {
    if (code == SQLITE_OK || code == SQLITE_ROW || code == SQLITE_DONE) return code;
    const int cause = code == SQLITE_IOERR || code == SQLITE_CANTOPEN ? system_error() : 0;
    throw StoreFailure{
        sqlite3_errmsg(database_.get()) + (cause == 0 ? "" : fmt::format(" ({})", errno_text(cause))),
        code == SQLITE_CORRUPT || code == SQLITE_NOTADB || code == SQLITE_ERROR};
  }

  // Returns the errno behind a failure. SQLite does not keep it for every failure, such as that of a commit.
  int system_error() const {
    const int latest = errno;
    const int kept = sqlite3_system_errno(database_.get());
    return kept != 0 ? kept : latest;
  }

  Statement prepare(const std::string& sql) {
    sqlite3_stmt* statement = nullptr;
    check(sqlite3_prepare_v2(database_.get(), sql.c_str(), -1, &statement, nullptr));
    return {statement, sqlite3_finalize};
  }

  void bind_key(const Statement& statement, const RowKey& key) const {
    if (const auto* id = std::get_if<std::uint64_t>(&key)) {
      check(sqlite3_bind_int64(statement.get(), 1, static_cast<sqlite3_int64>(*id)));
    } else {
      check(sqlite3_bind_text(statement.get(), 1, std::get<std::string>(key).c_str(), -1, nullptr));
    }
  }

  std::unique_ptr<sqlite3, decltype(&sqlite3_close)> database_{nullptr, sqlite3_close};
};

}  // namespace sc
