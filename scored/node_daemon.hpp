// The shell of scored. It owns all the daemon's parts, feeds NodeCore with their events, and carries out what
// that decides.
#pragma once

#include "libbase/config/config.hpp"
#include "libcomm/auth/ticket_office.hpp"
#include "libcomm/loop/command_runner.hpp"
#include "libcomm/loop/stability_wait.hpp"
#include "scored/copies/copy_collector.hpp"
#include "scored/core/node_core.hpp"
#include "scored/hardware_monitor.hpp"
#include "scored/health_check.hpp"
#include "scored/kernel_watchdog.hpp"
#include "scored/links/link_monitor.hpp"
#include "scored/links/manager_monitor.hpp"
#include "scored/links/neighbor_probes.hpp"
#include "scored/output/stream_service.hpp"
#include "scored/watcher_paths.hpp"

namespace sc {

class NodeDaemon {
 public:
  NodeDaemon(EventLoop& loop, const Config& config, const Credentials& credentials, NodeSettings node,
             KeeperSettings keepers);

  Result<> start();

 private:
  Keepers::Handlers keeper_handlers();
  void on_ports(const std::vector<pb::Port>& ports);
  void join_when_ready();
  void on_watcher_message(pb::ToNode message);
  void on_signal(int signal);
  void tell_watchers(const pb::FromNode& message);
  void send_last_records(const pb::FromNode& message);
  pb::Launch with_own_settings(pb::Launch launch) const;
  void start_keeper(pb::Launch launch);
  void reload();
  // Schedules a step. Events that arrive together share one step, and so one heartbeat.
  void step_soon();
  void report_soon();
  void step();
  bool watchers_have_everything() const;
  void quit(bool restart);

  EventLoop& loop_;
  const Config& config_;
  const Credentials& credentials_;
  std::string name_;
  NodeCore core_;
  Path state_folder_;
  CommandRunner commands_;  // It also reaps the keepers.
  Keepers keepers_;
  StreamService streams_;
  ManagerMonitor managers_;
  LinkMonitor links_;
  KernelWatchdog watchdog_;
  HealthCheck health_;
  HardwareMonitor hardware_;
  NeighborProbes neighbors_;
  TicketOffice tickets_;
  CopyCollector collector_;
  std::list<WatcherPaths> watchers_;                // It is empty until join_when_ready() has succeeded.
  std::map<AttemptId, pb::FromNode> last_records_;  // They are kept for a watcher that connects later.
  Timer timer_;
  StabilityWait last_sends_;
  Worker config_reader_;
  SignalWatch signals_;
  bool keepers_adopted_ = false;
  bool ports_reported_ = false;
  bool step_posted_ = false;
  bool reloading_ = false;
};

}  // namespace sc
