// Finds the damage to a store that SQLite does not see.
#pragma once

#include <optional>

#include "libbase/os/files.hpp"
#include "scwatch/core/state/records.pb.h"

namespace sc {

// Fails unless all that a store holds fits together. The core relies on this, and asserts much of it.
Result<> check_records(const pb::Batch& all);

// A small file beside the store, with the version of its last commit. To SQLite, a log that is cut short or
// missing looks like commits that never happened.
//
// It is written after each commit and never synced, so it can be behind the store but not ahead.
class StoreWitness {
 public:
  explicit StoreWitness(const Path& store);

  bool has_seen_a_commit() const { return version_at_start_ > 0; }
  // Fails if the store is behind the witness.
  Result<> check(std::uint64_t loaded_version) const;
  void note(std::uint64_t version);
  // Makes a new file, for a store that was written out again.
  void start_over(std::uint64_t version);

 private:
  Path path_;
  std::uint64_t version_at_start_;
  Fd file_;
};

// Notices when the names of the store, its log and its folder's lock no longer lead to the files that we hold
// open, or when another program has written to the store. SQLite would go on with files that no restart finds.
class StoreFiles {
 public:
  explicit StoreFiles(const Path& store);

  // Returns what has happened, as in "/a/store.db was deleted", or an empty string if all is well.
  std::string find_loss() const;
  // Takes the files' new sizes and times for our own doing. A file that has gone stays lost.
  void accept_own_writes();
  // Starts to watch a new store that the caller has just put in place, and that has no log yet.
  void adopt_store();
  // Makes and locks the folder again if need be. A store that someone put there may be their only backup, so it
  // is moved aside, and the result says where to.
  Result<std::optional<Path>> reclaim_folder();

 private:
  struct Sighting {
    std::pair<dev_t, ino_t> identity;
    std::pair<off_t, std::int64_t> size_and_time;
  };
  struct Watched {
    Path path;
    std::optional<Sighting> last;  // It is empty until the file exists.

    // Returns whether the name leads to nothing, or to another file than it did.
    bool has_gone() const;
  };

  static std::optional<Sighting> look_at(const Path& path);

  Watched store_;
  Watched log_;
  Watched lock_;
  Fd retaken_lock_;
};

}  // namespace sc
