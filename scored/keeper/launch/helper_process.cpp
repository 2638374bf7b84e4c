#include "scored/keeper/launch/helper_process.hpp"

#include <array>
#include <csignal>

#include "libbase/text/signals.hpp"

namespace sc {
namespace {

constexpr std::size_t kKeptOutputBytes = 300;
// This many reads are enough to empty a pipe.
constexpr int kLastReads = 16;

}  // namespace

Result<> HelperProcess::start(const RankLauncher& launcher, const Words& argv, const Words& environment,
                              Fd link, Fd input) {
  auto pipe = make_pipe();
  if (!pipe) return fail(pipe.error());
  Fd errors = duplicate(pipe->write_end.get());
  const RankStreams streams{std::move(input), std::move(pipe->write_end), std::move(errors), std::move(link)};
  output_ = std::move(pipe->read_end);
  set_nonblocking(output_.get());
  last_output_.clear();
  return launcher.start_helper(argv, environment, streams).map([this](pid_t pid) { pid_ = pid; });
}

void HelperProcess::watch(PollSet& ready) {
  ready.add(output_.get(), POLLIN, [this] { read_output(); });
}

bool HelperProcess::read_output() {
  std::array<char, 4096> buffer{};
  const ssize_t count = read(output_.get(), buffer.data(), buffer.size());
  if (count == 0) output_.reset();
  if (count <= 0) return false;
  last_output_.append(buffer.data(), static_cast<std::size_t>(count));
  last_output_.erase(0, last_output_.size() - std::min(last_output_.size(), kKeptOutputBytes));
  return true;
}

void HelperProcess::kill() const {
  if (pid_ == 0) return;
  // The process itself is killed too, because it may not have made its own group yet.
  ::kill(pid_, SIGKILL);
  ::kill(-pid_, SIGKILL);
}

std::string HelperProcess::on_exit(int wait_status) {
  ::kill(-pid_, SIGKILL);
  pid_ = 0;
  for (int reads = 0; reads < kLastReads; ++reads) {
    if (!read_output()) break;
  }
  output_.reset();
  if (exit_code_of(wait_status) == 0) return {};
  const std::string_view last_line = split(trim(last_output_), '\n').back();
  return describe_exit(wait_status) + (last_line.empty() ? "" : ": " + printable(last_line));
}

}  // namespace sc
