// Carries out what joining.hpp decides about this watcher's part of the store. Every call blocks, and all but
// the constructor and access_to() must come from one thread that lasts as long as the daemon.
#pragma once

#include "scwatch/core/election/joining.hpp"
#include "scwatch/member/own_member.hpp"

namespace sc {

struct StoreStanding {
  pb::Holding holding;
  std::string trouble;  // It is empty if this watcher's part of the store is in order.
};

class Membership {
 public:
  // `site` is empty if the watchers run their own etcd. `holding` is what the state folder has at the start.
  Membership(Config config, const std::string& name, ClusterKey key, std::optional<EtcdAccess> site,
             pb::Holding holding);

  // Returns how this watcher reaches the store of which it is a member.
  EtcdAccess access_to(const pb::Holding& store) const;
  // Takes one step towards being a member in good order. `others` are the other watchers in reach.
  StoreStanding tend(const std::vector<pb::WatcherReport>& others);

 private:
  Result<> tend_own_etcd(const std::vector<pb::WatcherReport>& others);
  Result<> tend_site_etcd(const std::vector<pb::WatcherReport>& others);
  Result<> found(EtcdKeys& keys, std::uint32_t generation) const;
  Result<> become(const pb::Holding& next, bool keeps_a_copy);

  const Config config_;
  const WatcherConfig& own_;
  const ClusterKey key_;
  const std::optional<EtcdAccess> site_;
  const StoreFolder folder_;
  pb::Holding holding_;
  std::unique_ptr<OwnMember> member_;
  std::unique_ptr<EtcdKeys> site_keys_;
};

}  // namespace sc
