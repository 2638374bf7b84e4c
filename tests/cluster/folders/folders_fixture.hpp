// The fixture of the tests of --send and --keep: a cluster whose hosts share no project folder.
#pragma once

#include "tests/cluster/fixture.hpp"
#include "tests/cluster/harness/own_disks.hpp"

namespace sc::test {

class FoldersTest : public ClusterTest {
 protected:
  // Makes the hosts, and starts nothing.
  void prepare(ClusterPlan plan = {}) {
    plan.start = false;
    plan.timeout = "2s";
    cluster_ = std::make_unique<Cluster>(std::move(plan));
    use_own_disks(*cluster_);
  }
  void start(ClusterPlan plan = {}) {
    prepare(std::move(plan));
    cluster().start_all();
  }

  Cluster& cluster() { return *cluster_; }
  // These run `score run OPTIONS -- sh -c SCRIPT` in the head's project.
  Process start_job(std::string_view options, std::string_view script) {
    return in_project(cluster(), "head", words("score run") + words(options) + shell_job(script));
  }
  Outcome run_job(std::string_view options, std::string_view script) {
    return start_job(options, script).wait();
  }
  int submit(const std::string& options, std::string_view script) {
    const Outcome outcome = run_job("--detach " + options, script);
    EXPECT_THAT(outcome, exits(0));
    return std::stoi(outcome.out);
  }
  // Runs a script in a host's project, and returns what it prints.
  std::string shell(const std::string& host, const std::string& script) {
    const Outcome outcome = in_project(cluster(), host, {"sh", "-ec", script}).wait();
    EXPECT_THAT(outcome, exits(0));
    return outcome.out;
  }
  // Returns each file of the job's last generation, as "PATH:FIRST LINE".
  Words generation_of(int job, std::string_view options = "") {
    remove_tree("fetched");
    if (cluster().score("fetch {} --to fetched {}", job, options).code != 0) return {};
    return lines(run({"sh", "-c", "cd fetched; grep -r -a -m 1 '' out | sort"}).out);
  }
  void await_files(int job, const Words& expected) {
    await("a generation with " + join(expected, " "), [&] { return generation_of(job) == expected; });
  }
  std::uint64_t bytes_into(const std::string& host, const std::string& device = "eth0") {
    return std::stoull(shell(host, fmt::format("cat /sys/class/net/{}/statistics/rx_bytes", device)));
  }

 private:
  std::unique_ptr<Cluster> cluster_;
};

}  // namespace sc::test
