// scwatch is the watcher: the daemon that places jobs on the nodes, notices failures, and restarts the jobs.
#include "libbase/daemon/daemon.hpp"
#include "libbase/exit_codes.hpp"
#include "libbase/log/log.hpp"
#include "libcomm/loop/service_manager.hpp"
#include "scwatch/store/sqlite_store.hpp"
#include "scwatch/watch_daemon.hpp"

namespace sc {
namespace {

void serve(const DaemonStart& start) {
  const Config& config = start.config;
  const auto credentials = Credentials::make(ClusterKey(start.key), kWatcherIdentity);
  if (!credentials) abort_start(credentials.error(), kExitUsage);
  const Path folder = watcher_folder(config);
  const auto lock = claim_state_folder(folder);
  if (!lock) abort_start(lock.error(), kExitFailure);
  // The watcher logs for all the nodes, so its flight record is four times the usual size.
  start_flight_recorder(folder, config.watch.timeout, 4);
  EventLoop loop;
  auto store = open_sqlite_store(loop, folder / "store.db");
  if (!store) abort_start(store.error(), kExitFailure);
  auto stored = (*store)->load();
  if (!stored) abort_start(stored.error(), kExitFailure);

  WatchDaemon daemon(loop, config, *credentials, std::move(*store), *stored);
  if (const auto started = daemon.start(); !started) abort_start(started.error(), kExitFailure);
  finish_start();
  log(Level::kInfo, "started, version {}; watching {} from {} with a timeout of {}; the store holds {}",
      SCOREWATCH_VERSION, count_of(config.nodes.size(), "node"),
      config.watchers.front().addresses.front().text(), format_duration(config.watch.timeout),
      count_of(stored->specs().size(), "unfinished job"));
  // The core has its own copy, so this one would only take up memory.
  *stored = {};
  const ServiceManager systemd(loop);
  loop.run();
}

}  // namespace
}  // namespace sc

int main(int argc, char** argv) try {
  const sc::DaemonKind kind{.program = "scwatch",
                            .summary = "Watches the nodes of a Scorewatch cluster, and keeps its jobs running.",
                            .read_key = sc::ClusterKey::load_secret};
  sc::serve(sc::start_daemon(kind, argc, argv));
  return 0;
} catch (const std::exception& error) {
  sc::abort_start({error.what()}, sc::kExitFailure);
}
