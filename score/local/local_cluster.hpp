// Manages this host's part of a private cluster: a folder and daemons that last as long as this process.
#pragma once

#include "score/client/session.hpp"
#include "score/local/supervisor.hpp"

namespace sc {

// This is generous, because the host may be busy. A daemon that fails is reported at once.
inline constexpr Duration kLocalStartLimit = 30s;

struct LocalOptions {
  bool has_watcher = true;
  Words nodes;
  Duration time_to_stop{};
  bool verbose = false;
  std::function<void(const Path& config_file)> before_fork;  // It may set the daemons' variables.
};

class LocalCluster {
 public:
  // Makes the folder and forks the supervisor, so call it before any thread exists.
  static Result<LocalCluster> prepare(const LocalOptions& options);
  // Writes the config and starts the daemons. The key file must exist.
  Result<> start(std::string_view config);
  // Starts a cluster that is all on this host, with a new key and free ports.
  Result<> start_alone(std::uint32_t slots);
  // Has the supervisor make sure that this remote shell ends with the cluster.
  void track_shell(pid_t shell) const;

  // Returns a descriptor that is readable once a daemon has ended, which check_daemons() then reports.
  int exits() const { return supervisor_.get(); }
  Result<> check_daemons() const;

  Path key_file() const { return setup_.folder / "cluster.key"; }
  Path config_file() const { return setup_.folder / "cluster.toml"; }
  // Runs `job` once every node is up, and returns its exit code. Gives the session up if the watcher dies.
  int serve(Session& session, const std::function<int()>& job);
  // Stops the daemons, and waits until they and the folder are gone.
  void stop();

 private:
  Result<> tell_supervisor(const SupervisorRequest& request) const;
  Error describe(const DaemonExit& exit) const;
  void add_daemon(std::string_view program, const std::string& node, bool verbose);
  static Result<> wait_for_nodes(Session& session);
  void watch_daemons(Session& session, FdWatch& link);
  void on_exit(Session& session, const DaemonExit& exit);

  SupervisorConfig setup_;
  std::vector<Fd> reserved_ports_;
  Fd supervisor_;
  bool up_ = false;
  Path failed_log_;
};

}  // namespace sc
