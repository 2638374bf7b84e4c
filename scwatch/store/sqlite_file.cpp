#include "scwatch/store/sqlite_file.hpp"

#include <fcntl.h>

#include <condition_variable>

#include "libbase/ids.hpp"
#include "libcomm/proto/frame.hpp"
#include "libcomm/proto/state_names.hpp"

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
// SQLite starts its log over at 1,000 pages. A log that a large commit made longer is then cut to this.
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

// SQLite would take an empty file for a new one and delete its log, and would fill a last page with zeros.
void check_size(std::uintmax_t bytes) {
  constexpr std::uintmax_t kSmallestPage = 512;
  if (bytes == 0) throw StoreFailure{"the file is empty"};
  if (bytes % kSmallestPage != 0) throw StoreFailure{"it is cut short, or is not a database"};
}

void check_database(SqliteDatabase& database) {
  const int version = database.number("PRAGMA user_version");
  if (version > kSchemaVersion) {
    throw StoreFailure{fmt::format("its schema is version {}, and this scwatch reads up to {}; upgrade scwatch",
                                   version, kSchemaVersion),
                       false};
  }
  if (version < 1) throw StoreFailure{"it is cut short, or some other program's database"};
  // The check gets no argument, because some versions take one for a limit and others for a table's name.
  if (database.number("SELECT count(*) FROM pragma_quick_check WHERE quick_check != 'ok'") > 0)
    throw StoreFailure{"it is cut short or damaged"};
}

void configure(SqliteDatabase& database) {
  database.execute(
      fmt::format("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA secure_delete = ON; "
                  "PRAGMA journal_size_limit = {}",
                  kLogBytes));
}

void parse_rows(std::string_view table, const TableRows& rows,
                const std::function<Message*(const RowKey&)>& target_for) {
  for (const auto& [key, record] : rows) {
    if (parse_message(record, *target_for(key))) continue;
    const std::string row = std::visit([](const auto& value) { return fmt::format("{}", value); }, key);
    throw StoreFailure{fmt::format("row {} of {} is damaged", printable(row), table)};
  }
}

}  // namespace

Result<std::unique_ptr<SqliteFile>> SqliteFile::open(const Path& file, Tell tell) {
  std::unique_ptr<SqliteFile> store(new SqliteFile(file, std::move(tell)));
  const auto opened = store->attempt("open", [&] { store->read_rows(); });
  if (!opened) return fail(opened.error());
  return store;
}

SqliteFile::~SqliteFile() {
  patrol_ = {};
  if (database_) database_->set_tidy_on_close(has_committed_ && loss_.empty() && files_.find_loss().empty());
}

void SqliteFile::read_rows() {
  std::error_code error;
  const auto size = std::filesystem::file_size(file_, error);
  if (error && error != std::errc::no_such_file_or_directory) throw StoreFailure{error.message(), false};
  if (error) {
    create();
  } else {
    check_size(size);
  }
  database_.emplace(file_);
  check_database(*database_);
  configure(*database_);
  for (const auto table : kTables) rows_[table] = database_->read(table);
  for (auto& [job, spec] : rows_["specs"]) {
    if (spec.starts_with(spec_padding())) spec = spec.substr(spec_padding().size());
  }
  may_hold_old_specs_ = database_->number("PRAGMA auto_vacuum") == 0;
  // If this row is damaged, load() says so.
  for (const auto& [key, record] : rows_["cluster"]) {
    if (pb::ClusterRecord cluster; parse_message(record, cluster)) term_ = Term{cluster.term()};
  }
}

Result<pb::Batch> SqliteFile::load() {
  const std::scoped_lock lock(mutex_);
  pb::Batch all;
  const auto parse = [this](std::string_view table, const auto& target_for) {
    parse_rows(table, rows_[table], target_for);
  };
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

CommitResult SqliteFile::commit(Term term, const pb::Batch& batch) {
  const std::scoped_lock lock(mutex_);
  if (term < term_) {
    return {CommitResult::Outcome::kDeposed, fmt::format("the store {} is at term {}, and refuses term {}",
                                                         file_.native(), raw(term_), raw(term))};
  }
  const auto written = attempt("write", [&] {
    if (has_committed_) {
      repair();
    } else {
      clean_up_after_earlier_runs();
    }
    write(changes_in(term, batch));
    term_ = term;
    version_ = batch.cluster().version();
    witness_.note(version_);
    if (log_holds_old_specs_) database_->empty_log();
    log_holds_old_specs_ = false;
    files_.accept_own_writes();
    // The files may have gone while they were being written.
    repair();
    if (!has_committed_) patrol_ = std::jthread([this](const std::stop_token& stop) { patrol(stop); });
    has_committed_ = true;
  });
  if (!written) return {CommitResult::Outcome::kFailed, written.error().message};
  return {};
}

// Runs `work`, and turns a failure that it throws into a message for the user.
Result<> SqliteFile::attempt(std::string_view verb, const std::function<void()>& work) {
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

std::vector<SqliteFile::Change> SqliteFile::changes_in(Term term, const pb::Batch& batch) {
  std::vector<Change> changes;
  const auto put = [&](std::string_view table, RowKey key, const Message& record) {
    changes.push_back({table, std::move(key), record.SerializeAsString()});
  };
  const auto remove_spec = [&](std::uint64_t job) {
    if (rows_["specs"].contains(job) || batch.specs().contains(job)) changes.push_back({"specs", job});
  };
  pb::ClusterRecord cluster = batch.cluster();
  cluster.set_term(raw(term));
  put("cluster", std::uint64_t{1}, cluster);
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

void SqliteFile::write(std::vector<Change> changes) {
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

// Writes all the rows under another name, so that the file with the real name is always whole.
void SqliteFile::write_draft() try {
  // The file is made here with a private mode, which SQLite gives its other files too. Environments are secret.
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

void SqliteFile::create() {
  std::error_code ignored;
  if (witness_.has_seen_a_commit() || std::filesystem::exists(file_.native() + "-wal", ignored))
    throw StoreFailure{"it is missing, though there was one here"};
  write_draft();
  check_call(rename(draft().c_str(), file_.c_str()));
}

// Replaces the files with new ones that hold the rows and nothing else.
void SqliteFile::write_out_again() {
  write_draft();
  database_.reset();
  remove_tree(file_.native() + "-wal");
  check_call(rename(draft().c_str(), file_.c_str()));
  files_.adopt_store();
  witness_.start_over(version_);
  sync_folder(file_.parent_path());
  sync_folder(file_.parent_path().parent_path());
  database_.emplace(file_);
  configure(*database_);
}

// Erases the specs that an earlier release or a crash has left. This waits for the first commit, so that a
// store that load() refuses is left as it is.
void SqliteFile::clean_up_after_earlier_runs() {
  remove_tree(draft());
  repair();
  if (!may_hold_old_specs_) return;
  // With an empty log, a crash leaves either the old file or the new one, and both are whole.
  if (database_) database_->empty_log();
  write_out_again();
  may_hold_old_specs_ = false;
}

// Writes the store out again if anything has happened to its files.
void SqliteFile::repair() {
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

// Checks the files every second. An idle watcher commits nothing, but its restart needs them all the same.
void SqliteFile::patrol(const std::stop_token& stop) {
  std::condition_variable_any stopped;
  std::unique_lock lock(mutex_);
  bool has_complained = false;
  while (true) {
    stopped.wait_for(lock, stop, kPatrolInterval, [] { return false; });
    if (stop.stop_requested()) return;
    if (loss_.empty()) loss_ = files_.find_loss();
    const Result<> repaired = loss_.empty() ? Result<>() : attempt("write", [this] { repair(); });
    if (!repaired && !has_complained) tell_({Level::kError, {}, repaired.error().message});
    has_complained = !repaired;
  }
}

}  // namespace sc
