// This host's part of a private cluster: its folder and its daemons, which last as long as this process.
#pragma once

#include "score/client/session.hpp"
#include "score/local/janitor.hpp"

namespace sc {

// Generous, because the host may be busy: a daemon that fails is reported at once.
inline constexpr Duration kLocalStartLimit = 30s;

struct LocalOptions {
  bool has_watcher = true;
  Words nodes;
  Duration time_to_stop{};
  bool verbose = false;
  std::function<void(const Path& config_file)> before_fork;  // the last chance to set the daemons' variables
};

class LocalCluster {
 public:
  // Makes the folder and its janitor. Forks, so call it before any thread exists.
  static Result<LocalCluster> prepare(const LocalOptions& options);
  // Starts the daemons. The key file must be there.
  Result<> start(std::string_view config);
  // The same for a cluster that is all on this host, with a new key and free ports.
  Result<> start_alone(std::uint32_t slots);
  // The janitor will see that this remote shell ends.
  void mind(pid_t shell) const;

  // Readable once a daemon has ended, which check_daemons() then reports.
  int exits() const { return janitor_.get(); }
  Result<> check_daemons() const;

  Path key_file() const { return plan_.folder / "cluster.key"; }
  Path config_file() const { return plan_.folder / "cluster.toml"; }
  // Runs `job` once every node is up, and returns its exit code. Gives the session up if the watcher dies.
  int serve(Session& session, const std::function<int()>& job);
  // Waits until the daemons and the folder are gone.
  void stop();

 private:
  Result<> order(const JanitorOrder& order) const;
  Error describe(const DaemonExit& exit) const;
  void add_daemon(std::string_view program, const std::string& node, bool verbose);
  static Result<> wait_for_nodes(Session& session);
  void watch_daemons(Session& session, FdWatch& link);
  void on_exit(Session& session, const DaemonExit& exit);

  JanitorPlan plan_;
  std::vector<Fd> reserved_ports_;
  Fd janitor_;
  bool up_ = false;
  Path failed_log_;
};

}  // namespace sc
