#include "scored/hardware_monitor.hpp"

#include <sys/socket.h>

#include <csignal>

#include "libbase/log/log.hpp"
#include "libbase/os/process.hpp"
#include "libbase/os/random.hpp"
#include "libbase/time/clock.hpp"
#include "scored/supervisor/sweep.hpp"

namespace sc {
namespace {

// The nodes of `score run --local` are all on one host, so each gets only a share of it.
Words hardware_command(const Config& config, const NodeConfig& node) {
  const bool shares_host = !environment_value(kSharedHostVariable).empty();
  return {sibling_program(kHardwareProgram), node.gpus ? std::to_string(*node.gpus) : "all",
          std::to_string(shares_host ? &node - config.nodes.data() : 0),
          std::to_string(shares_host ? config.nodes.size() : 1)};
}

}  // namespace

HardwareMonitor::HardwareMonitor(EventLoop& loop, const Config& config, const NodeConfig& node,
                                 Callback on_news)
    : loop_(loop),
      command_(hardware_command(config, node)),
      on_news_(std::move(on_news)),
      watch_(config.watch.command_timeout, config.watch.memory_deadline, random_id()),
      timer_(loop),
      spawner_(loop) {
  timer_.after(0s, [this] { step(); });
}

void HardwareMonitor::on_attempt_ended() {
  watch_.on_attempt_ended(boot_now());
  step();
}

void HardwareMonitor::step() {
  const GpuWatch::Action action = watch_.next_action(boot_now());
  if (action == GpuWatch::Action::kAsk) ask();
  if (action == GpuWatch::Action::kKill && pid_ > 0) kill(pid_, SIGKILL);
  for (const LogLine& line : watch_.take_log()) write_log(line);
  if (watch_.take_news()) on_news_();
  timer_.at(watch_.next_deadline(), [this] { step(); });
}

void HardwareMonitor::ask() {
  if (!link_) start_helper();
  // Only one question is ever open, so the socket has room. If the helper has gone, receive() finds that out.
  if (link_) send(link_->fd(), "?", 1, MSG_DONTWAIT | MSG_NOSIGNAL);
}

void HardwareMonitor::start_helper() {
  auto sockets = make_socket_pair(SOCK_STREAM);
  if (!sockets) return watch_.on_helper_gone(sockets.error().message, boot_now());
  link_ = std::make_unique<FdWatch>(loop_, std::move(sockets->ours));
  socket_ = MessageSocket(link_->fd());

  const auto theirs = std::make_shared<Fd>(std::move(sockets->theirs));
  spawner_.run([command = command_, theirs] { return spawn(command, {-1, -1, -1, theirs->get()}); },
               [this, theirs](const Result<pid_t>& pid) {
                 *theirs = Fd();
                 if (!pid) return on_helper_gone(pid.error().message);
                 pid_ = *pid;
                 receive();
               });
}

void HardwareMonitor::receive() {
  const auto received = socket_.receive([this](std::string_view bytes) {
    if (pb::HardwareSample sample; parse_message(bytes, sample)) watch_.on_sample(sample, boot_now());
  });
  if (!received) return on_helper_gone(fmt::format("{} has died", kHardwareProgram));
  link_->when_readable([this] { receive(); });
  step();
}

void HardwareMonitor::on_helper_gone(const std::string& why) {
  link_.reset();
  pid_ = 0;
  watch_.on_helper_gone(why, boot_now());
  step();
}

}  // namespace sc
