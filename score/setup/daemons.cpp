#include "score/setup/daemons.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>
#include <thread>

#include "libbase/log/log_file.hpp"
#include "libbase/os/process.hpp"
#include "libbase/os/process_tree.hpp"
#include "libbase/text/signals.hpp"
#include "libbase/time/clock.hpp"
#include "score/remote/route_probe.hpp"
#include "score/setup/at_boot.hpp"
#include "score/shell/host_messages.hpp"

namespace sc {
namespace {

constexpr Duration kStartLimit = 15s;
constexpr Duration kStopLimit = 5s;

Path log_file_of(const Config& config, const Daemon& daemon) {
  const std::string title = daemon.program == "scored" ? "scored-" + daemon.name : daemon.program;
  return config.state_dir / "logs" / (title + ".log");
}

bool holds_its_lock(const Config& config, const Daemon& daemon, Duration wait) {
  const auto lock = lock_file(state_folder_of(config, daemon) / "lock", wait);
  return !lock && lock.error().code == EWOULDBLOCK;
}

// Returns why a daemon gave up. It says so in its log, and again on standard error after its name.
std::string last_log_message(std::string_view said) {
  const std::string line = last_lines(said, 1);
  const std::string message = log_message(line);
  const auto name_end = line.find(": ");
  return message == line && line.starts_with("sc") && name_end != std::string::npos ? line.substr(name_end + 2)
                                                                                    : message;
}

// Waits until the daemon logs that it is listening. `log` must be positioned where the daemon's lines begin.
Result<> await_start(pid_t pid, const Fd& log) {
  const Fd exit = open_pidfd(pid);
  std::string said;
  for (const TimePoint deadline = boot_now() + kStartLimit; boot_now() < deadline;) {
    pollfd ended{exit.get(), POLLIN, 0};
    poll(&ended, 1, 10);
    int status = 0;
    const bool has_ended = waitpid(pid, &status, WNOHANG) == pid;
    said += read_to_end(log.get(), kMiB).value_or("");
    if (has_ended) return fail("{}: {}", describe_exit(status), last_log_message(said));
    if (said.find("> started") != std::string::npos || said.find("> serving") != std::string::npos) return {};
  }
  return fail("has not started within {}", format_duration(kStartLimit));
}

Result<> start_unit(const Daemon& daemon, const Fd& log) {
  const auto started = systemctl({"start", daemon.program});
  if (started) return {};
  const std::string said = last_log_message(read_to_end(log.get(), kMiB).value_or(""));
  return fail("did not start under systemd: {}", said.empty() ? started.error().message : said);
}

// Signals the process that holds the daemon's lock. Returns no descriptor of it if there is none.
Result<Fd> signal_daemon(const Config& config, const Daemon& daemon, int signal) {
  const Path lock = state_folder_of(config, daemon) / "lock";
  // A daemon writes its pid just after it takes the lock.
  for (Duration wait = 0s; wait < 1s; wait += 200ms) {
    if (!holds_its_lock(config, daemon, wait)) return Fd();
    const pid_t pid = parse_number<pid_t>(trim(read_file(lock).value_or(""))).value_or(0);
    Fd process = open_pidfd(pid);
    const std::string name = inspect_process(pid).value_or(ProcessInfo()).name;
    if (!process || replace_all(name, "sc_watch", "scwatch") != daemon.program) continue;
    if (syscall(SYS_pidfd_send_signal, process.get(), signal, nullptr, 0) != 0 && errno != ESRCH)
      return fail_errno("cannot signal {}, which is process {}", daemon.program, pid);
    return process;
  }
  return fail("{} is locked, but not by a {} on this host; each host needs a cluster.state_dir of its own",
              lock.native(), daemon.program);
}

}  // namespace

Path state_folder_of(const Config& config, const Daemon& daemon) {
  if (daemon.program == "scored") return config.state_dir / ("scored-" + daemon.name);
  if (daemon.program == "scwatch") return config.state_dir / "scwatch";
  return config.state_dir / fmt::format("scbcast-{}-{}", host_name(), config.bcast.listen.port);
}

Result<Words> prepare_daemon(const Config& config, const Daemon& daemon) {
  const Path log_file = log_file_of(config, daemon);
  if (const auto made = make_private_folder(log_file.parent_path()); !made)
    return fail("{}; set cluster.state_dir to a folder that this user may write", made.error().message);
  // A daemon rotates only a log that it knows by name.
  Words argv{sibling_program(daemon.program), "-c", config.file, "--log", log_file};
  if (!daemon.name.empty()) argv.insert(argv.end(), {"--name", daemon.name});
  return argv;
}

bool daemon_runs(const Config& config, const Daemon& daemon, TimePoint deadline) {
  const auto time_left = [&] { return std::max(deadline, boot_now()) - boot_now(); };
  if (daemon.program != "scbcast") return holds_its_lock(config, daemon, time_left());
  // An scbcast may run as a user who cannot write the state folder.
  const Address& stream = config.bcast.listen;
  const Address here{stream.is_numeric() ? stream.host : "127.0.0.1", stream.port};
  if (!is_listening(here, 1s)) return false;
  std::this_thread::sleep_for(time_left());
  return is_listening(here, 1s);
}

Result<> launch_daemon(const Config& config, const Daemon& daemon) {
  const auto argv = prepare_daemon(config, daemon);
  if (!argv) return fail(argv.error());
  const Path log_file = log_file_of(config, daemon);
  auto log = LogFile::open(log_file, {});
  if (!log) return fail("{}; set cluster.state_dir to a folder that this user may write", log.error().message);
  // A log that is nearly full is rotated here, so that the daemon's first lines go to the file that we read.
  (void)log->make_room(kMiB, boot_now());
  const auto reader = open_file(log_file, O_RDONLY);
  if (!reader) return fail(reader.error());
  lseek(reader->get(), 0, SEEK_END);
  const auto with_log = [&](const Error& error) {
    return Error{fmt::format("{} {} (see {})", daemon.program, error.message, log_file.native())};
  };
  if (has_unit(config.file, daemon.program)) return start_unit(daemon, *reader).map_error(with_log);

  // The daemon runs in the root folder, so that it keeps no file system busy.
  if (chdir("/") != 0) return fail_errno("cannot change to /");
  const auto pid = spawn(*argv, {-1, -1, log->fd()});
  if (!pid) return fail("{}; it belongs beside {}", pid.error().message, own_program().native());
  return await_start(*pid, *reader).map_error(with_log);
}

Result<> reload_daemon(const Config& config, const Daemon& daemon) {
  return signal_daemon(config, daemon, SIGHUP).map([](const Fd& /*process*/) {});
}

Result<> stop_daemon(const Config& config, const Daemon& daemon) {
  // Otherwise systemd could start it again. Should this fail, the signals below will do.
  if (has_unit(config.file, daemon.program)) (void)systemctl({"stop", daemon.program});
  for (const int signal : {SIGTERM, SIGKILL}) {
    const auto process = signal_daemon(config, daemon, signal);
    if (!process) return fail(process.error());
    pollfd ended{process->get(), POLLIN, 0};
    if (!*process || poll(&ended, 1, static_cast<int>(kStopLimit / 1ms)) == 1) return {};
  }
  return fail("{} survives SIGKILL; check the disk under {}", daemon.program, config.state_dir.native());
}

}  // namespace sc
