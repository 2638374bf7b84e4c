#include "score/shell/host_shell.hpp"

#include <sys/wait.h>

#include <array>
#include <csignal>

#include "libbase/os/process.hpp"
#include "libbase/os/random.hpp"
#include "libbase/text/signals.hpp"
#include "score/shell/host_messages.hpp"

namespace sc {
namespace {

// ssh exits with this code for errors of its own.
constexpr int kExitOfSsh = 255;

// Something that the script left running may keep the remote shell from ending.
constexpr Duration kLogoutLimit = 1s;
// A start-up file that reads its input would consume the script's first lines, and `sh` would run the rest. So
// a ping is sent first, and repeated until `sh` answers. Its empty line is for a start-up file that asks a
// question.
constexpr std::string_view kPing = "\necho score-is-\"heard\"\n";
constexpr std::string_view kPong = "score-is-heard\n";
constexpr Duration kPingInterval = 100ms;
// One step reads at most what a pipe can hold, so that a host that prints a lot cannot starve the rest.
constexpr std::size_t kReadAtOnce = kMiB;

void read_into(Fd& pipe, FramedText& text) {
  std::array<char, 16 * kKiB> buffer{};
  for (std::size_t taken = 0; pipe && taken < kReadAtOnce;) {
    const ssize_t count = read(pipe.get(), buffer.data(), buffer.size());
    if (count < 0) return;
    if (count == 0) pipe.reset();
    text.feed({buffer.data(), static_cast<std::size_t>(count)});
    taken += static_cast<std::size_t>(count);
  }
}

}  // namespace

HostShell::HostShell(HostCall call)
    : call_(std::move(call)),
      mark_(fmt::format("<score-{:016x}>", random_id())),
      out_(mark_ + "\n", kMaxShellOutput),
      err_(mark_ + "\n", kMaxShellOutput) {
  // The braces make `sh` read all of it before it runs any.
  held_script_ = fmt::format(
      "{{ echo '{0}' >&2; echo '{0}'\n{1}\ncode=$?; echo '{0}' >&2; echo '{0}'; echo $code; exit; }}\n", mark_,
      call_.script);
}

void HostShell::start(TimePoint now) {
  std::array pipes{make_pipe(), make_pipe(), make_pipe()};
  for (const auto& pipe : pipes) {
    if (!pipe) return end(fail(pipe.error()));
  }
  auto& [in, out, err] = pipes;
  const auto pid = spawn(call_.shell, {in->read_end.get(), out->write_end.get(), err->write_end.get()});
  if (!pid) return end(fail("{}; install it, or choose another remote shell", pid.error().message));
  pid_ = *pid;
  exit_ = open_pidfd(pid_);
  input_ = std::move(in->write_end);
  output_ = std::move(out->read_end);
  errors_ = std::move(err->read_end);
  for (const Fd* fd : {&input_, &output_, &errors_}) set_nonblocking(fd->get());
  deadline_ = now + kLoginLimit;
  offer_script(now);
}

void HostShell::offer_script(TimePoint now) {
  if (held_script_.empty()) return;
  if (out_.preface().find(kPong) != std::string::npos) {
    unsent_ += held_script_;
    held_script_.clear();
  } else if (now >= next_ping_ && unsent_.empty()) {
    unsent_ = kPing;
    next_ping_ = now + kPingInterval;
  }
}

void HostShell::add_waits(std::vector<pollfd>& waits) const {
  for (const Fd* fd : {&output_, &errors_, &exit_}) {
    if (*fd) waits.push_back({fd->get(), POLLIN, 0});
  }
  if (input_ && !unsent_.empty()) waits.push_back({input_.get(), POLLOUT, 0});
}

void HostShell::advance(TimePoint now) {
  if (!started() || ended_) return;
  const bool was_logging_in = logging_in();
  // The exit is checked before the pipes are read, so that nothing that the shell wrote is missed.
  siginfo_t exited{};
  waitid(P_PID, static_cast<id_t>(pid_), &exited, WEXITED | WNOHANG | WNOWAIT);
  read_into(output_, out_);
  read_into(errors_, err_);
  offer_script(now);
  write_input();
  if (was_logging_in && !logging_in()) deadline_ = call_.limit ? now + *call_.limit : kNever;

  if (reported_code()) deadline_ = std::min(deadline_, now + kLogoutLimit);
  if (exited.si_pid != 0) return on_exit();
  if (now < deadline_) return;
  if (const auto code = reported_code()) return end(*code);
  if (!logging_in())
    return abandon(fmt::format("did not finish within {}", format_duration(call_.limit.value_or(0s))));
  const std::string said = last_lines(err_.preface(), 1);
  abandon(
      fmt::format("no shell within {}{}{}; `{}` must give one, with no prompt, and no start-up file there, "
                  "such as ~/.bashrc, may keep reading its input",
                  format_duration(kLoginLimit), said.empty() ? "" : ": ", said, shell_join(call_.shell)));
}

// Returns the exit code that the script printed. In the remote shell's own, 255 could be ssh's.
std::optional<int> HostShell::reported_code() const {
  const auto lines = split(out_.postscript(), '\n');
  return lines.size() > 1 ? parse_number<int>(lines.front()) : std::nullopt;
}

void HostShell::write_input() {
  if (!input_ || unsent_.empty()) return;
  const ssize_t count = write(input_.get(), &unsent_[sent_], unsent_.size() - sent_);
  if (count < 0 && errno == EPIPE) input_.reset();
  if (count > 0) sent_ += static_cast<std::size_t>(count);
  if (sent_ < unsent_.size()) return;
  unsent_.clear();
  sent_ = 0;
}

void HostShell::on_exit() {
  int status = 0;
  waitpid(pid_, &status, 0);
  pid_ = 0;
  err_.finish();
  if (!out_.opened()) return end(fail(Error{explain_shell_failure(call_.shell, err_.preface(), status)}));
  if (const auto code = reported_code()) return end(*code);
  if (WIFEXITED(status) && WEXITSTATUS(status) != kExitOfSsh) return end(WEXITSTATUS(status));
  end(fail("the connection was lost: the remote shell {}", describe_exit(status)));
}

void HostShell::abandon(std::string why) {
  if (!ended_) end(fail(Error{std::move(why)}));
}

void HostShell::end(Result<int> outcome) {
  if (pid_ != 0) {
    // A failure kills the whole group, which includes any ProxyCommand. After a script has ended, the group
    // holds only what the script meant to leave running.
    kill(outcome ? pid_ : -pid_, SIGKILL);
    waitpid(pid_, nullptr, WNOHANG);
    pid_ = 0;
  }
  for (Fd* fd : {&input_, &output_, &errors_, &exit_}) fd->reset();
  out_.finish();
  err_.finish();
  ended_ = true;
  outcome_ = std::move(outcome);
}

std::string HostShell::trouble() const {
  if (!outcome_) return outcome_.error().message;
  const std::string said = last_lines(err_.body(), 1);
  return said.empty() ? fmt::format("exited with status {}", *outcome_) : said;
}

}  // namespace sc
