#include "score/setup/boot_command.hpp"

#include <algorithm>
#include <thread>

#include "libbase/os/process.hpp"
#include "libbase/time/clock.hpp"
#include "score/client/report.hpp"
#include "score/hosts/config_hosts.hpp"
#include "score/setup/daemons.hpp"

namespace sc {
namespace {

// Nothing starts a daemon again after cron has, and a network or a disk may come up minutes after the boot.
constexpr Duration kBootRetryLimit = 10min;
constexpr Duration kBootRetryPause = 2s;

std::vector<Daemon> daemons_here(const Config& config, const std::string& node) {
  std::vector<Daemon> daemons;
  const auto watcher = std::ranges::find_if(config.watchers, [&](const WatcherConfig& one) {
    const std::string host = host_of(config, one).name;
    return host == node || names_this_host(host);
  });
  if (watcher != config.watchers.end()) daemons = {{"scwatch", watcher->name}, {"scbcast", ""}};
  if (!node.empty()) daemons.push_back({"scored", node});
  return daemons;
}

int start_all_at_boot(const Config& config, std::vector<Daemon> daemons) {
  for (const TimePoint deadline = boot_now() + kBootRetryLimit;; std::this_thread::sleep_for(kBootRetryPause)) {
    std::vector<Daemon> failed;
    Error last;
    for (const Daemon& daemon : daemons) {
      const auto started = daemon_runs(config, daemon) ? Result<>() : launch_daemon(config, daemon);
      if (started) continue;
      failed.push_back(daemon);
      last = started.error();
    }
    if (failed.empty()) return 0;
    if (boot_now() >= deadline) return report(last, kExitFailure);
    daemons = std::move(failed);
  }
}

int become_daemon(const Config& config, const Daemon& daemon) {
  const auto argv = prepare_daemon(config, daemon);
  if (!argv) return report(argv.error(), kExitFailure);
  execvp(argv->front().c_str(), c_array(*argv).data());
  return report(fail_errno("cannot run {}", argv->front()).value(), kExitFailure);
}

}  // namespace

int run_boot(const Words& arguments) {
  const auto config = load_config(arguments.at(0));
  if (!config) return report(config.error(), kExitUsage);
  const std::vector<Daemon> daemons = daemons_here(*config, arguments.at(1));
  if (arguments.size() == 2) return start_all_at_boot(*config, daemons);
  const bool only_checks = arguments[2] == "check";
  const auto daemon = std::ranges::find(daemons, only_checks ? "scwatch" : arguments.back(), &Daemon::program);
  if (only_checks) return daemon != daemons.end() ? 0 : 1;
  if (daemon != daemons.end()) return become_daemon(*config, *daemon);
  return report({fmt::format("{} gives this host no {}", config->file.native(), arguments.back())}, kExitUsage);
}

}  // namespace sc
