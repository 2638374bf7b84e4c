#include "libbase/daemon/daemon.hpp"

#include <sys/resource.h>

#include <algorithm>
#include <csignal>

#include "libbase/daemon/daemon_handover.hpp"
#include "libbase/daemon/flight_saver.hpp"
#include "libbase/daemon/stall_watch.hpp"
#include "libbase/exit_codes.hpp"
#include "libbase/log/log.hpp"
#include "libbase/os/process.hpp"
#include "libbase/time/clock.hpp"

namespace sc {
namespace {

constexpr Duration kLogWait = 500ms;
constexpr Duration kRecordWait = 200ms;

struct DaemonState {
  DaemonKind kind;
  Words argv;
  DaemonArguments arguments;
  DaemonHandover running;
  std::optional<DaemonHandover> fallback;  // What the previous process ran on, kept until this one has started.
  std::string node;
  rlimit open_files{};
  bool logs_to_file = false;
};

DaemonState& this_daemon() {
  static DaemonState instance;
  return instance;
}

void raise_open_file_limit() {
  const rlimit raised{this_daemon().open_files.rlim_max, this_daemon().open_files.rlim_max};
  setrlimit(RLIMIT_NOFILE, &raised);
}

void mask_reload_signal(int how) {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGHUP);
  pthread_sigmask(how, &signals, nullptr);
}

// Replaces this process with a new run of its program. It returns only if that fails.
Error run_again(const DaemonHandover& handover) {
  // The waits are short, because no heartbeat is sent until the new program runs.
  save_flight_record(10ms);
  flush_log(10ms);
  // Asio's sockets are not close-on-exec.
  close_range(STDERR_FILENO + 1, ~0U, CLOSE_RANGE_CLOEXEC);
  const auto packed = pack_handover(handover);
  if (!packed) return packed.error();
  Words environment = own_environment();
  environment.push_back(packed->variable);
  mask_reload_signal(SIG_BLOCK);
  setrlimit(RLIMIT_NOFILE, &this_daemon().open_files);
  execve(own_program().c_str(), c_array(this_daemon().argv).data(), c_array(environment).data());
  const auto failure = fail_errno("cannot run {}", own_program().native());
  raise_open_file_limit();
  mask_reload_signal(SIG_UNBLOCK);
  return failure.value();
}

// Runs the program again on the previous config, if this start is a reload. Otherwise it returns.
void undo_reload(const Error& why) {
  if (!this_daemon().fallback) return;
  this_daemon().fallback->failure = why.message;
  run_again(*this_daemon().fallback);
}

[[noreturn]] void refuse(const Error& error) {
  undo_reload(error);
  (void)write_all(STDERR_FILENO, fmt::format("{}: {}\n", this_daemon().kind.program, error.message));
  _exit(kExitUsage);
}

Result<std::string> choose_node(const Config& config, const std::string& given) {
  const std::string host = host_name();
  const Words candidates = given.empty() ? Words{host, host.substr(0, host.find('.'))} : Words{given};
  for (const auto& name : candidates) {
    if (config.find_node(name) != nullptr) return name;
  }
  return fail(R"({} has no node named "{}"; add it there, or give another name with --name)",
              config.file.native(), printable(candidates.front()));
}

Result<Config> apply_options(Config config) {
  return apply_daemon_options(this_daemon().kind, this_daemon().arguments, std::move(config));
}

Result<> check_state_dir(const Path& running, const Config& config) {
  // An observer may change folders, because it needs nothing that it keeps there.
  if (this_daemon().kind.is_observer || config.state_dir == running) return {};
  return fail("cluster.state_dir has changed; stop the daemon, move its folder, and start it again");
}

// Reads the config, and keeps its text in `running`, because the file may change before a reload needs it.
Result<Config> read_config(const Path& given, DaemonHandover& running) {
  const auto file = find_config(given);
  if (!file) return load_config(given);
  auto text = read_file(*file, kMaxConfigBytes);
  if (!text) return fail(text.error());
  running.config_file = file->native();
  running.config = std::move(*text);
  return parse_config(running.config, *file);
}

}  // namespace

DaemonStart start_daemon(const DaemonKind& kind, int argc, char** argv) {
  ensure_standard_streams();
  // Until the loop handles it, SIGHUP would kill the daemon.
  mask_reload_signal(SIG_BLOCK);
  (void)std::signal(SIGPIPE, SIG_IGN);
  // A write to the log that passes `ulimit -f` must fail, and not kill the daemon.
  (void)std::signal(SIGXFSZ, SIG_IGN);
  // The first call remembers the program's path, before an upgrade can replace the file.
  own_program();
  this_daemon().kind = kind;
  this_daemon().argv.assign(argv, argv + argc);
  getrlimit(RLIMIT_NOFILE, &this_daemon().open_files);
  const std::optional<DaemonHandover> handover = take_handover();
  const bool is_undoing = handover && !handover->failure.empty();
  if (!is_undoing) this_daemon().fallback = handover;

  const auto arguments = parse_daemon_arguments(kind, argc, argv);
  if (!arguments) refuse(arguments.error());
  this_daemon().arguments = *arguments;
  DaemonHandover& running = this_daemon().running;
  if (is_undoing) running = {handover->config_file, handover->config, handover->state_dir, handover->key};
  auto config = (is_undoing ? parse_config(running.config, running.config_file)
                            : read_config(arguments->config_file, running))
                    .and_then(apply_options);
  if (!config) refuse(config.error());
  running.state_dir = config->state_dir.native();
  if (const auto same = check_state_dir(handover.value_or(running).state_dir, *config); !same)
    refuse(same.error());
  const auto node = kind.is_node ? choose_node(*config, arguments->node) : host_name();
  if (!node) refuse(node.error());
  LogSettings log_settings = arguments->log;
  auto logging = start_log(kind.program, *node, log_settings);
  if (!logging && is_undoing) {
    // Logging to standard error is better than exiting, which would end the jobs.
    log_settings.file.clear();
    logging = start_log(kind.program, *node, log_settings);
  }
  if (!logging) refuse(logging.error());
  this_daemon().logs_to_file = !log_settings.file.empty();
  this_daemon().node = *node;
  if (is_undoing) {
    log(Level::kError, "the reload failed, so carrying on with the config from before: {}", handover->failure);
  } else {
    const auto key = kind.read_key(config->key_file);
    if (!key) abort_start(key.error(), kExitUsage);
    running.key = *key;
  }

  raise_open_file_limit();
  if (!kind.is_observer) raise_thread_priority();
  return {std::move(*config), *node, running.key, arguments->option_values};
}

void finish_start() { this_daemon().fallback.reset(); }

void start_flight_recorder(const Path& folder, Duration timeout, std::uint32_t scale) try {
  flight::Header header = flight::make_header(scale);
  header.pid = getpid();
  header.started = to_stamp(boot_now());
  header.program = flight::to_name(this_daemon().kind.program);
  header.node = flight::to_name(this_daemon().node);
  header.boot_id = flight::to_name(trim(read_file("/proc/sys/kernel/random/boot_id").value_or("")));
  const auto memory =
      open_flight_record(fmt::format("{}{}", flight::kMemoryFilePrefix, folder.filename().native()), header);
  if (!memory) return log(Level::kWarning, "there is no flight record: {}", memory.error().message);
  start_stall_watch(*memory->header, std::clamp<Duration>(timeout / 4, 100ms, 500ms));
  start_flight_saver(*memory, folder);
} catch (const std::system_error& error) {
  log(Level::kWarning, "the flight record will not be saved: cannot start a thread: {}", error.what());
}

Result<Config> check_reload(const Config& running) {
  auto config = load_config(running.file).and_then(apply_options);
  if (!config) return config;
  if (const auto same = check_state_dir(running.state_dir, *config); !same) return fail(same.error());
  if (const auto key = this_daemon().kind.read_key(config->key_file); !key) return fail(key.error());
  return config;
}

void exit_daemon(int code) {
  save_flight_record(kRecordWait);
  flush_log(kLogWait);
  _exit(code);
}

void abort_start(const Error& error, int code) {
  undo_reload(error);
  log(Level::kError, "{}", error.message);
  // Whoever started the daemon is looking at the terminal, and not at the log file.
  if (this_daemon().logs_to_file) {
    (void)write_all(STDERR_FILENO, fmt::format("{}: {}\n", this_daemon().kind.program, error.message));
  }
  exit_daemon(code);
}

Error replace_daemon() { return run_again(this_daemon().running); }

std::uint64_t inherited_open_file_limit() { return this_daemon().open_files.rlim_cur; }

}  // namespace sc
