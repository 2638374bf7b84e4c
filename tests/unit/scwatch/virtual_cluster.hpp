// A fixture for scripted tests of the watcher together with scored and the keeper. It runs the simulator's
// model of a cluster (tests/sim/model) without chance: messages and commits take no time, all clocks agree, and
// only what the test does goes wrong. Any test fails if an attempt runs once a later one has started.
//
// A test sets flags and calls the cores freely. What it has changed takes effect when time next passes.
#pragma once

#include <gmock/gmock.h>

#include "tests/sim/model/node_host.hpp"

namespace sc::test {

using sim::Ranks;

// A node's host with one cable, switches for a test to set, and a record of its messages.
struct VirtualNode : sim::NodeHost {
  VirtualNode(sim::World& world, sim::Observer& observer, sim::WatchHost& watcher, std::string node_name);

  void set_cable(bool plugged) { speaks = hears = plugged; }

  bool speaks = true;        // Its messages reach the watcher.
  bool hears = true;         // The watcher's messages reach it.
  bool hung = false;         // Its scored is stopped.
  bool mount_hangs = false;  // Its new keepers never join round 0.
  ProbeResult& probe_result = cables().front().probe_result;
  std::size_t& backlog = cables().front().backlog;  // While it is above 0, launches never arrive.
  std::map<std::string, pb::Port> ports;            // They are added to each heartbeat.

  const std::optional<PeerId>& peer = cables().front().peer;
  // These record every message that was sent, whether or not it arrived.
  std::vector<pb::Heartbeat> sent;
  std::vector<pb::Answer> answers;
  std::vector<pb::Launch> launches;

 private:
  // Records a message on the cable, and returns whether it arrives.
  bool filter(sim::Direction direction, const std::string& bytes);
};

class VirtualCluster : public testing::Test, private sim::Observer {
 protected:
  static constexpr Duration kTimeout = 200ms;
  static constexpr Duration kPatience = 2s;

  // Leads to the core of the running watcher.
  struct WatcherHandle {
    sim::WatchHost& host;

    Watcher* operator->() const { return host.core(); }
    // Kills the watcher.
    void reset() const { host.crash(); }
  };

  VirtualCluster();
  // Starts the watcher and nodes n1, n2 and so on, with two slots each. The last `spares` of them are spares.
  void start(int count, int spares = 0);
  // Powers on one more host, which claims this name.
  VirtualNode& add_host(const std::string& name);
  // Starts the watcher on `config_` and `store_`, after killing any that runs.
  void start_watcher();
  static void start_daemon(VirtualNode& node) { node.start_daemon(); }
  static void kill_daemon(VirtualNode& node) { node.kill_daemon(); }
  static void reboot(VirtualNode& node);
  // Opens a connection to the watcher on which the test itself speaks.
  PeerId connect(const std::string& identity) { return host_.admit(identity); }
  void deliver(PeerId peer, const pb::Heartbeat& heartbeat, std::size_t backlog = 0);

  void run_for(Duration length);
  // Returns how long it took, in whole milliseconds. It fails the test after a virtual minute.
  Duration run_until(const std::function<bool()>& condition);
  void run_until_state(pb::JobState state, std::uint64_t id = 1);
  // Runs until the ranks of that attempt of job 1 have started.
  void run_until_attempt(std::uint32_t number);

  // Returns a job with two ranks on each node, which run until they are stopped or exit_ranks() is called.
  static pb::JobSpec spec(std::uint32_t nodes, std::uint32_t restarts);
  // Submits the job, and runs until it is placed or left waiting.
  pb::Reply submit(const pb::JobSpec& job_spec);
  // Sends a request as `client_`, and returns the id under which its reply will be in `replies_`.
  std::uint64_t send(pb::Request request);
  // Sends a request, and runs until it is answered.
  pb::Reply ask(pb::Request request);
  pb::Reply control(pb::Request::ControlJob::Verb verb, std::uint64_t id = 1);
  void exit_ranks(const std::string& name, int code);
  // Ends the site command at that index of `commands_`.
  void finish_command(std::size_t index, const Result<>& outcome = {});

  Now time() const { return host_.now(); }
  VirtualNode& node(const std::string& name);
  // Returns the state of the job's latest attempt on the node. Ranks that succeeded count as gone.
  Ranks ranks_on(const std::string& name, std::uint64_t id = 1);
  pb::Status status();
  pb::NodeView node_view(const std::string& name);
  pb::JobView job(std::uint64_t id = 1);
  Words nodes_of_job(std::uint64_t id = 1);

  sim::World world_;
  sim::WatchHost host_{world_, *this, {}};
  std::deque<VirtualNode> nodes_;

  const TimePoint& now_ = world_.now();
  Config& config_ = host_.config;
  pb::Batch& store_ = host_.store;
  WallTime& wall_at_boot_ = host_.wall_at_zero;
  bool& disk_stalled_ = host_.disk_stalled;
  bool watcher_stalled_ = false;
  WatcherHandle watcher_{host_};
  PeerId client_{};

  std::map<std::uint64_t, pb::Reply> replies_;
  std::vector<watch_effect::RunCommand> commands_;
  std::string log_;  // What the watcher and the nodes have logged.
  bool watcher_exited_ = false;

 private:
  void on_ranks(const pb::Launch& launch, Ranks state) override;
  void on_node_log(const std::string& host, const LogLine& line) override;
  void on_watcher_exit() override { watcher_exited_ = true; }
  void on_watcher_log(const LogLine& line) override { log_ += line.message + "\n"; }
  void on_reply(const pb::Reply& reply) override { replies_[reply.id()] = reply; }
  void apply_changes();

  std::map<std::uint64_t, std::uint32_t> latest_started_;  // For each job, the number of earlier attempts.
  std::uint64_t requests_sent_ = 0;
};

}  // namespace sc::test
