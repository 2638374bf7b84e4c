#include "score/setup/host_service.hpp"

#include <poll.h>

#include <algorithm>
#include <array>
#include <csignal>

#include "libbase/os/process.hpp"
#include "libbase/time/clock.hpp"
#include "libcomm/stream/socket_address.hpp"
#include "score/client/report.hpp"
#include "score/remote/agent.hpp"
#include "score/remote/route_probe.hpp"
#include "score/setup/agent_messages.hpp"
#include "score/setup/at_boot.hpp"
#include "score/setup/cluster_files.hpp"
#include "score/setup/daemons.hpp"
#include "score/setup/run_program.hpp"

namespace sc {
namespace {

// A host that is cut off never sees its input close.
constexpr Duration kIdleLimit = 10min;
constexpr Duration kTransferLimit = 4min;
// The agent of a command that was killed still finishes its step.
constexpr Duration kClaimWait = 30s;
// A daemon that has just been told to shut down still holds its lock and its port.
constexpr Duration kExitWait = 500ms;

Result<Words> nothing_but(const Result<>& outcome) {
  return outcome.map([] { return Words(); });
}

bool has_etcd() {
  const std::string folders = environment_value("PATH");
  const auto has_it = [](const Path& folder) {
    return folder.is_absolute() && access((folder / "etcd").c_str(), X_OK) == 0;
  };
  return sibling_program("scetcd").is_absolute() || std::ranges::any_of(split(folders, ':'), has_it);
}

Result<Words> find_new_route(const Words& request) {
  Words known;
  for (const std::string_view host : split(request.at(1), ',')) {
    const auto found = host.empty() ? fail("no host") : look_up({std::string(host), kWatchPort});
    for (const SocketAddress& one : found.value_or(std::vector<SocketAddress>())) known.push_back(one.host());
  }
  const auto is_known = [&](const std::string& host) { return std::ranges::count(known, host) > 0; };
  // The directions are a port, a token, and the addresses in the order of preference.
  Words directions{request.at(2), request.at(3)};
  directions.insert(directions.end(), request.begin() + 4, request.end());
  std::stable_partition(directions.begin() + 2, directions.end(), is_known);
  return find_route(directions, "").map([&](const Route& route) {
    return is_known(route.listener_host) ? Words() : Words{route.listener_host};
  });
}

class HostService {
 public:
  explicit HostService(Path config_file) : file_(std::move(config_file)) {}

  void run() {
    (void)write_all(STDOUT_FILENO, encode_message({machine_identity()}));
    for (auto request = await_request(); request; request = await_request()) {
      listener_.reset();
      Result<Words> answer = carry_out(*request);
      Words message = answer ? std::move(*answer) : Words{answer.error().message};
      message.emplace(message.begin(), answer ? kAnswerOk : kAnswerFailed);
      // If `score` has gone, its further requests are not to be carried out.
      if (!write_all(STDOUT_FILENO, encode_message(message))) break;
    }
    rmdir(mark_.c_str());
  }

 private:
  std::optional<Words> await_request() {
    std::array<char, 64 * kKiB> buffer{};
    for (TimePoint deadline = boot_now() + kIdleLimit; boot_now() < deadline;) {
      if (auto request = take_message(received_)) return request;
      std::array<pollfd, 2> waits{{{STDIN_FILENO, POLLIN, 0}, {listener_ ? listener_->fd() : -1, POLLIN, 0}}};
      poll(waits.data(), waits.size(), 1000);
      if (listener_) listener_->answer_callers();
      if (waits[0].revents == 0) continue;
      const ssize_t count = read(STDIN_FILENO, buffer.data(), buffer.size());
      if (count <= 0) break;
      received_.append(buffer.data(), static_cast<std::size_t>(count));
      deadline = boot_now() + kIdleLimit;
    }
    return {};
  }

  Result<Words> carry_out(const Words& request) {
    const std::string& verb = request.front();
    if (verb == "describe") return describe(request.at(1), request.at(2), request.at(3));
    if (verb == "put") return put(request.at(1), request.at(2), request.at(3));
    if (verb == "mark") return mark(request.at(1), request.at(2));
    if (verb == "listen") return listen();
    if (verb == "route") return find_new_route(request);
    if (verb == "fetch") return Words{export_};
    if (verb == "no-at-boot") return nothing_but(disable_at_boot(file_));
    return load_config(file_).and_then([&](const Config& config) { return carry_out_on(config, request); });
  }

  Result<Words> carry_out_on(const Config& config, const Words& request) {
    const std::string& verb = request.front();
    if (verb == "claim") return nothing_but(claim(config));
    if (verb == "export") return export_store();
    if (verb == "retire")
      return transfer("--retire-store", "").map([](const auto& /*said*/) { return Words(); });
    if (verb == "import")
      return transfer("--import-store", request.size() > 1 ? request[1] : export_)
          .map([](const auto& /*said*/) { return Words(); });
    if (verb == "at-boot")
      return enable_at_boot(file_, request.at(1)).map([](const std::string& how) { return Words{how}; });
    const Daemon daemon{request.at(1), request.at(2)};
    if (verb == "start") return start(config, daemon);
    if (verb == "reload") return nothing_but(reload_daemon(config, daemon));
    if (verb == "stop") return nothing_but(stop_daemon(config, daemon));
    return fail("the agent knows no request {}; install the same version on every host", verb);
  }

  // A host that has lost its config may still have its state folder, which `text` then leads to.
  Result<Words> describe(const std::string& text, const std::string& key, const std::string& node) const {
    const std::string own_text = read_config_text(file_).value_or("");
    const auto config =
        parse_config(own_text, file_).or_else([&](const Error& /*why*/) { return parse_config(text, file_); });
    if (!config) return fail(config.error());
    const auto is_store = [](const std::string& name) {
      return name == "store.db" || name.starts_with("etcd-");
    };
    Words facts{own_text};
    for (const auto& [fact, holds] : std::initializer_list<std::pair<const char*, bool>>{
             {"other-key", holds_other_text(config->key_file, key)},
             {"store", std::ranges::any_of(list_folder(state_folder_of(*config, {"scwatch"})), is_store)},
             {"runs-watcher", daemon_runs(*config, {"scwatch"})},
             {"watcher-unit", has_unit(file_, "scwatch")},
             {"runs-node", daemon_runs(*config, {"scored", node})},
             {"etcd", has_etcd()},
             {"scwatch", sibling_program("scwatch").is_absolute()}}) {
      if (holds) facts.emplace_back(fact);
    }
    return facts;
  }

  Result<Words> put(const std::string& text, const std::string& key, const std::string& mode) const {
    const auto config = parse_config(text, file_);
    if (!config) return fail(config.error());
    const bool keeps_key = mode != "replace" && holds_other_text(config->key_file, key);
    const bool keeps_config = mode != "replace" && holds_other_text(file_, text);
    if (mode == "refuse" && (keeps_key || keeps_config)) {
      return fail("{} differs from this host's, and was left alone; give --force to replace it",
                  (keeps_key ? config->key_file : file_).native());
    }
    const bool was_missing = access(file_.c_str(), F_OK) != 0 || access(config->key_file.c_str(), F_OK) != 0;
    return (keeps_key ? Result<>() : put_file(config->key_file, key, 0600))
        .and_then([&] { return keeps_config ? Result<>() : put_file(file_, text); })
        .map([&] { return was_missing ? Words{"written"} : Words(); });
  }

  Result<Words> mark(const std::string& text, const std::string& token) {
    return parse_config(text, file_).map([&](const Config& config) {
      std::error_code error;
      std::filesystem::create_directories(config.state_dir, error);
      const Path mark = config.state_dir / ("mark-" + token);
      if (!std::filesystem::create_directory(mark, error)) return error ? Words() : Words{"shared"};
      mark_ = mark;
      return Words();
    });
  }

  // A firewall may be open on a watcher's own ports alone, but a watcher may hold those already.
  Result<Words> listen() {
    auto listener = RouteListener::open(kWatchPort);
    for (const int port : {kWatchPort + 1, 0}) {
      if (!listener) listener = RouteListener::open(static_cast<std::uint16_t>(port));
    }
    if (!listener) return fail(listener.error());
    listener_ = std::move(*listener);
    return listener_->directions();
  }

  Result<> claim(const Config& config) {
    if (access(file_.parent_path().c_str(), W_OK) != 0)
      return fail_errno("cannot write in {}", file_.parent_path().native());
    std::error_code ignored;
    std::filesystem::create_directories(config.state_dir, ignored);
    auto lock = lock_file(config.state_dir / fmt::format("move-{}.lock", host_name()), kClaimWait);
    if (!lock && lock.error().code == EWOULDBLOCK)
      return fail("another `score init` or `score up --recover` is moving the store; wait until it has ended");
    if (!lock) return fail(lock.error());
    claim_ = std::move(*lock);
    return {};
  }

  Result<Words> start(const Config& config, const Daemon& daemon) const {
    if (daemon_runs(config, daemon, began_ + kExitWait)) return Words();
    // A lone watcher would start on any host, and make a second store there.
    if (daemon.program == "scwatch" && config.find_watcher(daemon.name) == nullptr)
      return fail("{} there has no watcher {}; run `score init` on a host whose config is right",
                  file_.native(), daemon.name);
    return launch_daemon(config, daemon).map([] { return Words{"started"}; });
  }

  Result<std::string> transfer(const std::string& option, std::string_view input) const {
    return run_program({sibling_program("scwatch"), "-c", file_, option}, input, kTransferLimit);
  }

  Result<Words> export_store() {
    auto exported = transfer("--export-store", "");
    if (!exported) return fail(exported.error());
    export_ = std::move(*exported);
    return Words{export_.substr(0, export_.find('\n'))};
  }

  Path file_;
  TimePoint began_ = boot_now();
  std::string received_;
  std::optional<RouteListener> listener_;
  Path mark_;
  Fd claim_;
  std::string export_;
};

}  // namespace

int serve_host(const std::string& version, const Path& config_file) {
  if (const auto same = check_agent_version(version); !same) return report(same.error(), kExitFailure);
  // If SIGCHLD were ignored, as it may be by inheritance, the exit codes would be lost.
  (void)std::signal(SIGCHLD, SIG_DFL);
  HostService(config_file).run();
  return 0;
}

}  // namespace sc
