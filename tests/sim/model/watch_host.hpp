// A model of a watcher's host. It runs the watcher's real core under a pretend shell. A watcher that runs alone
// has a pretend disk, and one that takes part in an election has cables to etcd and to the other watchers.
#pragma once

#include <set>

#include "scwatch/core/watcher_role.hpp"
#include "tests/sim/model/etcd.hpp"

namespace sc::sim {

class WatchHost {
 public:
  // The store that a lone watcher starts on. The wrong ones hold no jobs, and users cannot reach a watcher on
  // one.
  enum class Store : std::uint8_t { kRight, kEmpty, kOldCopy };

  WatchHost(World& world, Observer& observer, Config first_config);

  // These two come before the first start. Each returns the cable that it has laid.
  Cable& join_election(std::string name, Etcd& etcd);
  Cable& add_watcher(WatchHost& other);

  // Starts the watcher, unless it runs already.
  void start(Store which = Store::kRight);
  void crash() { end_run(true); }
  // Nobody is told, until the next start resets the connections that the others still have.
  void power_off();

  const std::string& name() const { return name_; }
  // Returns null while the watcher is down.
  Process* process() { return run_ ? &run_->process : nullptr; }
  // These return null and 0 unless the watcher believes that it leads.
  Watcher* core() { return run_ ? run_->role.leader() : nullptr; }
  std::uint64_t term() const { return run_ && run_->role.leads() ? run_->role.term() : 0; }
  // Returns whether it believes that it leads, although the store has a later term.
  bool is_replaced() const { return etcd_ != nullptr && term() != 0 && term() < etcd_->record().term(); }
  // Returns whether the answer to a commit has come since the last step.
  bool has_just_committed() const { return run_->has_just_committed; }
  Now now() const;

  // Returns how a Caller with this identity reaches the watcher.
  Caller::Listener listener_for(std::string identity);
  // Admits a peer that has no connection. A script speaks for it, and replies to it reach only the observer.
  PeerId admit(const std::string& identity);
  // Returns a function that tells the core how a site command ended, unless the watcher has stepped down.
  std::function<void(const Result<>&)> reporter_for(CommandId id);
  bool had_wrong_store(std::uint64_t run) const { return runs_on_wrong_store_.contains(run); }

  Config config;  // The next start reads it.
  WallTime wall_at_zero{std::chrono::days(20'000)};
  Duration launch_delay{};   // A launch takes up to this long, and answers overtake it.
  Duration takeover_cost{};  // A large store blocks the loop of a new leader for this long.
  Callback on_commit;
  // The owner carries the site command out, and tells the core's on_command_done().
  std::function<void(const watch_effect::RunCommand&)> on_command;

  // These describe the disk of a watcher that runs alone.
  pb::Batch store;  // All that the right store holds.
  Duration usual_disk_delay = 3ms;
  Duration extra_disk_delay{};
  bool disk_stalled = false;  // While it is set, a commit neither succeeds nor fails.
  int disk_faults = 0;        // While it is above 0, commits fail and are retried.

 private:
  // All that is lost when the watcher ends.
  struct Run {
    explicit Run(WatchHost& host);

    WatcherRole role;
    Duration timeout;
    Process process;
    std::map<PeerId, std::shared_ptr<Connection>> connections;
    std::map<PeerId, std::size_t> backlogs;  // The bytes of launches that are on their way.
    std::optional<pb::Batch> being_written;
    std::deque<Caller> other_watchers;
    Token office = make_token();  // It is replaced when the watcher steps down.
    Token open_swap;
    Token open_load;
    std::uint64_t paid_term = 0;  // The latest for which the takeover's cost has been paid.
    bool has_just_committed = false;
  };
  struct OtherWatcher {
    WatchHost& host;
    Cable cable;
  };

  WatcherRole make_role();
  void end_run(bool tells_peers);
  TimePoint step();
  void receive(PeerId peer, const std::optional<std::string>& message);
  void drop(PeerId peer, bool by_its_host);
  void send(PeerId peer, const std::string& bytes);
  void send_to_nodes(watch_effect::SendToNodes& order);
  void send_launch(const watch_effect::SendLaunch& order);
  void send_reply(const watch_effect::SendReply& order);
  void probe(PeerId peer);
  void read_log(const LogLine& line);
  void report_commit();

  // These are in watch_store.cpp.
  pb::Batch load() const;
  void commit(pb::Batch batch);
  void begin_write();
  void finish_write();
  void write(const pb::Batch& batch);
  void ask_etcd(const Token& wanted, std::function<Callback()> request);
  void swap_leader(const watch_effect::SwapLeader& order);
  void load_from_etcd(std::uint64_t term);

  World& world_;
  Observer& observer_;
  std::string name_ = "scwatch";
  Clock clock_;
  Etcd* etcd_ = nullptr;
  Cable cable_to_etcd_;
  std::deque<OtherWatcher> other_watchers_;
  std::unique_ptr<Run> run_;
  std::vector<std::shared_ptr<Connection>> forgotten_connections_;
  std::uint64_t peers_admitted_ = 0;
  Store store_in_use_ = Store::kRight;
  std::set<std::uint64_t> runs_on_wrong_store_;
  pb::Batch old_copy_;  // The right store as it was after its first commit.
};

}  // namespace sc::sim
