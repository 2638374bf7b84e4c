// The watcher's state folder, and which part of the store is in it. Every call blocks.
//
//   store.db*   The SQLite store.
//   etcd-ID/    The data of this host's member of the etcd with that id.
//   holding     One line that says which of the two counts. A cluster that never had several watchers lacks it.
//   retired/    The last store that another took the place of, unless it was exported.
//
// Each change of the holding is one durable rename, so a crash leaves either the old state or the new.
#pragma once

#include "libbase/config/config.hpp"
#include "scwatch/core/state/election.pb.h"
#include "scwatch/core/state/records.pb.h"

namespace sc {

inline Path watcher_folder(const Config& config) { return config.state_dir / "scwatch"; }

inline bool is_on_sites_etcd(const pb::Holding& holding) {
  return holding.kind() == pb::Holding::MEMBER && holding.id() == 0;
}

class StoreFolder {
 public:
  explicit StoreFolder(const Config& config) : path_(watcher_folder(config)) {}

  const Path& path() const { return path_; }
  Path sqlite_file() const { return path_ / "store.db"; }
  Path member_folder(std::uint64_t id) const { return path_ / fmt::format("etcd-{:016x}", id); }

  // Returns NOTHING if the files that the holding names are gone.
  Result<pb::Holding> holding() const;
  Result<> set_holding(const pb::Holding& holding) const;
  // Makes `next` the holding, and clears away all that it does not name.
  Result<> switch_to(const pb::Holding& next, bool keeps_a_copy) const;
  // Notes that a watcher that runs alone is about to use the SQLite store.
  Result<> run_alone(const pb::Holding& holding) const;

  // Returns all that the SQLite store holds, and leaves that in the one file, with no log beside it.
  Result<pb::Batch> read_sqlite() const;
  // Replaces the SQLite store with one that holds `all`.
  Result<> write_sqlite(const pb::Batch& all) const;

 private:
  Path path_;
};

}  // namespace sc
