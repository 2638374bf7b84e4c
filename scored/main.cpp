// The main file of scored, the daemon on each node. It sends heartbeats to the watcher, and starts a keeper for
// each attempt that the watcher assigns to the node.
#include <sched.h>
#include <sys/prctl.h>
#include <sys/stat.h>

#include "libbase/daemon/daemon.hpp"
#include "libbase/exit_codes.hpp"
#include "libbase/log/log.hpp"
#include "libbase/os/process.hpp"
#include "libbase/os/random.hpp"
#include "libcomm/loop/service_manager.hpp"
#include "scored/attempt/cgroup_support.hpp"
#include "scored/node_daemon.hpp"

namespace sc {
namespace {

// Returns the node's boot id, which names this boot of this host together with this state folder. While it
// stays the same, the node knows which attempts it has run. The inode tells a copied folder from the original.
Result<std::string> find_boot_id(const Path& folder) {
  const auto boot_id = read_file("/proc/sys/kernel/random/boot_id");
  if (!boot_id) return fail(boot_id.error());
  const Path id_file = folder / "id";
  std::string id = read_file(id_file).value_or("");
  if (id.empty()) {
    id = fmt::format("{:016x}", random_id());
    if (const auto written = replace_file(id_file, id); !written) return fail(written.error());
  }
  struct stat info{};
  stat(folder.c_str(), &info);
  return printable(fmt::format("{}/{}.{}", trim(*boot_id), trim(id), info.st_ino), 200);
}

std::uint32_t usable_cpus() {
  cpu_set_t cpus;
  const long count =
      sched_getaffinity(0, sizeof cpus, &cpus) == 0 ? CPU_COUNT(&cpus) : sysconf(_SC_NPROCESSORS_ONLN);
  return static_cast<std::uint32_t>(std::max(count, 1L));
}

void serve(const DaemonStart& start) {
  const Config& config = start.config;
  const std::string& name = start.node;
  const auto credentials = Credentials::make(ClusterKey(start.key), node_identity(name));
  if (!credentials) abort_start(credentials.error(), kExitUsage);
  const Path folder = config.state_dir / ("scored-" + name);
  const auto lock = claim_state_folder(folder);
  if (!lock) abort_start(lock.error(), kExitFailure);
  start_flight_recorder(folder, config.watch.timeout);
  const auto boot_id = find_boot_id(folder);
  if (!boot_id) abort_start(boot_id.error(), kExitFailure);
  const auto cgroups = find_cgroup_support();
  // The processes of a keeper that dies then become children of scored, not of init, and so can be found.
  prctl(PR_SET_CHILD_SUBREAPER, 1);

  NodeSettings node{name, {}, config.watch.heartbeat, config.watch.timeout};
  node.identity.set_boot_id(*boot_id);
  node.identity.set_daemon_id(random_id());
  node.identity.set_cpus(usable_cpus());
  node.identity.set_has_cgroups(cgroups.has_value());
  node.identity.set_host_name(host_name());
  EventLoop loop;
  NodeDaemon daemon(loop, config, *credentials, std::move(node),
                    {name, folder, cgroups.value_or(CgroupSupport{}), config.watch.kill_timeout,
                     config.output_limit, inherited_open_file_limit()});
  if (const auto started = daemon.start(); !started) abort_start(started.error(), kExitFailure);
  finish_start();
  log(Level::kInfo, "started, version {}; ranks are contained {}", SCOREWATCH_VERSION,
      cgroups ? "in cgroups" : fmt::format("under a subreaper ({})", cgroups.error().message));
  const ServiceManager systemd(loop);
  loop.run();
}

}  // namespace
}  // namespace sc

int main(int argc, char** argv) try {
  const sc::DaemonKind kind{.program = "scored",
                            .summary = "Runs the ranks of Scorewatch jobs on this node.",
                            .read_key = sc::ClusterKey::load_secret,
                            .is_node = true};
  sc::serve(sc::start_daemon(kind, argc, argv));
  return 0;
} catch (const std::exception& error) {
  sc::abort_start({error.what()}, sc::kExitFailure);
}
