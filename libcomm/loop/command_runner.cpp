#include "libcomm/loop/command_runner.hpp"

#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <csignal>

#include "libbase/os/process.hpp"
#include "libbase/text/signals.hpp"

namespace sc {
namespace {

constexpr std::size_t kMaxRunning = 64;
constexpr std::size_t kMaxDraining = 1024;
constexpr std::size_t kKeptErrorBytes = 400;

struct WriteEnds {
  Fd output_pipe;
  Fd error_pipe;
};

Result<pid_t> spawn_with(const Command& command, const WriteEnds& ends) {
  const int output = ends.output_pipe ? ends.output_pipe.get() : ends.error_pipe.get();
  return spawn(command.words, {command.input ? command.input->get() : -1, output, ends.error_pipe.get()});
}

void keep_end(std::string& text) { text.erase(0, text.size() - std::min(text.size(), kKeptErrorBytes)); }

}  // namespace

CommandRunner::CommandRunner(EventLoop& loop)
    : loop_(loop), spawner_(loop), exits_(loop, {SIGCHLD}, [this](int /*signal*/) { reap(); }) {
  // Reap the children that this process had before it was reloaded.
  reap();
}

void CommandRunner::run(Command command, Done done) {
  waiting_.emplace_back(std::move(command), std::move(done));
  start_waiting();
}

void CommandRunner::start_waiting() {
  while (!waiting_.empty() && running_.size() < kMaxRunning) {
    auto [command, done] = std::move(waiting_.front());
    waiting_.pop_front();
    start(std::move(command), std::move(done));
  }
}

void CommandRunner::start(Command command, Done done) {
  const Entry child = running_.emplace_back(std::make_shared<Child>(loop_, std::move(done)));
  auto error_pipe = make_pipe();
  auto output_pipe = command.max_output > 0 ? make_pipe() : Pipe{};
  if (!error_pipe || !output_pipe) {
    return child->deadline.after(
        0s,
        [this, child, why = (error_pipe ? output_pipe : error_pipe).error().message] { finish(child, why); });
  }
  child->error_pipe = std::make_unique<FdWatch>(loop_, std::move(error_pipe->read_end));
  follow_errors(child);
  if (output_pipe->read_end) {
    child->max_output = command.max_output;
    child->output_pipe = std::make_unique<FdWatch>(loop_, std::move(output_pipe->read_end));
    follow_output(child);
  }
  const std::string late = fmt::format("it did not end within {}{}", format_duration(command.limit),
                                       command.limit_name.empty() ? "" : " (" + command.limit_name + ")");
  child->deadline.after(command.limit, [this, child, late] { abandon(child, late); });
  const auto ends = std::make_shared<WriteEnds>(
      WriteEnds{std::move(output_pipe->write_end), std::move(error_pipe->write_end)});
  ++spawning_;
  spawner_.run([command = std::move(command), ends] { return spawn_with(command, *ends); },
               [this, child](const Result<pid_t>& pid) { on_spawned(child, pid); });
}

void CommandRunner::on_spawned(const Entry& child, const Result<pid_t>& pid) {
  const auto ended = early_exits_.extract(pid.value_or(0));
  --spawning_;
  if (spawning_ == 0) early_exits_.clear();
  if (!pid) return finish(child, pid.error().message);
  if (ended) return on_exit(child, ended.mapped());
  child->pid = *pid;
  if (!child->done) kill(-*pid, SIGKILL);
}

CommandRunner::Flow CommandRunner::read_some(const FdWatch* pipe, std::string& kept) {
  std::array<char, 64 * kKiB> buffer{};
  const ssize_t count = pipe != nullptr ? read(pipe->fd(), buffer.data(), buffer.size()) : 0;
  if (count <= 0) return count < 0 && errno == EAGAIN ? Flow::kEmpty : Flow::kEnded;
  kept.append(buffer.data(), static_cast<std::size_t>(count));
  return Flow::kMore;
}

void CommandRunner::follow_errors(const Entry& child) {
  child->error_pipe->when_readable([this, child] {
    const Flow flow = read_some(child->error_pipe.get(), child->last_errors);
    keep_end(child->last_errors);
    if (flow != Flow::kEnded) return follow_errors(child);
    child->error_pipe.reset();
    draining_.remove(child);
  });
}

void CommandRunner::follow_output(const Entry& child) {
  child->output_pipe->when_readable([this, child] {
    const Flow flow = read_some(child->output_pipe.get(), child->output);
    if (flow == Flow::kEnded) return child->output_pipe.reset();
    if (child->output.size() <= child->max_output) return follow_output(child);
    abandon(child, "it printed more than " + format_size(child->max_output));
  });
}

void CommandRunner::reap() {
  while (true) {
    int status = 0;
    const pid_t pid = waitpid(-1, &status, WNOHANG);
    if (pid <= 0) return;
    const auto found = std::ranges::find(running_, pid, &Child::pid);
    if (found != running_.end()) {
      on_exit(Entry(*found), status);
    } else if (spawning_ > 0) {
      early_exits_[pid] = status;
    }
  }
}

void CommandRunner::on_exit(const Entry& child, int status) {
  for (Flow flow = Flow::kMore; flow == Flow::kMore && child->output.size() <= child->max_output;)
    flow = read_some(child->output_pipe.get(), child->output);
  if (child->output.size() > child->max_output)
    return finish(child, "it printed more than " + format_size(child->max_output));
  finish(child, status == 0 ? "" : "it " + describe_exit(status), exit_code_of(status));
}

void CommandRunner::abandon(const Entry& child, const std::string& why) {
  // Kill the command's whole process group. Do not wait for it, because it may be impossible to kill.
  if (child->pid > 0) kill(-child->pid, SIGKILL);
  finish(child, why);
}

void CommandRunner::finish(const Entry& child, const std::string& failure, std::optional<int> exit_code) {
  const Done done = std::exchange(child->done, nullptr);
  if (!done) return;
  read_some(child->error_pipe.get(), child->last_errors);
  keep_end(child->last_errors);
  const std::string said(trim(child->last_errors));
  CommandOutcome outcome{.exit_code = exit_code, .output = std::exchange(child->output, {})};
  if (!failure.empty()) outcome.result = fail("{}{}{}", failure, said.empty() ? "" : ", saying: ", said);
  child->deadline.cancel();
  child->output_pipe.reset();
  running_.remove(child);
  if (child->error_pipe) draining_.push_back(child);
  if (draining_.size() > kMaxDraining) {
    draining_.front()->error_pipe.reset();
    draining_.pop_front();
  }
  start_waiting();
  done(std::move(outcome));
}

void CommandRunner::kill_all() {
  for (const Entry& child : running_) {
    if (child->pid > 0) kill(-child->pid, SIGKILL);
  }
}

}  // namespace sc
