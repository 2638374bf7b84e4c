#include "tests/bench/peers/launchers.hpp"

#include "tests/cluster/harness/sandbox.hpp"
#include "tests/cluster/harness/slurm.hpp"
#include "tests/cluster/harness/workspace.hpp"

namespace sc::test {
namespace {

constexpr std::string_view kLeanSlurm = R"(ProctrackType=proctrack/pgid
TaskPlugin=task/none
MpiDefault=none
SlurmctldDebug=error
SlurmdDebug=error
KillWait=1
MaxArraySize=10001
MaxJobCount=100000
SchedulerParameters=batch_sched_delay=0,sched_interval=1,sched_min_interval=0
)";

constexpr std::string_view kHastySlurm = R"(SlurmdTimeout=2
MessageTimeout=1
TCPTimeout=1
AuthInfo=cred_expire=5
ReturnToService=2
)";

std::string first_nodes(int count) {
  Words names;
  for (int number = 1; number <= count; ++number) names.push_back(fmt::format("n{}", number));
  return join(names, ",");
}

std::string agent() { return sandbox().scratch / "programs/enter_host"; }

}  // namespace

Words score_on(int nodes) { return words(fmt::format("score run -N {}", nodes)); }

Words hydra_on(int nodes) {
  return words(fmt::format("mpiexec.hydra -launcher rsh -launcher-exec {} -iface eth0 -hosts {} -n {}", agent(),
                           first_nodes(nodes), nodes));
}

Words mpirun_on(int nodes) {
  return words(
      fmt::format("mpirun.openmpi --allow-run-as-root --bind-to none --mca plm rsh --mca plm_rsh_agent {} "
                  "--mca plm_rsh_no_tree_spawn 1 --host {} -n {}",
                  agent(), first_nodes(nodes), nodes));
}

Words srun_on(int nodes) { return words(fmt::format("srun --jobid 1 --overlap -N {0} -n {0}", nodes)); }

Words torchrun_agent(int nodes, int round) {
  // PyTorch 1.13 cannot parse its own defaults for --redirects and --tee on Python 3.11, so both are given.
  return words(fmt::format(
      "/usr/bin/python3 -m torch.distributed.run --nnodes {} --max_restarts 9 --monitor_interval 0.1 "
      "--rdzv_backend c10d --rdzv_endpoint n1:{} --rdzv_conf read_timeout=5 --no_python "
      "--redirects=1:1 --tee=1:1",
      nodes, 29400 + round));
}

void start_lean_slurm(const Cluster& cluster, bool hasty) {
  start_slurm(cluster, fmt::format("{}{}", kLeanSlurm, hasty ? kHastySlurm : ""), "CPUs=2");
}

void allocate_all(const Cluster& cluster) {
  must_run(cluster.host("head").command(words(fmt::format("salloc --no-shell -N {}", cluster.nodes().size()))));
}

void print_versions() {
  for (const char* question :
       {"score --version", "echo MPICH Hydra $(mpiexec.hydra --version | sed -n 's/.*Version://p')",
        "mpirun.openmpi --version", "slurmd -V",
        "/usr/bin/python3 -c 'import torch; print(\"PyTorch\", torch.__version__)'"})
    fmt::print("{}\n", lines(must_run({"sh", "-c", question})).at(0));
}

}  // namespace sc::test
