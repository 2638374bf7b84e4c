#include "score/remote/daemon_starter.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/wait.h>

#include <thread>

#include "libbase/config/config.hpp"
#include "libbase/log/log_file.hpp"
#include "libbase/os/process.hpp"
#include "libbase/text/signals.hpp"
#include "libbase/time/clock.hpp"
#include "score/remote/route_probe.hpp"
#include "score/shell/host_messages.hpp"

namespace sc {
namespace {

constexpr Duration kStartLimit = 15s;
// A daemon that has just been told to shut down still holds its lock and its port.
constexpr Duration kExitWait = 500ms;

bool is_running(const Config& config, const std::string& title) {
  if (title == "scbcast") {
    const Address& stream = config.bcast.listen;
    const Address here{stream.is_numeric() ? stream.host : "127.0.0.1", stream.port};
    if (!is_listening(here, 1s)) return false;
    std::this_thread::sleep_for(kExitWait);
    return is_listening(here, 1s);
  }
  const auto lock = lock_file(config.state_dir / title / "lock", kExitWait);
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

}  // namespace

Result<bool> start_lasting_daemon(const Path& config_file, const std::string& program,
                                  const std::string& node) {
  if (access(config_file.c_str(), F_OK) != 0)
    return fail("{} is missing there; `score init` copies it", config_file.native());
  const auto config = load_config(config_file);
  if (!config) return fail(config.error());
  const std::string title = node.empty() ? program : program + "-" + node;
  if (is_running(*config, title)) return false;

  const Path log_file = config->state_dir / "logs" / (title + ".log");
  auto log = make_private_folder(log_file.parent_path()).and_then([&] { return LogFile::open(log_file, {}); });
  if (!log) return fail("{}; set cluster.state_dir to a folder that this user may write", log.error().message);
  // A log that is nearly full is rotated here, so that the daemon's first lines go to the file that we read.
  (void)log->make_room(kMiB, boot_now());
  const auto reader = open_file(log_file, O_RDONLY);
  if (!reader) return fail(reader.error());
  lseek(reader->get(), 0, SEEK_END);

  // A daemon rotates only a log that it knows by name.
  Words argv{sibling_program(program), "-c", config_file, "--log", log_file};
  if (!node.empty()) argv.insert(argv.end(), {"--name", node});
  // The daemon runs in the root folder, so that it keeps no file system busy.
  if (chdir("/") != 0) return fail_errno("cannot change to /");
  const auto pid = spawn(argv, {-1, -1, log->fd()});
  if (!pid) return fail("{}; it belongs beside {}", pid.error().message, own_program().native());
  if (const auto started = await_start(*pid, *reader); !started)
    return fail("{} {} (see {})", program, started.error().message, log_file.native());
  return true;
}

}  // namespace sc
