// Tests `score run` inside an allocation of a real Slurm.
#include "tests/cluster/harness/slurm.hpp"

#include <cstdlib>

#include "tests/cluster/fixture.hpp"

namespace sc::test {
namespace {

constexpr std::string_view kGres = "Name=gpu File=/dev/null\nName=gpu File=/dev/zero\n";

constexpr std::string_view kSettings = R"(ProctrackType=proctrack/linuxproc
TaskPlugin=task/affinity
SchedulerParameters=batch_sched_delay=0
GresTypes=gpu)";

class Slurm : public ClusterTest {
 protected:
  void SetUp() override {
    ClusterTest::SetUp();
    if (IsSkipped() || HasFailure() || !require(has_slurm(), "slurmd, slurmctld and slurm-client")) return;
    cluster_ = std::make_unique<Cluster>(ClusterPlan{.upkeep = Upkeep::kTidy, .start = false});
    unsetenv("SCORE_CONFIG");
    write_file("gres.conf", kGres);
    start_slurm(*cluster_, kSettings, "CPUs=2 Gres=gpu:2");
  }

  Host& host(const std::string& name) { return cluster_->host(name); }
  Process start(std::string_view command, const Words& more = {}) {
    return Process(host("head").command(words(command) + more));
  }

 private:
  std::unique_ptr<Cluster> cluster_;
};

TEST_F(Slurm, RanksSeeTheJobAndTheirOwnNodeButNoTaskOfSlurms) {
  // Another job takes the first GPU of n2.
  EXPECT_THAT(start("salloc --no-shell -w n2 --gres gpu:1").wait(), exits(0));
  const Outcome outcome =
      start("salloc -Q -N 3 --ntasks-per-node 1 --gres gpu:1 score run --ranks-per-node 2",
            shell_job(
                "[ $LOCAL_RANK = 0 ] || echo $(hostname) $SLURMD_NODENAME $CUDA_VISIBLE_DEVICES $SLURM_JOB_ID "
                "${SLURM_PROCID-no} ${SLURM_NTASKS-no} ${SLURM_STEP_ID-no}"))
          .wait();
  EXPECT_THAT(outcome, prints_lines({"n1 n1 0 2 no no no", "n2 n2 1 2 no no no", "n3 n3 0 2 no no no"}));
  EXPECT_EQ(outcome.err, "");
  EXPECT_THAT(list_folder("home"), IsEmpty());
}

TEST_F(Slurm, ABatchJobSurvivesTheLossOfANodeWithinItsAllocation) {
  const Journal journal;
  write_file("job", "#!/bin/sh\nscore run -N 2 --restart 1 " +
                        shell_join(shell_job("echo $SLURM_JOB_ID ${SLURM_RESTART_COUNT-0} $(hostname); " +
                                             journal.script())) +
                        "\necho $? > exit-code\n");
  EXPECT_THAT(start("sbatch -N 3 --no-kill -o out -e logs/job job").wait(), exits(0));
  journal.await_writers(0, 2);
  host("n2").power_off();
  // Slurm would do this by itself once SlurmdTimeout had passed.
  EXPECT_THAT(start("scontrol update nodename=n2 state=down reason=dead").wait(), exits(0));
  journal.await_writers(1, 2);
  journal.await_progress(1, 2, 1s);
  touch("finish");
  await_text("exit-code", "\n");
  EXPECT_EQ(contents("exit-code"), "0\n");
  EXPECT_THAT(lines(contents("out")), UnorderedElementsAre("1 0 n1", "1 0 n2", "1 0 n1", "1 0 n3"));
  EXPECT_THAT(journal.overlaps(), IsEmpty());
}

TEST_F(Slurm, RanksMayUseAllTheJobsCpusAndGpusAndKillNineLeavesNothing) {
  Process job = start("salloc -Q -N 2 --ntasks-per-node 2 -c 1 --gpus 3 sh -c",
                      {"score run sh -c 'echo $SLURM_CPUS_ON_NODE $CUDA_VISIBLE_DEVICES; gate never' & "
                       "echo $! > pid; gate finish"});
  await("the ranks", [&] { return lines(job.out() + job.err()).size() >= 2; });
  ASSERT_THAT(lines(job.out() + job.err()), UnorderedElementsAre("2 0,1", "2 0"));
  kill(parse_number<pid_t>(trim(contents("pid"))).value(), SIGKILL);
  await("the steps and folders to go",
        [&] { return start("squeue -h -s").wait().out.empty() && list_folder("home").empty(); });
  touch("finish");
  EXPECT_THAT(job.wait(), exits(0));
}

TEST_F(Slurm, ScancelLeavesNothing) {
  const Journal journal;
  write_file("job", "#!/bin/sh\nscore run --stop-grace 100ms " +
                        shell_join(shell_job(journal.script("--daemonize"))) + "\n");
  EXPECT_THAT(start("sbatch -N 3 -o logs/job job").wait(), exits(0));
  const Stamps writers = journal.await_writers(0, 6);
  EXPECT_THAT(start("scancel 1").wait(), exits(0));
  await("the ranks and folders to go", [&] { return living(writers).empty() && list_folder("home").empty(); });
}

}  // namespace
}  // namespace sc::test
