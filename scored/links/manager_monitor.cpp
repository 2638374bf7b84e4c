#include "scored/links/manager_monitor.hpp"

#include <algorithm>

#include "libbase/log/log.hpp"
#include "libbase/os/process.hpp"
#include "libbase/time/clock.hpp"
#include "libcomm/job/job_spec.hpp"

namespace sc {
namespace {

constexpr Duration kAskingLimit = 10s;

}  // namespace

ManagerMonitor::ManagerMonitor(EventLoop& loop, CommandRunner& commands, OnPorts on_ports)
    : commands_(commands), on_ports_(std::move(on_ports)), helper_(sibling_program("scfabric")), timer_(loop) {}

void ManagerMonitor::on_ports(const std::vector<pb::Port>& ports) {
  poll_.on_ports(ports, boot_now());
  on_ports_(poll_.reports());
  ask_due_ports();
}

void ManagerMonitor::ask_due_ports() {
  for (const auto& port : poll_.take_due(boot_now())) {
    commands_.run({.words = {helper_, "manager", port}, .limit = kAskingLimit, .max_output = kKiB},
                  [this, port](const CommandOutcome& outcome) { on_reply(port, outcome); });
  }
  timer_.at(poll_.next_deadline(), [this] { ask_due_ports(); });
}

void ManagerMonitor::on_reply(const std::string& port, const CommandOutcome& outcome) {
  const std::vector<pb::Port> before = poll_.reports();
  const auto reply = outcome.result.map([&] { return outcome.output; });
  if (const auto line = poll_.on_reply(port, reply, boot_now())) write_log(*line);
  const std::vector<pb::Port> after = poll_.reports();
  if (!std::ranges::equal(before, after, same_message<pb::Port>)) on_ports_(after);
  ask_due_ports();
}

}  // namespace sc
