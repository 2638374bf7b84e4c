// The watcher's host: the real core, under a pretend shell with a pretend disk.
#pragma once

#include <set>

#include "scwatch/core/watcher.hpp"
#include "tests/sim/network.hpp"
#include "tests/sim/referee.hpp"

namespace sc::sim {

class WatchHost {
 public:
  // Carries a site command out, and returns whether it succeeded.
  using Commands = std::function<bool(const Words&)>;

  WatchHost(World& world, Referee& referee, Config config, Commands commands);

  // Those that are not the right one have no jobs, and users do not reach them.
  enum class Store : std::uint8_t { kRight, kEmpty, kOldCopy };

  void start(Store store = Store::kRight);
  void crash();
  // Null while the watcher is down.
  Process* process() { return run_ ? &run_->process : nullptr; }
  Caller::Listener listener_for(std::string identity);
  bool had_wrong_store(std::uint64_t run) const { return runs_on_wrong_store_.contains(run); }

  Config config;  // for the next start
  Duration usual_disk_delay = 3ms;
  Duration extra_disk_delay{};
  Duration launch_delay{};  // at most; answers overtake a launch that is on its way
  int disk_faults = 0;
  Callback on_commit;
  std::function<void(const Words&)> on_command_ordered;  // it takes effect a little later

 private:
  struct Run {
    explicit Run(WatchHost& host);

    Watcher core;
    Process process;
    std::map<PeerId, std::shared_ptr<Connection>> peers;
    std::map<PeerId, std::size_t> backlogs;
  };

  Now now() const;
  pb::Batch load() const;
  TimePoint step();
  void drop(PeerId peer, bool by_its_host);
  void read_log(const LogLine& line);
  void send(PeerId peer, const std::string& bytes);
  void send_launch(const watch_effect::SendLaunch& order);
  void probe(PeerId peer);
  void commit(const std::shared_ptr<const pb::Batch>& batch);
  void write(const pb::Batch& batch);
  void run_command(const watch_effect::RunCommand& command);

  World& world_;
  Referee& referee_;
  Commands commands_;
  Clock clock_;
  WallTime wall_at_zero_{std::chrono::days(20'000)};
  std::unique_ptr<Run> run_;
  std::shared_ptr<const pb::Batch> being_written_;
  std::uint64_t peers_admitted_ = 0;
  Duration longest_timeout_{};

  Store store_in_use_ = Store::kRight;
  std::set<std::uint64_t> runs_on_wrong_store_;
  pb::Batch old_copy_;
  pb::Batch store_;
  std::map<std::uint64_t, pb::JobRecord> stored_jobs_;
  std::map<std::string, pb::NodeRecord> stored_nodes_;
};

}  // namespace sc::sim
