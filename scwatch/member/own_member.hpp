// Runs this watcher's member of one etcd, and keeps it in order. Every call blocks.
#pragma once

#include "scwatch/etcd/etcd_keys.hpp"
#include "scwatch/member/etcd_process.hpp"
#include "scwatch/member/store_folder.hpp"

namespace sc {

class OwnMember {
 public:
  // `id` is the etcd's, as in pb::Holding.
  OwnMember(const Config& config, const WatcherConfig& own, const ClusterKey& key, std::uint64_t id);

  std::uint64_t id() const { return id_; }
  // Returns the store as this member serves it.
  EtcdKeys& keys() { return keys_; }

  // These two start the member with no data: as the only one, or in place of any that this host had before.
  Result<> start_alone();
  Result<> join();
  // Starts the member from its data if it does not run, and checks it. An error says what is wrong.
  // `hears_majority` says whether most of the watchers are in touch.
  Result<> keep(bool hears_majority);

 private:
  EtcdAccess access_at(std::vector<Address> endpoints) const;
  Result<> start(EtcdLaunch::Mode mode, Words members = {});
  bool is_ours(const EtcdMember& member) const;
  Result<> make_room_to_join();
  Result<> restart();
  bool has_room_on_disk() const;
  Result<> check();
  Result<> correct_peer_urls();

  const Config& config_;
  const WatcherConfig& own_;
  std::uint64_t id_;
  StoreFolder folder_;
  EtcdAccess access_;
  EtcdClient local_;
  EtcdClient others_;
  EtcdKeys keys_;
  std::unique_ptr<EtcdProcess> process_;
  unsigned failed_starts_ = 0;
  TimePoint next_start_;
  std::string why_ended_;
  TimePoint leaderless_since_ = kNever;
  std::map<std::uint64_t, TimePoint> learners_;  // When each other learner was first seen.
  bool has_right_urls_ = false;
};

}  // namespace sc
