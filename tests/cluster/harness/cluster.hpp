// A cluster of real daemons. The host "head" runs scwatch, scbcast and `score`, and the hosts n1, n2 and so on
// each run a scored. With several watchers, those run on the first nodes instead.
#pragma once

#include <map>

#include "tests/cluster/harness/host.hpp"
#include "tests/cluster/harness/status.hpp"

namespace sc::test {

struct ClusterPlan {
  int nodes = 3;
  int spares = 0;  // Spares are numbered after the other nodes.
  // How many nodes run a watcher, each with its state in state/scwatch@NODE. 0 means the head.
  int watchers = 0;
  int slots = 2;
  std::string timeout = "1s";
  Words watch;  // Extra lines for [watch].
  std::string stable_for = "0s";
  std::string links_deadline = "5s";
  std::string output_limit = "1MiB";  // Empty means the product's default.
  Upkeep upkeep = Upkeep::kUntidy;
  std::map<std::string, Words> node;  // Extra lines for the [[node]] of that name.
  Words admitted;                     // Service accounts that may use `score` on the head without the key.
  bool plain_user = false;            // Runs everything as the user nobody, who cannot make cgroups.
  bool start = true;                  // Starts scwatch and every scored, and waits until the nodes are up.
};

// Returns a value for ClusterPlan::node that adds a spare which never runs. Every job that may restart is then
// leased, since it might have somewhere to go.
inline std::map<std::string, Words> absent_spare() {
  return {{"n1", {"[[node]]", R"(name = "reserve")", "spare = true"}}};
}

// A Cluster needs a Workspace, in which it writes cluster.toml.
class Cluster {
 public:
  explicit Cluster(ClusterPlan plan = {});

  Host& host(const std::string& name) { return hosts_.at(name); }
  const Host& host(const std::string& name) const { return hosts_.at(name); }
  const Words& nodes() const { return nodes_; }
  // Returns the nodes that run a watcher.
  Words watchers() const { return {nodes_.begin(), nodes_.begin() + plan_.watchers}; }
  // Runs a command line on a host, as the cluster's user.
  Process spawn(const std::string& host, std::string_view command_line, const Streams& streams = {}) const;

  // Starts a daemon. `name` is "scwatch", "scbcast", or a node's name for its scored. "scwatch@n1" and
  // "scbcast@n1" run on that node. A restarted daemon
  // appends to the same log.
  Process& start_daemon(const std::string& name, int log_fd = -1);
  Process& daemon(const std::string& name) { return daemons_.at(name); }
  void start_all();
  // Powers a node on again, and starts its daemons.
  void boot(const std::string& node);
  // Starts scbcast, and waits until it listens.
  void start_broadcast();
  // Starts a process that reads the status stream.
  Process subscribe() const;

  // Runs `score ARGUMENTS` on the head. The arguments are formatted, and then split at blanks.
  template <typename... Args>
  Outcome score(fmt::format_string<Args...> arguments, Args&&... args) const {
    return spawn("head", "score " + fmt::format(arguments, std::forward<Args>(args)...)).wait();
  }
  // These three run `score run OPTIONS -- sh -c SCRIPT`. start_run() leaves it in the background, run() waits
  // for its end, and submit() detaches the job and returns its id.
  Process start_run(std::string_view options, std::string_view script, Streams streams = {}) const;
  Outcome run(std::string_view options, std::string_view script) const;
  int submit(std::string_view options, std::string_view script) const;

  Status status() const;
  NodeStatus node(std::string_view name) const { return status().node(name); }
  JobStatus job(int id) const { return status().job(id); }
  // Returns the events of this type, or all events if `type` is empty.
  std::vector<Event> events(std::string_view type = "") const;

  NodeStatus await_node(std::string_view name, std::string_view state) const;
  void await_all_up() const;
  // Waits until one watcher leads, and returns its name. `other_than` must not be the one.
  std::string await_leader(std::string_view other_than = "") const;
  // Waits until no watcher is lost or has trouble.
  void await_watchers() const;
  void await_status(std::string_view what, const std::function<bool(const Status&)>& happened) const;
  // Returns the pid of the etcd member on a node, or 0 if none runs.
  pid_t etcd_on(const std::string& node) const;
  PortStatus await_port(std::string_view node, std::string_view port,
                        const std::function<bool(const PortStatus&)>& is_wanted) const;
  JobStatus await_job(int id, std::string_view state) const;
  // Waits for an event of this type, and returns the first.
  Event await_event(std::string_view type) const;
  // Waits until no host runs anything but the daemons that the test started.
  void await_only_daemons();

 private:
  Words command(const std::string& host, const Words& argv) const;
  std::string config() const;

  ClusterPlan plan_;
  Words nodes_;
  std::map<std::string, Host> hosts_;
  std::map<std::string, Process> daemons_;
};

}  // namespace sc::test
