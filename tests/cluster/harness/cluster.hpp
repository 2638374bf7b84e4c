// A cluster of real daemons: scwatch, scbcast and `score` on the host "head", and a scored on each of n1, n2,
// ...
#pragma once

#include <map>

#include "tests/cluster/harness/host.hpp"
#include "tests/cluster/harness/status.hpp"

namespace sc::test {

struct ClusterPlan {
  int nodes = 3;
  int spares = 0;  // numbered after the other nodes
  int slots = 2;
  std::string timeout = "1s";
  Words watch;  // more lines for [watch]
  std::string stable_for = "0s";
  std::string links_deadline = "5s";
  std::string output_limit = "1MiB";  // empty: the default
  Upkeep upkeep = Upkeep::kUntidy;
  std::map<std::string, Words> node;  // more lines for the [[node]] of that name
  Words admitted;                     // service accounts that may use `score` on the head, without the key
  bool plain_user = false;            // runs everything as nobody, who can make no cgroup
  bool start = true;                  // starts scwatch and every scored, and waits for the nodes to be up
};

// Needs a Workspace, where it writes cluster.toml.
class Cluster {
 public:
  explicit Cluster(ClusterPlan plan = {});

  Host& host(const std::string& name) { return hosts_.at(name); }
  const Host& host(const std::string& name) const { return hosts_.at(name); }
  const Words& nodes() const { return nodes_; }
  // Runs a command line on a host, as the cluster's user.
  Process spawn(const std::string& host, std::string_view command_line, const Streams& streams = {}) const;

  // A daemon is named "scwatch", "scbcast", or after its node. Its log goes on across restarts.
  Process& start_daemon(const std::string& name, int log_fd = -1);
  Process& daemon(const std::string& name) { return daemons_.at(name); }
  void start_all();
  // Starts scbcast, and waits until it listens.
  void start_broadcast();
  // A reader of the status stream.
  Process subscribe() const;

  // `score ARGUMENTS`, formatted and then split at blanks.
  template <typename... Args>
  Outcome score(fmt::format_string<Args...> arguments, Args&&... args) const {
    return spawn("head", "score " + fmt::format(arguments, std::forward<Args>(args)...)).wait();
  }
  // `score run OPTIONS -- sh -c SCRIPT`: in the background, to its end, and detached.
  Process start_run(std::string_view options, std::string_view script, Streams streams = {}) const;
  Outcome run(std::string_view options, std::string_view script) const;
  int submit(std::string_view options, std::string_view script) const;

  Status status() const;
  NodeStatus node(std::string_view name) const { return status().node(name); }
  JobStatus job(int id) const { return status().job(id); }
  // All of them if `type` is empty.
  std::vector<Event> events(std::string_view type = "") const;

  NodeStatus await_node(std::string_view name, std::string_view state) const;
  void await_all_up() const;
  PortStatus await_port(std::string_view node, std::string_view port,
                        const std::function<bool(const PortStatus&)>& is_wanted) const;
  JobStatus await_job(int id, std::string_view state) const;
  // The first of its type.
  Event await_event(std::string_view type) const;
  // Until no host runs anything but the daemons that the test started.
  void await_only_daemons();

 private:
  Words command(const std::string& host, const Words& argv) const;
  std::string config() const;
  void await_status(std::string_view what, const std::function<bool(const Status&)>& happened) const;

  ClusterPlan plan_;
  Words nodes_;
  std::map<std::string, Host> hosts_;
  std::map<std::string, Process> daemons_;
};

}  // namespace sc::test
