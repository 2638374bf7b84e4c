// Samples the node's ports when the kernel reports a change, and otherwise once a second.
#pragma once

#include "libbase/os/interface_addresses.hpp"
#include "scored/core/ports/port_tracker.hpp"
#include "scored/links/netlink_events.hpp"
#include "scored/links/verbs_events.hpp"

namespace sc {

struct LinkMonitorSettings {
  Words named;  // the config's `links`
  // How long the first report may wait for sysfs.
  Duration first_report_limit = 1s;
  // A sample that takes longer makes every port "unknown".
  Duration stall_limit = 3s;
  Path sysfs_root = "/sys";
};

class LinkMonitor {
 public:
  using OnPorts = std::function<void(const std::vector<pb::Port>&)>;

  // `on_ports` is called once soon after start(), and then whenever a report differs.
  LinkMonitor(EventLoop& loop, LinkMonitorSettings settings, OnPorts on_ports);

  void start();
  bool has_read() const { return last_sample_ != TimePoint(); }
  // Adds the interfaces, from which the watcher chooses a job's network.
  void describe(pb::Heartbeat& beat) const;

 private:
  struct Reading {
    std::vector<PortSample> ports;
    std::optional<InterfaceAddresses> addresses;  // absent if they could not be read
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
