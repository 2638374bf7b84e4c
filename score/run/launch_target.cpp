#include "score/run/launch_target.hpp"

#include <algorithm>

#include "libbase/os/process.hpp"
#include "score/client/option_numbers.hpp"
#include "score/hosts/job_fit.hpp"
#include "score/hosts/slurm.hpp"
#include "score/local/local_config.hpp"
#include "score/shell/remote_shell.hpp"

namespace sc {
namespace {

using Kind = LaunchTarget::Kind;

Result<LaunchTarget> local_target(const Path& config, const std::string& nodes, const pb::JobSpec& spec) {
  if (spec.detached()) return fail("--detach cannot go with --local: a private cluster ends with `score run`");
  if (!config.empty()) return fail("--config cannot go with --local: a private cluster has its own config");
  const auto count = parse_between(nodes, 1, kMaxLocalNodes);
  if (!count) return fail(R"(--local "{}" {})", nodes, count.error().message);
  return LaunchTarget{.kind = Kind::kLocal, .local_nodes = *count};
}

Result<LaunchTarget> target_without_config(const Hosts& named, const HostOptions& options,
                                           const pb::JobSpec& spec) {
  const auto allocation = slurm_hosts(own_environment());
  if (!allocation) return fail(allocation.error());
  const auto shell = chosen_remote_shell(options);
  if (!shell) return fail(shell.error());
  if (named.empty() && allocation->empty()) {
    const bool fits_here = !spec.detached() && spec.node_list().empty() && size_cluster(spec, 1).job_nodes == 1;
    if (fits_here) return LaunchTarget{.kind = Kind::kLocal, .local_nodes = 1};
    return fail(
        "no config found; name hosts with -H, try the job on this host with --local N, or give the --config "
        "of a cluster, which `score init` makes");
  }
  if (spec.detached()) {
    return fail(
        "--detach needs a lasting cluster, since a private one ends with `score run`; see `score init`");
  }
  if (named.empty()) return LaunchTarget{.kind = Kind::kSlurm, .hosts = *allocation};
  const bool by_srun = !*shell && std::ranges::all_of(named, [&](const HostEntry& host) {
    return std::ranges::count(*allocation, host.host, &HostEntry::host) > 0;
  });
  return LaunchTarget{.kind = by_srun ? Kind::kSlurm : Kind::kRemoteShell,
                      .hosts = named,
                      .remote_shell = shell->value_or(Config().remote_shell)};
}

}  // namespace

Result<LaunchTarget> choose_launch_target(const Path& config, const RunOptions& options) {
  const pb::JobSpec& spec = options.job;
  const auto hosts = read_hosts(options.hosts);
  if (!hosts) return fail(hosts.error());
  if (!hosts->empty() && (options.local || !spec.node_list().empty()))
    return fail("{} cannot go with -H or --hostfile; give one of them", options.local ? "--local" : "-w");
  if (options.local) return local_target(config, *options.local, spec);
  if (find_config(config)) return LaunchTarget{.hosts = *hosts};
  return target_without_config(*hosts, options.hosts, spec);
}

}  // namespace sc
