#include "libbase/daemon/daemon.hpp"

#include <sys/resource.h>

#include <csignal>
#include <map>

#include <CLI/CLI.hpp>

#include "libbase/daemon/daemon_handover.hpp"
#include "libbase/daemon/flight_saver.hpp"
#include "libbase/daemon/stall_watch.hpp"
#include "libbase/exit_codes.hpp"
#include "libbase/log/log.hpp"
#include "libbase/os/process.hpp"
#include "libbase/text/help_layout.hpp"
#include "libbase/time/clock.hpp"

namespace sc {
namespace {

constexpr Duration kLogWait = 500ms;
constexpr Duration kRecordWait = 200ms;
constexpr unsigned kMaxKeptLogs = 1000;
constexpr std::size_t kMaxConfigBytes = 4 * kMiB;

struct Origin {
  DaemonKind kind;
  std::map<std::string, Words> option_values;
  DaemonHandover running;
  std::optional<DaemonHandover> fallback;  // the last process's, until this one has started
  std::string program;
  std::string node;
  Words arguments;
  rlimit open_files{};
  bool logs_to_file = false;
};

Origin& origin() {
  static Origin instance;
  return instance;
}

void raise_open_file_limit() {
  const rlimit raised{origin().open_files.rlim_max, origin().open_files.rlim_max};
  setrlimit(RLIMIT_NOFILE, &raised);
}

void mask_reload_signal(int how) {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGHUP);
  pthread_sigmask(how, &signals, nullptr);
}

// Returns only if it fails.
Error run_again(const DaemonHandover& handover) {
  // Short, for the heartbeats stop until the new program runs.
  save_flight_record(10ms);
  flush_log(10ms);
  // Asio's sockets are not close-on-exec.
  close_range(STDERR_FILENO + 1, ~0U, CLOSE_RANGE_CLOEXEC);
  const auto packed = pack_handover(handover);
  if (!packed) return packed.error();
  Words environment = own_environment();
  environment.push_back(packed->variable);
  mask_reload_signal(SIG_BLOCK);
  setrlimit(RLIMIT_NOFILE, &origin().open_files);
  execve(own_program().c_str(), c_array(origin().arguments).data(), c_array(environment).data());
  const auto failure = fail_errno("cannot run {}", own_program().native());
  raise_open_file_limit();
  mask_reload_signal(SIG_UNBLOCK);
  return failure.value();
}

// Returns unless this start is a reload that can be undone.
void undo_reload(const Error& why) {
  if (!origin().fallback) return;
  origin().fallback->failure = why.message;
  run_again(*origin().fallback);
}

[[noreturn]] void refuse(const Error& error) {
  undo_reload(error);
  (void)write_all(STDERR_FILENO, fmt::format("{}: {}\n", origin().program, error.message));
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

void declare_options(const std::vector<DaemonOption>& options, CLI::App& app) {
  for (const auto& option : options) {
    if (option.value_name.empty()) {
      app.add_flag(option.name, option.help);
    } else {
      app.add_option(option.name, option.help)->type_name(option.value_name);
    }
  }
}

Result<Config> apply_options(Config config) {
  for (const auto& option : origin().kind.options) {
    for (const std::string& value : origin().option_values.at(option.name)) {
      const auto applied = option.apply(value, config);
      if (!applied) return fail("{} {} {}", option.name, printable(value), applied.error().message);
    }
  }
  return config;
}

Result<> check_state_dir(const Path& running, const Config& config) {
  // An observer keeps nothing there that it needs.
  if (origin().kind.is_observer || config.state_dir == running) return {};
  return fail("cluster.state_dir has changed; stop the daemon, move its folder, and start it again");
}

// Keeps the text in `running`, since the file may have changed by the time that it is needed.
Result<Config> read_config(const Path& given, DaemonHandover& running) {
  const auto file = find_config(given);
  if (!file) return load_config(given);
  auto text = read_file(*file, kMaxConfigBytes);
  if (!text) return fail(text.error());
  running.config_file = file->native();
  running.config = std::move(*text);
  return parse_config(running.config, *file);
}

void add_log_options(CLI::App& app, LogSettings& settings) {
  const auto set_format = [&](const std::string& text) {
    if (text != "text" && text != "json")
      refuse({fmt::format(R"(--log-format "{}" must be text or json)", printable(text))});
    settings.json = text == "json";
  };
  const auto set_size = [&](const std::string& text) {
    const auto size = parse_size(text);
    if (!size) refuse({fmt::format(R"(--log-size "{}" {})", printable(text), size.error().message)});
    settings.rotation.max_bytes = *size;
  };
  const auto set_keep = [&](const std::string& text) {
    settings.rotation.keep = parse_number<unsigned>(text).value_or(0);
    if (settings.rotation.keep == 0 || settings.rotation.keep > kMaxKeptLogs)
      refuse({fmt::format(R"(--log-keep "{}" must be from 1 to {})", printable(text), kMaxKeptLogs)});
  };
  const auto add = [&](const char* name, const char* value, const std::function<void(const std::string&)>& set,
                       const char* help) { app.add_option_function(name, set, help)->type_name(value); };
  add(
      "--log", "FILE", [&](const std::string& text) { settings.file = text; },
      "Append the log here, not to standard error");
  add("--log-format", "text|json", set_format, "How to write a line (default: text)");
  add("--log-size", "SIZE", set_size, "Rotate the file at this size, or never for 0 (default: 64MiB)");
  add("--log-keep", "N", set_keep, "How many rotated files to keep (default: 4)");
}

}  // namespace

DaemonStart start_daemon(const DaemonKind& kind, int argc, char** argv) {
  ensure_standard_streams();
  // Until the loop handles it, SIGHUP would kill the daemon.
  mask_reload_signal(SIG_BLOCK);
  (void)std::signal(SIGPIPE, SIG_IGN);
  // Past `ulimit -f`, a write to the log is to fail, not to kill.
  (void)std::signal(SIGXFSZ, SIG_IGN);
  own_program();
  origin().kind = kind;
  origin().program = kind.program;
  origin().arguments.assign(argv, argv + argc);
  getrlimit(RLIMIT_NOFILE, &origin().open_files);
  const std::optional<DaemonHandover> handover = take_handover();
  const bool is_undoing = handover && !handover->failure.empty();
  if (!is_undoing) origin().fallback = handover;

  std::string config_file;
  LogSettings log_settings;
  std::string name;
  CLI::App app(kind.summary, kind.program);
  use_help_layout(app);
  app.set_version_flag("--version", kind.program + " " + SCOREWATCH_VERSION);
  app.add_option("-c,--config", config_file, "The cluster's config")->type_name("FILE");
  add_log_options(app, log_settings);
  if (kind.is_node) app.add_option("--name", name, "This node's name (default: the host's)")->type_name("NODE");
  declare_options(kind.options, app);
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    std::exit(app.exit(error) == 0 ? 0 : kExitUsage);
  }

  for (const auto& option : kind.options)
    origin().option_values[option.name] = app.get_option(option.name)->results();

  DaemonHandover& running = origin().running;
  if (is_undoing) running = {handover->config_file, handover->config, handover->state_dir, handover->key};
  auto config =
      (is_undoing ? parse_config(running.config, running.config_file) : read_config(config_file, running))
          .and_then(apply_options);
  if (!config) refuse(config.error());
  running.state_dir = config->state_dir.native();
  if (const auto same = check_state_dir(handover.value_or(running).state_dir, *config); !same)
    refuse(same.error());
  const auto node = kind.is_node ? choose_node(*config, name) : host_name();
  if (!node) refuse(node.error());
  auto logging = start_log(kind.program, *node, log_settings);
  if (!logging && is_undoing) {
    // Without its file, the log goes to standard error. That is better than to end the jobs.
    log_settings.file.clear();
    logging = start_log(kind.program, *node, log_settings);
  }
  if (!logging) refuse(logging.error());
  origin().logs_to_file = !log_settings.file.empty();
  origin().node = *node;
  if (is_undoing) {
    log(Level::kError, "the reload failed, so carrying on with the config from before: {}", handover->failure);
  } else {
    const auto key = kind.read_key(config->key_file);
    if (!key) abort_start(key.error(), kExitUsage);
    running.key = *key;
  }

  raise_open_file_limit();
  if (!kind.is_observer) raise_thread_priority();
  return {std::move(*config), *node, running.key};
}

void finish_start() { origin().fallback.reset(); }

void start_flight_recorder(const Path& folder, Duration timeout, std::uint32_t scale) try {
  flight::Header header = flight::make_header(scale);
  header.pid = getpid();
  header.started = to_stamp(boot_now());
  header.program = flight::to_name(origin().program);
  header.node = flight::to_name(origin().node);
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
  if (const auto key = origin().kind.read_key(config->key_file); !key) return fail(key.error());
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
  // Whoever started the daemon is looking at the terminal.
  if (origin().logs_to_file) {
    (void)write_all(STDERR_FILENO, fmt::format("{}: {}\n", origin().program, error.message));
  }
  exit_daemon(code);
}

Error replace_daemon() { return run_again(origin().running); }

std::uint64_t inherited_open_file_limit() { return origin().open_files.rlim_cur; }

}  // namespace sc
