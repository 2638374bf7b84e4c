// Runs Scorewatch on the ring, with scwatch and `score` on spark1, and a scored on every guest.
#pragma once

#include <map>

#include "tests/cluster/harness/status.hpp"
#include "tests/lab/harness/ring.hpp"

namespace sc::test {

struct SparkPlan {
  std::string transport = "rdma";
  std::string timeout = "5s";
  std::string stable_for = "1s";
  std::string links_deadline = "60s";
  std::string guarded;  // The node, if any, that feeds its guest's software watchdog.
};

// A SparkCluster writes its files in the current folder, which must be the ring's.
class SparkCluster {
 public:
  // Starts the daemons, and returns once every node is up, with all its paths, and every port is stable.
  explicit SparkCluster(const Ring& ring, SparkPlan plan = {});

  // Starts a daemon. `name` is "scwatch", "scbcast", which runs on spark2, or a node's name for its scored. A
  // restarted daemon appends to the same log.
  const GuestProcess& start_daemon(const std::string& name);
  const GuestProcess& daemon(const std::string& name) const { return daemons_.at(name); }
  Words ended_daemons() const;

  // Starts `score run OPTIONS -- sh -c SCRIPT` in the background.
  GuestProcess start_run(std::string_view options, std::string_view script) const;

  Status status() const;
  std::vector<Event> events(std::string_view type) const;

  Status await_status(std::string_view what, const std::function<bool(const Status&)>& happened) const;
  // Waits until every node is up, with all its paths, and every port is stable.
  Status await_whole() const;
  NodeStatus await_node(std::string_view name, std::string_view state) const;
  JobStatus await_job(int id, std::string_view state) const;
  // Waits until an event of this type has all of `parts` in its message.
  void await_event(std::string_view type, const Words& parts) const;

 private:
  std::string config() const;

  Ring ring_;
  Guest head_;
  SparkPlan plan_;
  std::map<std::string, GuestProcess> daemons_;
};

// Returns how many of a node's paths are up on this transport.
std::ptrdiff_t paths_up(const NodeStatus& node, std::string_view transport = "rdma");
// Returns a line of shell that waits until the test has made this file.
std::string until_exists(std::string_view file);

}  // namespace sc::test
