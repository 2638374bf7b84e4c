#include "tests/cluster/harness/process.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include <csignal>
#include <ostream>
#include <sstream>

#include "libbase/os/process.hpp"
#include "tests/cluster/harness/sandbox.hpp"
#include "tests/cluster/harness/workspace.hpp"

namespace sc::test {
namespace {

Fd make_capture() {
  Fd file(check_call(memfd_create("capture", MFD_CLOEXEC), "make a capture file"));
  check_call(fcntl(file.get(), F_SETFL, O_APPEND), "append to a capture file");
  return file;
}

Fd open_log(const std::string& name) {
  return must(open_file(sandbox().scratch / "work/logs" / name, O_WRONLY | O_CREAT | O_APPEND));
}

std::string captured(const Fd& file) { return contents(fmt::format("/proc/self/fd/{}", file.get())); }

}  // namespace

std::ostream& operator<<(std::ostream& stream, const Outcome& outcome) {
  return stream << fmt::format(R"(code {}, out "{}", err "{}")", outcome.code, printable(outcome.out, 1000),
                               printable(outcome.err, 2000));
}

Process::Process(const Words& argv, const Streams& streams)
    : command_(shell_join(argv)),
      out_(make_capture()),
      err_(streams.log.empty() ? make_capture() : open_log(streams.log)),
      pid_(must(spawn(argv, {streams.in, streams.out < 0 ? out_.get() : streams.out,
                             streams.err < 0 ? err_.get() : streams.err}))) {}

bool Process::running() {
  int status = 0;
  if (!code_ && check_call(waitpid(pid_, &status, WNOHANG), "wait for " + command_) == pid_) {
    code_ = WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status);
  }
  return !code_;
}

void Process::signal(int number) {
  if (!running()) throw std::runtime_error(fmt::format("`{}` has already ended: {}", command_, err()));
  check_call(::kill(pid_, number), "signal " + command_);
}

void Process::kill() {
  signal(SIGKILL);
  wait();
}

Outcome Process::wait(Duration limit) {
  await(fmt::format("`{}` to end", command_), [&] { return !running(); }, limit);
  return {code_.value_or(0), out(), err()};
}

std::string Process::out() const { return captured(out_); }
std::string Process::err() const { return captured(err_); }

void Process::await_out(std::string_view text) const {
  await(fmt::format("`{}` from `{}`", printable(text), command_), [&] { return contains(out(), text); });
}

void Process::await_err(std::string_view text) const {
  await(fmt::format("`{}` from `{}`", printable(text), command_), [&] { return contains(err(), text); });
}

Words words(std::string_view text) {
  Words found;
  for (const auto word : split(text, ' ')) {
    if (!word.empty()) found.emplace_back(word);
  }
  return found;
}

Words operator+(Words left, const Words& right) {
  left.insert(left.end(), right.begin(), right.end());
  return left;
}

Words shell_job(std::string_view script) { return {"--", "sh", "-c", std::string(script)}; }

Words as_nobody(const Words& argv) {
  return words("setpriv --reuid=65534 --regid=65534 --clear-groups") + argv;
}

Outcome run(const Words& argv) { return Process(argv).wait(); }

std::string must_run(const Words& argv) {
  Outcome outcome = run(argv);
  if (outcome.code == 0) return std::move(outcome.out);
  std::ostringstream report;
  report << '`' << shell_join(argv) << "` failed: " << outcome;
  throw std::runtime_error(report.str());
}

}  // namespace sc::test
