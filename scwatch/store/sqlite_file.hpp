// Keeps the watcher's records in an SQLite file, one Protobuf record a row. Every call blocks.
//
// A copy of the rows stays in memory. From its first commit on, it writes the store out again if the files are
// deleted, replaced or changed by another program. No file keeps a job's spec once the job's end is committed.
#pragma once

#include <mutex>
#include <thread>

#include "libbase/log_line.hpp"
#include "scwatch/store/sqlite_database.hpp"
#include "scwatch/store/store.hpp"
#include "scwatch/store/store_checks.hpp"

namespace sc {

inline constexpr int kSchemaVersion = 1;

class SqliteFile {
 public:
  // It reports repairs through this function, which any thread may call.
  using Tell = std::function<void(const LogLine&)>;

  // Makes the file if there never was one. A file that is damaged or from a later version is refused, and left
  // as it is. The caller must hold the lock on the file's folder.
  static Result<std::unique_ptr<SqliteFile>> open(const Path& file, Tell tell);
  ~SqliteFile();

  // These two do what their namesakes in Store do.
  Result<pb::Batch> load();
  CommitResult commit(Term term, const pb::Batch& batch);

 private:
  struct Change {
    std::string_view table;
    RowKey key;
    std::optional<std::string> record;  // Empty means that the row is deleted.
  };

  SqliteFile(Path file, Tell tell)
      : file_(std::move(file)), tell_(std::move(tell)), witness_(file_), files_(file_) {}

  Result<> attempt(std::string_view verb, const std::function<void()>& work);
  void read_rows();
  void create();
  std::vector<Change> changes_in(Term term, const pb::Batch& batch);
  void write(std::vector<Change> changes);
  Path draft() const { return file_.native() + ".new"; }
  void write_draft();
  void write_out_again();
  void clean_up_after_earlier_runs();
  void repair();
  void patrol(const std::stop_token& stop);

  Path file_;
  Tell tell_;
  std::mutex mutex_;  // It guards all that follows, which the caller shares with the patrol's thread.
  StoreWitness witness_;
  StoreFiles files_;
  std::optional<SqliteDatabase> database_;
  std::map<std::string_view, TableRows> rows_;  // By table, as of the last commit.
  Term term_{};
  std::uint64_t version_ = 0;
  std::string loss_;  // What has happened to the files. It is cleared once they are written again.
  bool has_committed_ = false;
  // Release 0.1.0 did not erase what it deleted. Its files are the ones without auto_vacuum.
  bool may_hold_old_specs_ = false;
  // This begins as true, since the last run may have died between a job's end and emptying the log.
  bool log_holds_old_specs_ = true;
  std::jthread patrol_;
};

}  // namespace sc
