// The fixture of the tests that run --container against a real dockerd on each node.
#pragma once

#include "tests/cluster/fixture.hpp"
#include "tests/cluster/harness/docker.hpp"

namespace sc::test {

// This script does what `scribe --daemonize` does, in an image that has only a shell. Pids repeat across
// containers, so each writer invents one.
inline constexpr const char* kContainerWriter = R"sh(write() {
  until [ -e finish ]; do
    read -r up _ </proc/uptime
    echo "$SCORE_RESTART_COUNT $RANK $((RANK * 2 + $1)) $1 ${up%.*}${up#*.}0000000" >>journal
    usleep 10000
  done
}
if [ "$1" ]; then trap '' TERM; write 1; else (setsid sh writer daemon &); write 0; fi)sh";

inline Pids named(const Pids& pids, std::string_view name) {
  Pids found = pids;
  std::erase_if(found, [&](pid_t pid) { return inspect_process(pid).value_or(ProcessInfo{}).name != name; });
  return found;
}

class Container : public ClusterTest {
 protected:
  void SetUp() override {
    ClusterTest::SetUp();
    if (IsSkipped() || !require(has_docker_engine(), "a Docker engine; run scripts/container-engines")) return;
    use_private_docker();
    write_file("writer", kContainerWriter);
  }

  void start(ClusterPlan plan) {
    plan.timeout = "2s";
    cluster_ = std::make_unique<Cluster>(std::move(plan));
    for (const auto& node : cluster().nodes()) engines_.try_emplace(node, cluster().host(node));
    for (const auto& [node, engine] : engines_) engine.await_ready();
  }

  Cluster& cluster() { return *cluster_; }
  Docker& docker(const std::string& node) { return engines_.at(node); }
  Pids on(const std::string& node, std::string_view name) {
    return named(cluster().host(node).processes_but_spare(), name);
  }
  Outcome run_with(const Words& arguments) {
    return run(cluster().host("head").command(words("score run") + arguments));
  }
  int submit_writers(const std::string& options) {
    return cluster().submit("--container box --stop-grace 100ms " + options, "exec sh writer");
  }
  void await_no_container(const std::string& node) {
    await("the containers to go", [&] { return docker(node).containers().empty(); });
  }

  const Journal& journal() const { return journal_; }

 private:
  std::unique_ptr<Cluster> cluster_;
  std::map<std::string, Docker> engines_;
  Journal journal_;
};

}  // namespace sc::test
