// The store on SQLite. Each row holds one Protobuf record from core/records.proto.
#include <fcntl.h>

#include <functional>
#include <variant>

#include <sqlite3.h>

#include "libbase/overloaded.hpp"
#include "libcomm/frame.hpp"
#include "libcomm/state_names.hpp"
#include "scwatch/store.hpp"
#include "scwatch/store_checks.hpp"

namespace sc {
namespace {

constexpr const char* kSchema = R"(
  CREATE TABLE cluster (id INTEGER PRIMARY KEY, record BLOB NOT NULL);
  CREATE TABLE nodes (name TEXT PRIMARY KEY, record BLOB NOT NULL);
  CREATE TABLE jobs (id INTEGER PRIMARY KEY, record BLOB NOT NULL);
  CREATE TABLE specs (id INTEGER PRIMARY KEY, record BLOB NOT NULL);
  CREATE TABLE events (id INTEGER PRIMARY KEY, record BLOB NOT NULL);
)";

struct Failure {
  std::string what;
  bool is_damage = true;  // and not trouble with the disk, which will pass
};

class SqliteStore : public Store {
 public:
  explicit SqliteStore(Path file) : file_(std::move(file)), witness_(file_) {}

  Result<> open() {
    return attempt("open", [this] {
      std::error_code error;
      const auto size = std::filesystem::file_size(file_, error);
      if (error && error != std::errc::no_such_file_or_directory) throw Failure{error.message(), false};
      error ? create() : check_size(size);
      connect(file_);
      const int version = number("PRAGMA user_version");
      if (version > kSchemaVersion) {
        throw Failure{fmt::format("its schema is version {}, and this scwatch reads up to {}; upgrade scwatch",
                                  version, kSchemaVersion),
                      false};
      }
      if (version < 1) throw Failure{"it is cut short, or some other program's database"};
      // With no argument, which some versions take for a limit and others for a table's name.
      if (number("SELECT count(*) FROM pragma_quick_check WHERE quick_check != 'ok'") > 0)
        throw Failure{"it is cut short or damaged"};
      execute("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA secure_delete = FAST");
    });
  }

  Result<pb::Batch> load() override {
    pb::Batch all;
    const auto loaded = attempt("read", [&] {
      read("cluster", [&](std::uint64_t) { return all.mutable_cluster(); });
      read("nodes", [&](std::uint64_t) { return all.add_nodes(); });
      read("jobs", [&](std::uint64_t) { return all.add_jobs(); });
      read("specs", [&](std::uint64_t job) { return &(*all.mutable_specs())[job]; });
      read("events", [&](std::uint64_t) { return all.add_events(); });
      auto whole = witness_.check(all.cluster().version()).and_then([&] { return check_records(all); });
      if (!whole) throw Failure{whole.error().message};
    });
    return loaded.map([&] { return std::move(all); });
  }

  Result<> commit(const pb::Batch& batch) override {
    return attempt("write", [&] {
      execute("BEGIN IMMEDIATE");
      put("cluster", 1U, batch.cluster());
      for (const auto& node : batch.nodes()) put("nodes", node.name(), node);
      for (const auto& [job, spec] : batch.specs()) put("specs", job, spec);
      for (const auto& job : batch.jobs()) {
        put("jobs", job.view().id(), job);
        if (has_ended(job.view().state())) remove("specs", job.view().id());
      }
      for (const auto job : batch.dropped_jobs()) {
        remove("jobs", job);
        remove("specs", job);
      }
      for (const auto& event : batch.events()) put("events", event.seq(), event);
      execute(fmt::format("DELETE FROM events WHERE id < {}; COMMIT", batch.first_kept_event()));
      witness_.note(batch.cluster().version());
      set_tidy_on_close(true);
    });
  }

 private:
  using Statement = std::unique_ptr<sqlite3_stmt, decltype(&sqlite3_finalize)>;
  using Key = std::variant<std::uint64_t, std::string>;

  // Failure goes no further than this, and spares each call below its own check.
  Result<> attempt(std::string_view verb, const std::function<void()>& work) {
    try {
      work();
      return {};
    } catch (const Failure& failure) {
      sqlite3_exec(database_.get(), "ROLLBACK", nullptr, nullptr, nullptr);
      const std::string advice =
          fmt::format(". It was left as it is; restore the folder {}, or move it away to start with no jobs",
                      file_.parent_path().native());
      return fail("cannot {} the store {}: {}{}", verb, file_.native(), failure.what,
                  failure.is_damage ? advice : "");
    }
  }

  // SQLite would take an empty file for a new one and delete its log, and would fill a last page with zeros.
  static void check_size(std::uintmax_t bytes) {
    constexpr std::uintmax_t kSmallestPage = 512;
    if (bytes == 0) throw Failure{"the file is empty"};
    if (bytes % kSmallestPage != 0) throw Failure{"it is cut short, or is not a database"};
  }

  // Under another name, so that a file with the real one has always been whole.
  void create() {
    std::error_code ignored;
    if (witness_.has_seen_a_commit() || std::filesystem::exists(file_.native() + "-wal", ignored))
      throw Failure{"it is missing, though there was one here"};
    const Path draft = file_.native() + ".new";
    // SQLite gives its other files this one's mode, and jobs' environments are secret.
    const auto made = open_file(draft, O_RDWR | O_CREAT | O_TRUNC);
    if (!made) throw Failure{made.error().message, false};
    connect(draft);
    execute(
        fmt::format("PRAGMA synchronous = OFF; PRAGMA journal_mode = OFF; BEGIN; {} PRAGMA user_version = {}; "
                    "COMMIT; PRAGMA journal_mode = WAL",
                    kSchema, kSchemaVersion));
    set_tidy_on_close(true);
    database_.reset();
    if (fsync(made->get()) != 0 || rename(draft.c_str(), file_.c_str()) != 0)
      throw Failure{errno_text(errno), false};
  }

  void connect(const Path& file) {
    sqlite3* opened = nullptr;
    const int code = sqlite3_open_v2(file.c_str(), &opened, SQLITE_OPEN_READWRITE, nullptr);
    database_.reset(opened);
    check(code);
    sqlite3_busy_timeout(opened, 2000);
    set_tidy_on_close(false);
    // Otherwise SQLite maps its index from a file, and a disk that turns read-only kills us with SIGBUS.
    execute("PRAGMA locking_mode = EXCLUSIVE");
  }

  // Closing folds the log into the file, which must not happen to a store that is being refused.
  void set_tidy_on_close(bool tidy) {
    sqlite3_db_config(database_.get(), SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, tidy ? 0 : 1, nullptr);
  }

  int check(int code) const {
    if (code == SQLITE_OK || code == SQLITE_ROW || code == SQLITE_DONE) return code;
    const int cause = code == SQLITE_IOERR || code == SQLITE_CANTOPEN ? system_error() : 0;
    throw Failure{sqlite3_errmsg(database_.get()) + (cause == 0 ? "" : fmt::format(" ({})", errno_text(cause))),
                  code == SQLITE_CORRUPT || code == SQLITE_NOTADB || code == SQLITE_ERROR};
  }

  // SQLite does not keep it for every failure, a commit's among them.
  int system_error() const {
    const int latest = errno;
    const int kept = sqlite3_system_errno(database_.get());
    return kept != 0 ? kept : latest;
  }

  void execute(const std::string& sql) {
    check(sqlite3_exec(database_.get(), sql.c_str(), nullptr, nullptr, nullptr));
  }

  Statement prepare(const std::string& sql) {
    sqlite3_stmt* statement = nullptr;
    check(sqlite3_prepare_v2(database_.get(), sql.c_str(), -1, &statement, nullptr));
    return {statement, sqlite3_finalize};
  }

  int number(const std::string& sql) {
    const Statement query = prepare(sql);
    check(sqlite3_step(query.get()));
    return sqlite3_column_int(query.get(), 0);
  }

  void read(std::string_view table, const std::function<Message*(std::uint64_t)>& target_for) {
    const Statement query = prepare(fmt::format("SELECT rowid, record FROM {} ORDER BY rowid", table));
    while (check(sqlite3_step(query.get())) == SQLITE_ROW) {
      const auto id = static_cast<std::uint64_t>(sqlite3_column_int64(query.get(), 0));
      const auto* bytes = static_cast<const char*>(sqlite3_column_blob(query.get(), 1));
      const auto size = static_cast<std::size_t>(sqlite3_column_bytes(query.get(), 1));
      if (!parse_message({bytes, size}, *target_for(id)))
        throw Failure{fmt::format("row {} of {} is damaged", id, table)};
    }
  }

  void put(std::string_view table, const Key& key, const Message& record) {
    const Statement insert = prepare(fmt::format("INSERT OR REPLACE INTO {} VALUES (?, ?)", table));
    const std::string bytes = record.SerializeAsString();
    check(std::visit(Overloaded{[&](std::uint64_t id) {
                                  return sqlite3_bind_int64(insert.get(), 1, static_cast<sqlite3_int64>(id));
                                },
                                [&](const std::string& name) {
                                  return sqlite3_bind_text(insert.get(), 1, name.c_str(), -1, nullptr);
                                }},
                     key));
    check(sqlite3_bind_blob64(insert.get(), 2, bytes.data(), bytes.size(), nullptr));
    check(sqlite3_step(insert.get()));
  }

  void remove(std::string_view table, std::uint64_t id) {
    execute(fmt::format("DELETE FROM {} WHERE id = {}", table, id));
  }

  Path file_;
  StoreWitness witness_;
  std::unique_ptr<sqlite3, decltype(&sqlite3_close)> database_{nullptr, sqlite3_close};
};

}  // namespace

Result<std::unique_ptr<Store>> open_sqlite_store(const Path& file) {
  auto store = std::make_unique<SqliteStore>(file);
  if (const auto opened = store->open(); !opened) return fail(opened.error());
  return store;
}

}  // namespace sc
