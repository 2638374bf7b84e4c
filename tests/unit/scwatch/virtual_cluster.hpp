// The three real cores, joined by pretend cables, disks and ranks, on virtual time.
// After every millisecond it checks that no attempt runs once a later one has started.
#pragma once

#include <deque>
#include <functional>
#include <map>
#include <memory>

#include <gmock/gmock.h>

#include "scored/core/keeper_core.hpp"
#include "scored/core/node_core.hpp"
#include "scwatch/core/watcher.hpp"

namespace sc::test {

enum class Ranks : std::uint8_t { kUnstarted, kRunning, kFrozen, kGone };

struct VirtualKeeper {
  explicit VirtualKeeper(pb::Launch started) : launch(std::move(started)), core(launch) {}

  pb::Launch launch;
  KeeperCore core;
  pb::Control control;
  Ranks ranks = Ranks::kUnstarted;
  std::vector<int> signals;
  bool told_to_stop = false;
  bool finished = false;
};

struct VirtualNode {
  std::string name;
  std::string boot_id = "first boot";
  std::unique_ptr<NodeCore> daemon;
  std::optional<PeerId> peer;
  std::map<AttemptId, VirtualKeeper> keepers;
  std::vector<pb::Heartbeat> sent;
  std::vector<pb::Answer> answers;        // delivered or not
  std::vector<pb::Launch> launches;       // likewise
  std::map<std::string, pb::Port> ports;  // added to each heartbeat
  int keepers_started = 0;

  bool speaks = true;  // its messages reach the watcher
  bool hears = true;
  bool hung = false;
  ProbeResult probe_result = ProbeResult::kAcknowledged;
  std::size_t backlog = 0;   // while it is above 0, launches are on their way and do not arrive
  bool mount_hangs = false;  // new keepers never reach the start-up barrier
  bool ranks_ignore_stop = false;
  bool ranks_unkillable = false;

  void set_cable(bool plugged) { speaks = hears = plugged; }
};

class VirtualCluster : public testing::Test {
 protected:
  static constexpr Duration kTimeout = 200ms;
  static constexpr Duration kPatience = 2s;

  VirtualCluster();
  // Nodes n1, n2 and so on, with two slots each; the last `spares` of them are spares.
  void start(int count, int spares = 0);
  void start_watcher();
  void start_daemon(VirtualNode& node);
  void kill_daemon(VirtualNode& node);
  void reboot(VirtualNode& node);
  PeerId connect(const std::string& identity);
  void deliver(PeerId peer, const pb::Heartbeat& beat, std::size_t backlog = 0);

  void run_for(Duration length);
  // Returns how long it took; fails the test after a virtual minute.
  Duration run_until(const std::function<bool()>& condition);
  void run_until_state(pb::JobState state, std::uint64_t id = 1);
  void run_until_attempt(std::uint32_t number);

  static pb::JobSpec spec(std::uint32_t nodes, std::uint32_t restarts);
  // Submits it, and runs until it is placed or left waiting.
  pb::Reply submit(const pb::JobSpec& job_spec);
  std::uint64_t send(pb::Request request);
  pb::Reply ask(pb::Request request);
  pb::Reply control(pb::Request::ControlJob::Verb verb, std::uint64_t id = 1);
  void exit_ranks(const std::string& name, int code);
  void finish_command(std::size_t index, const Result<>& outcome = {});

  Now time() const {
    return {now_, std::chrono::floor<std::chrono::milliseconds>(wall_at_boot_ + now_.time_since_epoch())};
  }
  VirtualNode& node(const std::string& name);
  // Of the job's latest attempt there.
  Ranks ranks_on(const std::string& name, std::uint64_t id = 1);
  pb::Status status();
  pb::NodeView node_view(const std::string& name);
  pb::JobView job(std::uint64_t id = 1);
  Words nodes_of_job(std::uint64_t id = 1);

  Config config_;
  TimePoint now_{1h};
  WallTime wall_at_boot_;
  Duration tick_length_ = 1ms;
  std::unique_ptr<Watcher> watcher_;
  pb::Batch store_;
  std::deque<VirtualNode> nodes_;
  PeerId client_{};
  std::map<std::uint64_t, pb::Reply> replies_;
  std::vector<watch_effect::RunCommand> commands_;
  std::string log_;
  bool disk_stalled_ = false;
  bool watcher_stalled_ = false;
  bool watcher_exited_ = false;

 private:
  void tick();
  void deliver_launch(const watch_effect::SendLaunch& send);
  void step_watcher();
  void step_daemon(VirtualNode& node);
  void step_keeper(VirtualNode& node, VirtualKeeper& keeper);
  void end_ranks(VirtualKeeper& keeper, int wait_status);
  void write_batch(const pb::Batch& batch);

  std::optional<pb::Batch> unwritten_;
  std::map<std::uint64_t, std::uint32_t> latest_started_;
  std::uint64_t serial_ = 0;
};

}  // namespace sc::test
