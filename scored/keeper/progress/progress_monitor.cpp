#include "scored/keeper/progress/progress_monitor.hpp"

#include "libbase/os/random.hpp"
#include "libbase/text/signals.hpp"

namespace sc {

ProgressMonitor::ProgressMonitor(const pb::Launch& launch, std::uint32_t first_rank,
                                 const RankLauncher& launcher)
    : launch_(launch), launcher_(launcher), core_(launch, first_rank) {}

Result<> ProgressMonitor::offer_socket(std::uint32_t local_rank, Words& environment) {
  // The name is random, so that no other user can take it first.
  auto socket = NotifySocket::open(fmt::format("@score/{}/{}/{:x}", launch_.job_id(), local_rank, random_id()));
  if (!socket) return fail(socket.error());
  environment.push_back("NOTIFY_SOCKET=" + socket->name());
  if (const Duration timeout(launch_.spec().hang_timeout()); timeout > 0s) {
    environment.push_back(fmt::format("WATCHDOG_USEC={}", timeout / 1us));
  }
  sockets_.push_back(std::move(*socket));
  return {};
}

void ProgressMonitor::step(bool running, std::uint64_t output_count, TimePoint now) {
  core_.set_running(running, now);
  if (output_count != output_count_) core_.on_output(now);
  output_count_ = output_count;
  if (!running) return;
  const auto step = core_.next_probe_step(now);
  if (step == ProgressCore::ProbeStep::kKill) probe_.kill();
  if (step != ProgressCore::ProbeStep::kStart) return;
  const auto started = probe_.start(launcher_, {"/bin/sh", "-c", launch_.spec().probe()}, probe_environment_);
  if (!started) core_.on_probe_exit("could not start: " + started.error().message, now);
}

void ProgressMonitor::watch(PollSet& ready) {
  probe_.watch(ready);
  for (std::uint32_t local = 0; local < sockets_.size(); ++local) {
    ready.add(sockets_[local].fd(), POLLIN, [this, local] { read_notices(local); });
  }
}

void ProgressMonitor::read_notices(std::uint32_t local_rank) {
  // A rank that floods its socket must not keep the keeper from enforcing its lease.
  constexpr int kMaxPerTurn = 16;
  for (int count = 0; count < kMaxPerTurn; ++count) {
    const auto message = sockets_[local_rank].receive(launcher_.uid());
    if (!message) return;
    core_.on_notice(local_rank, *message, boot_now());
  }
}

void ProgressMonitor::on_child_exit(pid_t pid, int wait_status, TimePoint now) {
  if (pid != probe_.pid()) return;
  probe_failure_ = probe_.on_exit(wait_status);
  core_.on_probe_exit(probe_failure_.empty() ? "" : describe_exit(wait_status), now);
}

}  // namespace sc
