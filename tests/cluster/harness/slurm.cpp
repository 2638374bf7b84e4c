#include "tests/cluster/harness/slurm.hpp"

#include <cstdlib>

#include "libbase/os/random.hpp"
#include "tests/cluster/harness/workspace.hpp"

namespace sc::test {
namespace {

constexpr std::string_view kConfig = R"(ClusterName=test
SlurmctldHost=head
SlurmUser=root
StateSaveLocation=/run/slurm
SlurmdSpoolDir=/run/slurm
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
MailProg=/bin/true
{}
NodeName=n[1-{}] {}
PartitionName=all Nodes=ALL Default=YES
)";

void start_host(const Host& host, std::string_view daemon) {
  must_run(host.command({"sh", "-c", "mount -t tmpfs -o mode=755 tmpfs /run && mkdir /run/munge /run/slurm"}));
  must_run(host.command(words("munged --force --seed-file=/run/munge/seed --log-file=/run/munge/log") +
                        Words{"--key-file=" + std::filesystem::absolute("munge.key").native()}));
  const Process started(host.command(words(daemon)), {.log = "slurm-" + host.name()});
}

}  // namespace

bool has_slurm() {
  return run({"sh", "-c", "command -v slurmd && command -v slurmctld && command -v srun"}).code == 0;
}

void start_slurm(const Cluster& cluster, std::string_view settings, std::string_view node_settings) {
  write_file("slurm.conf", fmt::format(kConfig, settings, cluster.nodes().size(), node_settings));
  write_file("cgroup.conf", "CgroupPlugin=cgroup/v1\n");
  must(replace_file("munge.key", fmt::format("{:032}{:032}", random_id(), random_id())));
  setenv("SLURM_CONF", std::filesystem::absolute("slurm.conf").c_str(), 1);
  start_host(cluster.host("head"), "slurmctld -D");
  for (const auto& name : cluster.nodes()) start_host(cluster.host(name), "slurmd -D");
  await_idle_slurm(cluster);
}

void await_idle_slurm(const Cluster& cluster, Duration limit) {
  const std::string all = fmt::format("{}/idle\n", cluster.nodes().size());
  await(
      "Slurm's nodes", [&] { return cluster.spawn("head", "sinfo -h -t idle -o %D/%t").wait().out == all; },
      limit);
}

}  // namespace sc::test
