// A model of the watcher's host. It runs the watcher's real core under a pretend shell, with a pretend disk.
#pragma once

#include <set>

#include "tests/sim/model/network.hpp"
#include "tests/sim/model/observer.hpp"

namespace sc::sim {

class WatchHost {
 public:
  // The store that the watcher starts on. The wrong ones hold no jobs, and users cannot reach a watcher on one.
  enum class Store : std::uint8_t { kRight, kEmpty, kOldCopy };

  WatchHost(World& world, Observer& observer, Config first_config);

  // Starts the watcher, unless it runs already.
  void start(Store which = Store::kRight);
  void crash();
  // These two return null while the watcher is down.
  Process* process() { return run_ ? &run_->process : nullptr; }
  Watcher* core() { return run_ ? &run_->core : nullptr; }
  Now now() const;
  // Returns how a Caller with this identity reaches the watcher.
  Caller::Listener listener_for(std::string identity);
  // Admits a peer that has no connection. A script speaks for it, and replies to it reach only the observer.
  PeerId admit(const std::string& identity);
  bool had_wrong_store(std::uint64_t run) const { return runs_on_wrong_store_.contains(run); }

  Config config;    // The next start reads it.
  pb::Batch store;  // All that the right store holds.
  WallTime wall_at_zero{std::chrono::days(20'000)};
  Duration usual_disk_delay = 3ms;
  Duration extra_disk_delay{};
  bool disk_stalled = false;  // While it is set, a commit neither succeeds nor fails.
  int disk_faults = 0;        // While it is above 0, commits fail and are retried.
  Duration launch_delay{};    // A launch takes up to this long, and answers overtake it.
  Callback on_commit;
  // The owner carries the site command out, and tells the core's on_command_done().
  std::function<void(const watch_effect::RunCommand&)> on_command;

 private:
  // All that is lost when the watcher ends.
  struct Run {
    explicit Run(WatchHost& host);

    Watcher core;
    Process process;
    std::map<PeerId, std::shared_ptr<Connection>> connections;
    std::map<PeerId, std::size_t> backlogs;  // The bytes of launches that are on their way.
    std::optional<pb::Batch> being_written;
  };

  pb::Batch load() const;
  TimePoint step();
  void receive(PeerId peer, const std::optional<std::string>& message);
  void drop(PeerId peer, bool by_its_host);
  void send(PeerId peer, const std::string& bytes);
  void send_to_nodes(watch_effect::SendToNodes& order);
  void send_launch(const watch_effect::SendLaunch& order);
  void send_reply(const watch_effect::SendReply& order);
  void probe(PeerId peer);
  void begin_write();
  void finish_write();
  void write(const pb::Batch& batch);

  World& world_;
  Observer& observer_;
  Clock clock_;
  std::unique_ptr<Run> run_;
  std::uint64_t peers_admitted_ = 0;
  Store store_in_use_ = Store::kRight;
  std::set<std::uint64_t> runs_on_wrong_store_;
  pb::Batch old_copy_;  // The right store as it was after its first commit.
};

}  // namespace sc::sim
