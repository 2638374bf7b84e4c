// scwatch is the watcher: the daemon that places jobs on the nodes, notices failures, and restarts the jobs.
#include <algorithm>

#include "libbase/daemon/daemon.hpp"
#include "libbase/exit_codes.hpp"
#include "libbase/log/log.hpp"
#include "libbase/os/process.hpp"
#include "libcomm/loop/service_manager.hpp"
#include "libcomm/stream/socket_address.hpp"
#include "scwatch/member/etcd_access.hpp"
#include "scwatch/member/store_transfer.hpp"
#include "scwatch/store/sqlite_store.hpp"
#include "scwatch/watch_daemon.hpp"

namespace sc {
namespace {

constexpr std::size_t kMaxExportBytes = 2047 * kMiB;

template <typename Value>
Value or_abort(Result<Value> result, int code = kExitFailure) {
  if (!result) abort_start(result.error(), code);
  if constexpr (!std::is_void_v<Value>) return std::move(*result);
}

bool has_address_here(const WatcherConfig& watcher) {
  return std::ranges::any_of(watcher.addresses, [](const Address& address) {
    const auto found = look_up(address);
    return found &&
           std::ranges::any_of(*found, [](const SocketAddress& one) { return one.interface().has_value(); });
  });
}

// Returns the watcher of the config that this process is.
Result<WatcherConfig> choose_watcher(const Config& config, const Words& given) {
  if (given.empty() && config.watchers.size() == 1) return config.watchers.front();
  const std::string host = host_name();
  const Words names = given.empty() ? Words{host, host.substr(0, host.find('.'))} : given;
  for (const std::string& name : names) {
    if (const WatcherConfig* watcher = config.find_watcher(name)) return *watcher;
  }
  // `watch.address` names no watcher, so any name will do for it.
  if (config.watchers.size() == 1) return config.watchers.front();
  if (given.empty() && std::ranges::count_if(config.watchers, has_address_here) == 1)
    return *std::ranges::find_if(config.watchers, has_address_here);
  return fail(R"({} has no [[watcher]] named "{}"; give another name with --name, or choose the watchers with )"
              "`score init --watchers`",
              config.file.native(), printable(names.front()));
}

// Refuses a store that the config does not lead to. Starting beside it would make a second, empty one.
Result<> check_holding(const Config& config, const StoreFolder& folder, const pb::Holding& holding) {
  if (is_on_sites_etcd(holding)) {
    if (!config.watch.etcd.endpoints.empty()) return {};
    return fail(
        "this watcher's store is in a site's etcd, but {} has no watch.etcd; put that back, and move the "
        "store with `scwatch --export-store` and `--import-store`",
        config.file.native());
  }
  if (holding.kind() == pb::Holding::MEMBER && !config.runs_own_etcd()) {
    return fail(
        "{} holds a member of the watchers' own etcd, which {} no longer has; put the [[watcher]] sections "
        "back, and change them with `score init --watchers`",
        folder.path().native(), config.file.native());
  }
  if (holding.kind() == pb::Holding::EXPORTED && !config.elects_leader()) {
    return fail(
        "the store in {} was exported; if `score init --watchers` was interrupted, run it again. To go on "
        "here, run `scwatch --export-store >FILE`, and then `scwatch --import-store <FILE`",
        folder.path().native());
  }
  return {};
}

SoleStart open_own_store(EventLoop& loop, const StoreFolder& folder, const pb::Holding& holding) {
  or_abort(folder.run_alone(holding));
  SoleStart start{or_abort(open_sqlite_store(loop, folder.sqlite_file()))};
  start.stored = or_abort(start.store->load());
  return start;
}

ElectionStart prepare_election(const DaemonStart& start, const WatcherConfig& own, const pb::Holding& holding) {
  ElectionStart election{own.name, ClusterKey(start.key), {}, holding};
  if (start.config.runs_own_etcd()) {
    or_abort(find_etcd(), kExitUsage);
  } else {
    election.site = or_abort(site_etcd_access(start.config.watch.etcd), kExitUsage);
  }
  return election;
}

void serve(const DaemonStart& start) {
  const Config& config = start.config;
  const WatcherConfig own = or_abort(choose_watcher(config, start.options.at("--name")), kExitUsage);
  const Credentials credentials =
      or_abort(Credentials::make(ClusterKey(start.key), kWatcherIdentity), kExitUsage);
  const StoreFolder folder(config);
  const Fd lock = or_abort(claim_state_folder(folder.path()));
  // The watcher logs for all the nodes, so its flight record is four times the usual size.
  start_flight_recorder(folder.path(), config.watch.timeout, 4);
  const pb::Holding holding = or_abort(folder.holding());
  or_abort(check_holding(config, folder, holding), kExitUsage);

  EventLoop loop;
  std::optional<WatchDaemon> daemon;
  std::string store = "the store is in etcd";
  if (config.elects_leader()) {
    daemon.emplace(loop, config, own, credentials, prepare_election(start, own, holding));
  } else {
    SoleStart sole = open_own_store(loop, folder, holding);
    store = "the store holds " + count_of(sole.stored.specs().size(), "unfinished job");
    daemon.emplace(loop, config, own, credentials, std::move(sole));
  }
  or_abort(daemon->start());
  finish_start();
  log(Level::kInfo, "started, version {}; watching {} from {} with a timeout of {}; {}", SCOREWATCH_VERSION,
      count_of(config.nodes.size(), "node"), own.addresses.front().text(),
      format_duration(config.watch.timeout), store);
  const ServiceManager systemd(loop);
  loop.run();
}

// Carries out an option that moves the store, and exits. Without such an option, it returns.
void transfer_store(const DaemonStart& start) {
  const auto is_given = [&](const char* option) { return !start.options.at(option).empty(); };
  const bool exports = is_given("--export-store");
  const bool imports = !exports && is_given("--import-store");
  if (!exports && !imports && !is_given("--retire-store")) return;
  const ClusterKey key(start.key);
  // The input comes first, so that `--export-store | --import-store` works on one host.
  const std::string input = imports ? or_abort(read_to_end(STDIN_FILENO, kMaxExportBytes)) : "";
  const Fd lock = or_abort(claim_state_folder(watcher_folder(start.config)));
  if (exports) {
    or_abort(write_all(STDOUT_FILENO, or_abort(export_store(start.config, key))));
  } else {
    or_abort(imports ? import_store(start.config, key, input) : retire_store(start.config));
  }
  exit_daemon(0);
}

}  // namespace
}  // namespace sc

int main(int argc, char** argv) try {
  const sc::DaemonKind kind{
      .program = "scwatch",
      .summary = "Watches the nodes of a Scorewatch cluster, and keeps its jobs running.",
      .read_key = sc::ClusterKey::load_secret,
      .options = {{"--name", "Which of several watchers this is (default: the host's)", "WATCHER"},
                  {"--export-store", "Print this host's store, and let no watcher use it any more"},
                  {"--import-store", "Make the export on standard input this host's store"},
                  {"--retire-store", "Put this host's store aside, so that it has none"}}};
  const sc::DaemonStart start = sc::start_daemon(kind, argc, argv);
  sc::transfer_store(start);
  sc::serve(start);
  return 0;
} catch (const std::exception& error) {
  sc::abort_start({error.what()}, sc::kExitFailure);
}
