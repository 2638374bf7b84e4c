#include "scored/keeper/launch/helper_process.hpp"

#include <fcntl.h>

#include <array>
#include <csignal>

#include "libbase/text/signals.hpp"

namespace sc {
namespace {

constexpr std::size_t kKeptRemarks = 300;
// Enough to empty a pipe.
constexpr int kLastReads = 16;

}  // namespace

Result<> HelperProcess::start(const RankLauncher& launcher, const Words& argv, const Words& environment,
                              Fd link, Fd input) {
  auto pipe = make_pipe();
  if (!pipe) return fail(pipe.error());
  Fd errors(fcntl(pipe->write_end.get(), F_DUPFD_CLOEXEC, 0));
  const RankStreams streams{std::move(input), std::move(pipe->write_end), std::move(errors), std::move(link)};
  remarks_ = std::move(pipe->read_end);
  set_nonblocking(remarks_.get());
  last_remarks_.clear();
  return launcher.start_aide(argv, environment, streams).map([this](pid_t pid) { pid_ = pid; });
}

void HelperProcess::watch(PollSet& ready) {
  ready.add(remarks_.get(), POLLIN, [this] { read_remarks(); });
}

bool HelperProcess::read_remarks() {
  std::array<char, 4096> buffer{};
  const ssize_t count = read(remarks_.get(), buffer.data(), buffer.size());
  if (count == 0) remarks_.reset();
  if (count <= 0) return false;
  last_remarks_.append(buffer.data(), static_cast<std::size_t>(count));
  last_remarks_.erase(0, last_remarks_.size() - std::min(last_remarks_.size(), kKeptRemarks));
  return true;
}

void HelperProcess::kill() const {
  if (pid_ == 0) return;
  // It may not yet have made its own group.
  ::kill(pid_, SIGKILL);
  ::kill(-pid_, SIGKILL);
}

std::string HelperProcess::on_exit(int wait_status) {
  ::kill(-std::exchange(pid_, 0), SIGKILL);
  for (int reads = 0; reads < kLastReads && read_remarks();) ++reads;
  remarks_.reset();
  if (exit_code_of(wait_status) == 0) return {};
  const std::string_view last_line = split(trim(last_remarks_), '\n').back();
  return describe_exit(wait_status) + (last_line.empty() ? "" : ": " + printable(last_line));
}

}  // namespace sc
