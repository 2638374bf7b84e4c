// Samples the node's ports when the kernel reports a change, and otherwise once a second.
#pragma once

#include "libbase/os/interface_addresses.hpp"
#include "scored/core/ports/port_tracker.hpp"
#include "scored/links/netlink_events.hpp"
#include "scored/links/verbs_events.hpp"

namespace sc {

struct LinkMonitorSettings {
  Words named;  // The config's `links`.
  // The first report waits at most this long for sysfs.
  Duration first_report_limit = 1s;
  // If a sample takes longer than this, every port becomes "unknown".
  Duration stall_limit = 3s;
  Path sysfs_root = "/sys";
};

class LinkMonitor {
 public:
  using OnPorts = std::function<void(const std::vector<pb::Port>&)>;

  // `on_ports` is called once soon after start(), and then whenever a port's report changes.
  LinkMonitor(EventLoop& loop, LinkMonitorSettings settings, OnPorts on_ports);

  void start();
  bool has_read() const { return last_sample_ != TimePoint(); }
  // Adds the node's interfaces to a heartbeat. The watcher chooses a job's network from them.
  void describe(pb::Heartbeat& heartbeat) const;

 private:
  struct Reading {
    std::vector<PortSample> ports;
    Result<InterfaceAddresses> addresses;
    std::vector<pb::Interface> interfaces;
  };

  void sample_soon();
  void sample();
  void on_reading(Reading reading);
  void on_stall();
  void publish();

  LinkMonitorSettings settings_;
  OnPorts on_ports_;
  PortTracker tracker_;
  std::optional<std::vector<pb::Port>> published_;
  InterfaceAddresses addresses_;
  std::vector<pb::Interface> interfaces_;
  NetlinkEvents netlink_;
  VerbsEvents verbs_;
  Timer next_sample_;
  Timer overdue_;
  Timer first_report_;
  Worker reader_;
  TimePoint last_sample_;
  bool sampling_ = false;
  bool sample_wanted_ = false;
  bool addresses_stale_ = true;
  bool stalled_ = false;
};

}  // namespace sc
