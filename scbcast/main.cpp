// scbcast serves the cluster's status to anyone who connects, so that observers put no load on the watcher.
//
// It has two threads. One pulls updates from the watcher (feed/) and sends alerts (alerts/). It passes the
// updates through a mailbox to the other, which keeps them (state/) and serves the clients (server/, http/).
#include <csignal>
#include <latch>
#include <thread>

#include "libbase/daemon/daemon.hpp"
#include "libbase/exit_codes.hpp"
#include "libbase/log/log.hpp"
#include "libbase/os/process.hpp"
#include "libbase/text/signals.hpp"
#include "libcomm/loop/service_manager.hpp"
#include "libcomm/loop/worker.hpp"
#include "scbcast/server/client_loop.hpp"

namespace sc {
namespace {

DaemonOption address_option(std::string name, std::string help, Address BcastConfig::* setting) {
  return {std::move(name), std::move(help), "ADDRESS", [setting](const std::string& text, Config& config) {
            Address& address = config.bcast.*setting;
            const bool is_port = parse_number<unsigned>(text).has_value();
            const std::string host = address.text().substr(0, address.text().rfind(':') + 1);
            return parse_address(is_port ? host + text : text, address.port).map([&](const Address& parsed) {
              address = parsed;
            });
          }};
}

// Returns scbcast's own options. Every host has the same config, so two instances can differ only by these.
std::vector<DaemonOption> own_options() {
  const auto no_notify = [](const std::string& /*value*/, Config& config) -> Result<> {
    config.bcast.notify_command.clear();
    return {};
  };
  return {address_option("--listen", "In place of bcast.listen: HOST:PORT, or a port", &BcastConfig::listen),
          address_option("--http", "In place of bcast.http: HOST:PORT, or a port", &BcastConfig::http),
          {"--no-notify", "Leave bcast.notify_command to another scbcast", "", no_notify}};
}

constexpr std::string_view kStreamSetting = "bcast.listen or --listen";
constexpr std::string_view kHttpSetting = "bcast.http or --http";

// Checks that the wanted address can be listened on. A port that this process already holds cannot be tested.
Result<> check_listener(const BcastConfig& running, const Address& wanted, std::string_view setting) {
  if (wanted.port == running.listen.port || wanted.port == running.http.port) return {};
  return listen_exactly(wanted, setting).map([](const Fd& /*trial*/) {});
}

Result<> check_config(const Config& running) {
  const auto config = check_reload(running);
  if (!config) return fail(config.error());
  return check_listener(running.bcast, config->bcast.listen, kStreamSetting).and_then([&] {
    return check_listener(running.bcast, config->bcast.http, kHttpSetting);
  });
}

void reload(const Result<>& checked, Notifier& notifier) {
  if (checked) {
    log(Level::kInfo, "reloading on SIGHUP");
    notifier.abandon();
  }
  const Error error = checked ? replace_daemon() : checked.error();
  log(Level::kError, "cannot reload, so carrying on as before: {}", error.message);
}

// Runs the thread that talks to the watcher, which also handles the signals.
void run_watcher_side(EventLoop& loop, const Config& config, Notifier& notifier, std::latch& ready) {
  Worker disk(loop);
  bool reloading = false;
  const auto on_checked = [&](const Result<>& checked) {
    reloading = false;
    reload(checked, notifier);
  };
  const SignalWatch signals(loop, {SIGTERM, SIGINT, SIGHUP}, [&](int signal) {
    if (signal != SIGHUP) {
      log(Level::kInfo, "stopping on {}", signal_name(signal));
      notifier.abandon();
      exit_daemon(0);
    }
    if (reloading) return;
    reloading = true;
    disk.run([config] { return check_config(config); }, on_checked);
  });
  const ServiceManager systemd(loop);
  ready.count_down();
  loop.run();
}

[[noreturn]] void run(const DaemonStart& start) {
  const Config& config = start.config;
  const auto credentials = Credentials::make(ClusterKey(start.key), kObserverIdentity);
  if (!credentials) abort_start(credentials.error(), kExitUsage);
  auto stream = listen_exactly(config.bcast.listen, kStreamSetting);
  if (!stream) abort_start(stream.error(), kExitFailure);
  auto http = listen_exactly(config.bcast.http, kHttpSetting);
  if (!http) abort_start(http.error(), kExitFailure);

  // scbcast may well run as a user who cannot make this folder. Its flight record then stays in memory.
  const Path folder = config.state_dir / fmt::format("scbcast-{}-{}", host_name(), config.bcast.listen.port);
  const auto lock = claim_state_folder(folder);
  if (lock || lock.error().code != EWOULDBLOCK) start_flight_recorder(folder, config.watch.timeout);

  EventLoop loop;
  Mailbox mailbox;
  AlertCounters alerts;
  CommandRunner runner(loop);
  Notifier notifier(loop, runner, config, alerts);
  EvidenceDesk desk(loop, runner, *credentials, config.file);
  WatcherFeed feed(loop, *credentials, config, mailbox, notifier);
  finish_start();
  std::latch ready(1);
  std::thread([&] { run_watcher_side(loop, config, notifier, ready); }).detach();
  // No client is served before the signal handlers are in place, so one that got an answer may send a signal.
  ready.wait();
  log(Level::kInfo, "serving the status stream on {}, and the dashboard on http://{}/",
      config.bcast.listen.text(), config.bcast.http.text());
  const auto served =
      serve_clients({std::move(*stream), std::move(*http), config.bcast.http}, mailbox, feed, desk, alerts);
  if (!served) abort_start(served.error(), kExitFailure);
  log(Level::kInfo, "stopping, because the cluster was shut down");
  exit_daemon(0);
}

}  // namespace
}  // namespace sc

int main(int argc, char** argv) {
  try {
    const sc::DaemonKind kind{
        .program = "scbcast",
        .summary = "Serves the cluster's status, dashboard and metrics, and sends its alerts.",
        .read_key = sc::ClusterKey::load_secret,
        .is_observer = true,
        .options = sc::own_options()};
    sc::run(sc::start_daemon(kind, argc, argv));
  } catch (const std::exception& error) {
    sc::abort_start({error.what()}, sc::kExitFailure);
  }
}
