#include "scored/links/link_monitor.hpp"

#include <algorithm>

#include "libbase/log/log.hpp"
#include "libbase/os/sysfs.hpp"
#include "libbase/time/clock.hpp"
#include "libcomm/job/job_spec.hpp"
#include "scored/links/sysfs_ports.hpp"

namespace sc {
namespace {

constexpr Duration kPollInterval = 1s;
// A burst of events causes only one sample, and the counters tell what happened in between.
constexpr Duration kLeastGap = 50ms;
// Every heartbeat carries the interfaces, so their number is bounded.
constexpr std::size_t kMaxInterfaces = 64;

std::vector<pb::Interface> read_interfaces(const Path& root, const InterfaceAddresses& addresses) {
  std::vector<pb::Interface> interfaces;
  for (const auto& [name, of_interface] : addresses) {
    const Path folder = root / "class/net" / name;
    if (name == "lo" || sysfs::read_text(folder / "carrier") != "1") continue;
    pb::Interface& interface = interfaces.emplace_back();
    interface.set_name(name);
    interface.mutable_addresses()->Assign(of_interface.begin(), of_interface.end());
    // A VPN's tunnel claims 10 Gb/s, whatever it runs over.
    if (!sysfs::is_there(folder / "tun_flags"))
      interface.set_rate_mbps(static_cast<std::uint32_t>(sysfs::read_count(folder / "speed").value_or(0)));
    interface.set_wireless(sysfs::is_there(folder / "wireless"));
  }
  // Containers can add hundreds of bridges, so interfaces that have a hardware device come first.
  std::ranges::stable_partition(interfaces, [&](const pb::Interface& interface) {
    return sysfs::is_there(root / "class/net" / interface.name() / "device");
  });
  interfaces.resize(std::min(interfaces.size(), kMaxInterfaces));
  return interfaces;
}

}  // namespace

LinkMonitor::LinkMonitor(EventLoop& loop, LinkMonitorSettings settings, OnPorts on_ports)
    : settings_(std::move(settings)),
      on_ports_(std::move(on_ports)),
      tracker_(settings_.named, boot_now()),
      netlink_(loop,
               [this] {
                 addresses_stale_ = true;
                 sample_soon();
               }),
      verbs_(loop, settings_.sysfs_root, [this] { sample_soon(); }),
      next_sample_(loop),
      overdue_(loop),
      first_report_(loop),
      reader_(loop) {}

void LinkMonitor::start() {
  if (const auto listening = netlink_.start(); !listening) {
    log(Level::kWarning, "links are only polled: {}", listening.error().message);
  }
  first_report_.after(settings_.first_report_limit, [this] { publish(); });
  sample();
}

void LinkMonitor::sample_soon() {
  const bool is_planned = sample_wanted_ || sampling_;
  sample_wanted_ = true;
  if (!is_planned) next_sample_.at(last_sample_ + kLeastGap, [this] { sample(); });
}

void LinkMonitor::sample() {
  sampling_ = true;
  sample_wanted_ = false;
  overdue_.after(settings_.stall_limit, [this] { on_stall(); });
  const bool refresh = addresses_stale_ || !netlink_.is_listening();
  addresses_stale_ = false;
  reader_.run(
      [root = settings_.sysfs_root, named = settings_.named, known = addresses_, refresh] {
        const auto addresses = refresh ? read_interface_addresses() : known;
        return Reading{read_ports(root, named, addresses.value_or(known)), addresses,
                       read_interfaces(root, addresses.value_or(known))};
      },
      [this](Reading reading) { on_reading(std::move(reading)); });
}

void LinkMonitor::on_reading(Reading reading) {
  sampling_ = false;
  last_sample_ = boot_now();
  overdue_.cancel();
  if (stalled_) {
    stalled_ = false;
    log(Level::kInfo, "the ports can be read again");
    // Part of this reading dates from before the stall, so another is taken soon.
    sample_wanted_ = true;
  }
  addresses_stale_ = addresses_stale_ || !reading.addresses;
  if (reading.addresses) addresses_ = std::move(*reading.addresses);
  interfaces_ = std::move(reading.interfaces);
  if (std::ranges::any_of(reading.ports, &PortSample::rdma_instance)) verbs_.start();
  for (const auto& line : tracker_.on_samples(std::move(reading.ports), last_sample_)) write_log(line);
  next_sample_.after(sample_wanted_ ? kLeastGap : kPollInterval, [this] { sample(); });
  publish();
}

void LinkMonitor::describe(pb::Heartbeat& heartbeat) const {
  heartbeat.mutable_interfaces()->Assign(interfaces_.begin(), interfaces_.end());
}

void LinkMonitor::on_stall() {
  stalled_ = true;
  log(Level::kWarning,
      "reading the ports in {} has taken {}, so none counts as stable; see dmesg for a stuck driver",
      settings_.sysfs_root.native(), format_duration(settings_.stall_limit));
  tracker_.on_stall(boot_now());
  publish();
}

void LinkMonitor::publish() {
  first_report_.cancel();
  std::vector<pb::Port> ports = tracker_.reports();
  if (published_ && std::ranges::equal(ports, *published_, same_message<pb::Port>)) return;
  published_ = ports;
  on_ports_(ports);
}

}  // namespace sc
