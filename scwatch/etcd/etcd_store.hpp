// The store of several watchers. It keeps a copy of what etcd holds, so that a standby that takes over has only
// the last few commits to read.
#pragma once

#include "libcomm/loop/worker.hpp"
#include "scwatch/etcd/etcd_keys.hpp"

namespace sc {

class EtcdStore : public Store {
 public:
  // `is_ours` says that nobody else uses this etcd.
  EtcdStore(EventLoop& loop, const EtcdAccess& access, const ClusterKey& key, bool is_ours);

  Result<pb::Batch> load() override;
  void commit(Term term, std::shared_ptr<const pb::Batch> batch,
              std::function<void(CommitResult)> done) override;

  // These two do what the effects SwapLeader and LoadStore ask for.
  void swap_leader(pb::LeaderRecord expected, pb::LeaderRecord desired,
                   std::function<void(Result<pb::LeaderRecord>)> done);
  void load(Term term, std::function<void(Result<pb::Batch>)> done);
  // Brings the copy up to date in the background. A standby calls it now and then.
  void follow();

 private:
  class Copy;

  void write_snapshot_if_due(Term term);

  bool is_ours_;
  // The threads share these, because a stuck call can outlive the store. A swap never waits behind a commit,
  // nor a commit behind a snapshot.
  std::shared_ptr<Copy> copy_;
  std::shared_ptr<EtcdKeys> swap_keys_;
  std::shared_ptr<EtcdKeys> snapshot_keys_;
  Worker commit_thread_;
  Worker swap_thread_;
  Worker snapshot_thread_;
  bool is_following_ = false;
  bool is_writing_snapshot_ = false;
};

}  // namespace sc
