// How the store is laid out in etcd. Every call blocks, and an object serves one thread.
//
// Under a prefix that is derived from the cluster key, there are these keys:
//
//   leader            The LeaderRecord.
//   head              "TERM/VERSION" of the latest commit or takeover. A commit is conditional on being later,
//                     which refuses both a replaced leader and a second copy of the same request.
//   version           That of the latest commit. The next must follow it, even in an etcd that was restored.
//   snapshot          An entry with the whole store at some version.
//   log/VERSION       An entry with one commit. One key makes a commit atomic, however many records it changes.
//   part/VERSION/...  The pieces of an entry that is too large for one request. They are written before it.
#pragma once

#include "libcomm/auth/cluster_key.hpp"
#include "scwatch/core/state/election.pb.h"
#include "scwatch/etcd/entries.pb.h"
#include "scwatch/etcd/etcd_client.hpp"
#include "scwatch/store/store.hpp"

namespace sc {

class EtcdKeys {
 public:
  // What one read of the store finds.
  struct Page {
    std::uint64_t term = 0;
    pb::EtcdEntry snapshot;
    std::vector<pb::EtcdEntry> log;  // If it has kEtcdPage entries, more may follow.
  };

  EtcdKeys(EtcdAccess access, ClusterKey key);

  // Returns the generation of the store, or nothing if this etcd has no store for this cluster.
  Result<std::optional<std::uint32_t>> find_generation(Duration limit = EtcdClient::kLimit);
  // Makes a store that holds `all`, in place of any of an earlier generation.
  Result<> found(std::uint32_t generation, pb::Batch all);

  // These two do what the SwapLeader effect and Store::commit() ask for. The code of a swap's error is ESTALE
  // if etcd has lost a term that it once had.
  Result<pb::LeaderRecord> swap_leader(const pb::LeaderRecord& expected, const pb::LeaderRecord& desired);
  CommitResult commit(Term term, const pb::Batch& batch);

  Result<Page> read_after(std::uint64_t version);
  Result<pb::Batch> open_entry(const pb::EtcdEntry& entry);
  // Replaces the snapshot with `all`, and deletes the log up to the one before. If `compacts`, it also frees
  // that space, which drops the history of every other user of this etcd too.
  Result<> write_snapshot(Term term, const pb::Batch& all, bool compacts);

 private:
  std::string key(std::string_view name) const { return prefix_ + std::string(name); }
  std::string key(std::string_view folder, std::uint64_t version) const;
  std::string part_key(const pb::EtcdEntry& entry, std::uint32_t part) const;
  Result<pb::EtcdEntry> make_entry(std::uint64_t version, std::string_view batch);

  EtcdClient etcd_;
  ClusterKey cluster_key_;
  std::string prefix_;
};

}  // namespace sc
