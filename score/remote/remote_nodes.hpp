// Manages the nodes of a private cluster whose watcher is on this host. Each is an agent behind ssh or srun.
#pragma once

#include <map>

#include "score/local/local_cluster.hpp"
#include "score/remote/agent_group.hpp"

namespace sc {

class RemoteNodes {
 public:
  // start() fits `spec` to the hosts that answer.
  RemoteNodes(pb::JobSpec& spec, bool verbose) : spec_(spec), verbose_(verbose) {}

  // Starts the agents, and then the cluster. Goes on without hosts that fail, if the job fits on the rest.
  Result<> start(LocalCluster& cluster, const Hosts& hosts, const ShellFor& shell_for);
  // Starts to poll the nodes, and gives the session up if the job waits for hosts that will never return.
  void watch(Session& session, Timer& timer);
  // Tells the agents to exit, and waits for those that are not cut off.
  void stop();

 private:
  struct Node {
    HostEntry host;
    HostShell* agent = nullptr;
    bool cut_off = false;
    TimePoint lost_since = kNever;
    std::string first_error;  // The first error that its scored logged.
  };

  Result<Members> gather(LocalCluster& cluster, const Hosts& hosts, const ShellFor& shell_for);
  Duration away_limit() const;
  void check(Session& session);
  void read_log(Node& node, const std::function<void(std::string_view)>& show) const;
  void on_status(Session& session, const pb::Status& status);

  pb::JobSpec& spec_;
  bool verbose_;
  Fd watcher_port_;
  std::optional<HostShells> agents_;
  std::map<std::string, Node> nodes_;
  bool asking_ = false;
};

}  // namespace sc
