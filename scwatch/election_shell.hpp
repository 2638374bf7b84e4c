// The part of scwatch's shell that only a watcher in an election has. It connects the core to the other
// watchers and to etcd, and has this host's part of the store tended on a thread.
#pragma once

#include "scwatch/core/watcher_role.hpp"
#include "scwatch/etcd/etcd_store.hpp"
#include "scwatch/member/membership.hpp"
#include "scwatch/watcher_links.hpp"

namespace sc {

// What such a watcher reads from the disk before its loop runs.
struct ElectionStart {
  std::string name;
  ClusterKey key;
  std::optional<EtcdAccess> site;
  pb::Holding holding;
};

class ElectionShell {
 public:
  struct Handlers {
    Callback step_soon;
    // This host is no longer a member of the store that the daemon has been using.
    Callback on_store_gone;
  };

  ElectionShell(EventLoop& loop, const Config& config, const Credentials& credentials, ElectionStart start,
                WatcherRole& core, Handlers handlers);

  // These carry out the effects of the same names.
  void tell_watchers(const pb::WatcherReport& report) { links_.send(report); }
  void swap_leader(watch_effect::SwapLeader order);
  void load_store(std::uint64_t term);

  // The store exists by the time that the core leads.
  Store& store() { return *store_; }
  // Lets another watcher lead, if one has no trouble with the store. Call it when a commit has failed.
  void give_way(const std::string& failure);
  // Returns whether the daemon may exit. Call it again and again, once the core has saved everything.
  bool prepare_exit();

 private:
  void tend();
  void take_standing(const StoreStanding& standing);
  void report_trouble(const std::string& trouble);

  EventLoop& loop_;
  const Config& config_;
  ClusterKey key_;
  WatcherRole& core_;
  Handlers handlers_;
  WatcherLinks links_;
  std::shared_ptr<Membership> membership_;  // The thread shares it, because a stuck call can outlive the shell.
  Worker tender_;
  Timer next_round_;
  pb::Holding holding_;
  std::unique_ptr<EtcdStore> store_;
  unsigned troubled_rounds_ = 0;
  TimePoint troubled_since_ = kNever;
  std::string logged_trouble_;
  TimePoint quiet_until_;
  std::string went_back_;  // It is set for good once etcd is found to have lost a term.
  std::optional<TimePoint> may_exit_at_;
};

}  // namespace sc
