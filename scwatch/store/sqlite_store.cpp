// The store on SQLite. Each row holds one Protobuf record from core/records.proto.
//
// A copy of the rows stays in memory, so the store can write itself out again whatever happens to its files.
#include <fcntl.h>

#include <condition_variable>
#include <mutex>
#include <thread>

#include "libcomm/proto/frame.hpp"
#include "libcomm/proto/state_names.hpp"
#include "scwatch/store/sqlite_database.hpp"
#include "scwatch/store/store.hpp"
#include "scwatch/store/store_checks.hpp"

namespace sc {
namespace {

constexpr const char* kSchema = R"(
  CREATE TABLE cluster (id INTEGER PRIMARY KEY, record BLOB NOT NULL);
  CREATE TABLE nodes (name TEXT PRIMARY KEY, record BLOB NOT NULL);
  CREATE TABLE jobs (id INTEGER PRIMARY KEY, record BLOB NOT NULL);
  CREATE TABLE specs (id INTEGER PRIMARY KEY, record BLOB NOT NULL);
  CREATE TABLE events (id INTEGER PRIMARY KEY, record BLOB NOT NULL);
)";
constexpr std::array<std::string_view, 5> kTables{"cluster", "nodes", "jobs", "specs", "events"};
constexpr std::size_t kPageBytes = 4096;
// SQLite starts its log over at 1,000 pages. One that a large commit made longer is then cut to this.
constexpr std::size_t kLogBytes = 4 * kMiB;
constexpr Duration kPatrolInterval = 1s;

// SQLite keeps up to a page of a row in the table's tree, and leaves stray copies there when it moves rows.
// The rest of the row has pages to itself, which secure_delete erases. So a page of padding comes before each
// spec. It sets `ranks` over and over, and Protobuf takes the last value, which is the spec's own.
const std::string& spec_padding() {
  static const std::string padding = [] {
    pb::JobSpec filler;
    filler.set_ranks(1);
    std::string bytes;
    while (bytes.size() < kPageBytes) filler.AppendToString(&bytes);
    return bytes;
  }();
  return padding;
}

void put_row(SqliteDatabase& database, std::string_view table, const RowKey& key, const std::string& record) {
  database.put(table, key, table == "specs" ? spec_padding() + record : record);
}

template <typename Value>
Value value_or_throw(Result<Value> result) {
  if (!result) throw StoreFailure{result.error().message, false};
  return std::move(*result);
}

void check_call(int returned) {
  if (returned != 0) throw StoreFailure{errno_text(errno), false};
}

// Makes the names in a folder survive a loss of power.
void sync_folder(const Path& folder) {
  if (const auto opened = open_file(folder, O_RDONLY | O_DIRECTORY)) fsync(opened->get());
}

class SqliteStore : public Store {
 public:
  SqliteStore(Path file, std::function<void(const LogLine&)> tell)
      : file_(std::move(file)), tell_(std::move(tell)), witness_(file_), files_(file_) {}

  ~SqliteStore() override {
    patrol_ = {};
    if (database_) database_->set_tidy_on_close(has_committed_ && loss_.empty() && files_.find_loss().empty());
  }

  Result<> open() {
    return attempt("open", [this] {
      std::error_code error;
      const auto size = std::filesystem::file_size(file_, error);
      if (error && error != std::errc::no_such_file_or_directory) throw StoreFailure{error.message(), false};
      if (error) {
        create();
      } else {
        check_size(size);
      }
      database_.emplace(file_);
      check_database();
      configure();
      for (const auto table : kTables) rows_[table] = database_->read(table);
      for (auto& [job, spec] : rows_["specs"]) {
        if (spec.starts_with(spec_padding())) spec = spec.substr(spec_padding().size());
      }
      may_hold_old_specs_ = database_->number("PRAGMA auto_vacuum") == 0;
    });
  }

  Result<pb::Batch> load() override {
    const std::scoped_lock lock(mutex_);
    pb::Batch all;
    const auto loaded = attempt("read", [&] {
      parse("cluster", [&](const RowKey&) { return all.mutable_cluster(); });
      parse("nodes", [&](const RowKey&) { return all.add_nodes(); });
      parse("jobs", [&](const RowKey&) { return all.add_jobs(); });
      parse("specs", [&](const RowKey& job) { return &(*all.mutable_specs())[std::get<std::uint64_t>(job)]; });
      parse("events", [&](const RowKey&) { return all.add_events(); });
      auto whole = witness_.check(all.cluster().version()).and_then([&] { return check_records(all); });
      if (!whole) throw StoreFailure{whole.error().message};
    });
    return loaded.map([&] { return std::move(all); });
  }

  Result<> commit(const pb::Batch& batch) override {
    const std::scoped_lock lock(mutex_);
    return attempt("write", [&] {
      if (has_committed_) {
        repair();
      } else {
        clean_up_after_earlier_runs();
      }
      write(changes_in(batch));
      version_ = batch.cluster().version();
      witness_.note(version_);
      if (log_holds_old_specs_) database_->empty_log();
      log_holds_old_specs_ = false;
      files_.accept_own_writes();
      // The files may have gone while we wrote.
      repair();
      if (!has_committed_) patrol_ = std::jthread([this](const std::stop_token& stop) { patrol(stop); });
      has_committed_ = true;
    });
  }

 private:
  struct Change {
    std::string_view table;
    RowKey key;
    std::optional<std::string> record;  // none: the row is deleted
  };

  Result<> attempt(std::string_view verb, const std::function<void()>& work) {
    Result<> outcome;
    try {
      work();
    } catch (const StoreFailure& failure) {
      if (database_) database_->roll_back();
      const std::string advice =
          fmt::format(". It was left as it is; restore the folder {}, or move it away to start with no jobs",
                      file_.parent_path().native());
      outcome = fail("cannot {} the store {}: {}{}{}", verb, file_.native(),
                     loss_.empty() ? "" : loss_ + ", and writing it out again failed: ", failure.what,
                     failure.is_damage ? advice : "");
    } catch (const std::system_error& error) {
      outcome = fail("cannot {} the store {}: cannot start a thread: {}", verb, file_.native(), error.what());
    }
    files_.accept_own_writes();
    return outcome;
  }

  // SQLite would take an empty file for a new one and delete its log, and would fill a last page with zeros.
  static void check_size(std::uintmax_t bytes) {
    constexpr std::uintmax_t kSmallestPage = 512;
    if (bytes == 0) throw StoreFailure{"the file is empty"};
    if (bytes % kSmallestPage != 0) throw StoreFailure{"it is cut short, or is not a database"};
  }

  void check_database() {
    const int version = database_->number("PRAGMA user_version");
    if (version > kSchemaVersion) {
      throw StoreFailure{
          fmt::format("its schema is version {}, and this scwatch reads up to {}; upgrade scwatch", version,
                      kSchemaVersion),
          false};
    }
    if (version < 1) throw StoreFailure{"it is cut short, or some other program's database"};
    // With no argument, which some versions take for a limit and others for a table's name.
    if (database_->number("SELECT count(*) FROM pragma_quick_check WHERE quick_check != 'ok'") > 0)
      throw StoreFailure{"it is cut short or damaged"};
  }

  void configure() {
    database_->execute(
        fmt::format("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA secure_delete = ON; "
                    "PRAGMA journal_size_limit = {}",
                    kLogBytes));
  }

  void parse(std::string_view table, const std::function<Message*(const RowKey&)>& target_for) {
    for (const auto& [key, record] : rows_[table]) {
      if (parse_message(record, *target_for(key))) continue;
      const std::string row = std::visit([](const auto& value) { return fmt::format("{}", value); }, key);
      throw StoreFailure{fmt::format("row {} of {} is damaged", printable(row), table)};
    }
  }

  std::vector<Change> changes_in(const pb::Batch& batch) {
    std::vector<Change> changes;
    const auto put = [&](std::string_view table, RowKey key, const Message& record) {
      changes.push_back({table, std::move(key), record.SerializeAsString()});
    };
    const auto remove_spec = [&](std::uint64_t job) {
      if (rows_["specs"].contains(job) || batch.specs().contains(job)) changes.push_back({"specs", job});
    };
    put("cluster", std::uint64_t{1}, batch.cluster());
    for (const auto& node : batch.nodes()) put("nodes", node.name(), node);
    for (const auto& [job, spec] : batch.specs()) put("specs", job, spec);
    for (const auto& job : batch.jobs()) {
      put("jobs", job.view().id(), job);
      if (has_ended(job.view().state())) remove_spec(job.view().id());
    }
    for (const std::uint64_t job : batch.dropped_jobs()) {
      changes.push_back({"jobs", job});
      remove_spec(job);
    }
    for (const auto& event : batch.events()) {
      if (event.seq() >= batch.first_kept_event()) put("events", event.seq(), event);
    }
    for (const std::uint64_t seq : batch.dropped_events()) changes.push_back({"events", seq});
    for (const auto& [seq, event] : rows_["events"]) {
      if (seq >= RowKey(batch.first_kept_event())) break;
      changes.push_back({"events", seq});
    }
    return changes;
  }

  void write(std::vector<Change> changes) {
    database_->execute("BEGIN IMMEDIATE");
    for (const auto& [table, key, record] : changes) {
      if (record) {
        put_row(*database_, table, key, *record);
      } else {
        database_->remove(table, key);
        if (table == "specs") log_holds_old_specs_ = true;
      }
    }
    database_->execute("COMMIT");
    for (auto& [table, key, record] : changes) {
      if (record) {
        rows_[table][key] = std::move(*record);
      } else {
        rows_[table].erase(key);
      }
    }
  }

  Path draft() const { return file_.native() + ".new"; }

  // Writes all the rows under another name, so that a file with the real one has always been whole.
  void write_draft() try {
    // SQLite gives its other files this one's mode, and jobs' environments are secret.
    const Fd made = value_or_throw(open_file(draft(), O_RDWR | O_CREAT | O_TRUNC));
    {
      SqliteDatabase database(draft());
      database.execute(
          fmt::format("PRAGMA page_size = {}; PRAGMA synchronous = OFF; PRAGMA journal_mode = OFF; PRAGMA "
                      "auto_vacuum = FULL; "
                      "BEGIN; {} PRAGMA user_version = {}",
                      kPageBytes, kSchema, kSchemaVersion));
      for (const auto& [table, rows] : rows_) {
        for (const auto& [key, record] : rows) put_row(database, table, key, record);
      }
      database.execute("COMMIT; PRAGMA journal_mode = WAL");
      database.set_tidy_on_close(true);
    }
    check_call(fsync(made.get()));
  } catch (const StoreFailure&) {
    remove_tree(draft());
    throw;
  }

  void create() {
    std::error_code ignored;
    if (witness_.has_seen_a_commit() || std::filesystem::exists(file_.native() + "-wal", ignored))
      throw StoreFailure{"it is missing, though there was one here"};
    write_draft();
    check_call(rename(draft().c_str(), file_.c_str()));
  }

  // Replaces the files with new ones that hold the rows and nothing else.
  void write_out_again() {
    write_draft();
    database_.reset();
    remove_tree(file_.native() + "-wal");
    check_call(rename(draft().c_str(), file_.c_str()));
    files_.adopt_store();
    witness_.start_over(version_);
    sync_folder(file_.parent_path());
    sync_folder(file_.parent_path().parent_path());
    database_.emplace(file_);
    configure();
  }

  // This waits for the first commit, so that a store that load() refuses is left as it is.
  void clean_up_after_earlier_runs() {
    remove_tree(draft());
    repair();
    if (!may_hold_old_specs_) return;
    // With an empty log, a crash leaves either the old file or the new one, and both are whole.
    if (database_) database_->empty_log();
    write_out_again();
    may_hold_old_specs_ = false;
  }

  void repair() {
    if (loss_.empty()) loss_ = files_.find_loss();
    if (loss_.empty()) return;
    const auto displaced = value_or_throw(files_.reclaim_folder());
    if (displaced) {
      tell_({Level::kWarning,
             {},
             fmt::format("moved the store that was put in the place of this one to {}; to use it, stop scwatch "
                         "first, and otherwise delete it",
                         displaced->native())});
    }
    write_out_again();
    files_.accept_own_writes();
    tell_({Level::kWarning, {}, fmt::format("{}; wrote the whole store out again, so nothing is lost", loss_)});
    loss_.clear();
  }

  // An idle watcher commits nothing, but its restart needs the files all the same.
  void patrol(const std::stop_token& stop) {
    std::condition_variable_any stopped;
    std::unique_lock lock(mutex_);
    bool has_complained = false;
    while (!stopped.wait_for(lock, stop, kPatrolInterval, [&] { return stop.stop_requested(); })) {
      if (loss_.empty()) loss_ = files_.find_loss();
      const Result<> repaired = loss_.empty() ? Result<>() : attempt("write", [this] { repair(); });
      if (!repaired && !has_complained) tell_({Level::kError, {}, repaired.error().message});
      has_complained = !repaired;
    }
  }

  Path file_;
  std::function<void(const LogLine&)> tell_;
  std::mutex mutex_;  // between the caller and the patrol, for all that follows
  StoreWitness witness_;
  StoreFiles files_;
  std::optional<SqliteDatabase> database_;
  std::map<std::string_view, TableRows> rows_;  // by table, as of the last commit
  std::uint64_t version_ = 0;
  std::string loss_;  // what happened to the files, until they are written again
  bool has_committed_ = false;
  // Release 0.1.0 did not erase what it deleted. Its files are the ones without auto_vacuum.
  bool may_hold_old_specs_ = false;
  // At first it may, since the last run can have died between a job's end and emptying the log.
  bool log_holds_old_specs_ = true;
  std::jthread patrol_;
};

}  // namespace

Result<std::unique_ptr<Store>> open_sqlite_store(const Path& file, std::function<void(const LogLine&)> tell) {
  auto store = std::make_unique<SqliteStore>(file, std::move(tell));
  if (const auto opened = store->open(); !opened) return fail(opened.error());
  return store;
}

}  // namespace sc
