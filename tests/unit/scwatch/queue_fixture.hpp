// The fixture of the scripted tests of the queue. A node has two slots.
#pragma once

#include "libcomm/proto/state_names.hpp"
#include "tests/unit/scwatch/virtual_cluster.hpp"

namespace sc::test {

struct QueuedJob {
  std::uint32_t nodes = 1;
  std::uint32_t max_nodes = 0;
  std::uint32_t ranks_per_node = 2;
  Duration work{};  // 0 means that it runs until it is stopped.
  Duration limit{};
  std::uint32_t restarts = 0;
  std::uint32_t gpus = 0;
  std::string user;
  std::string on;
  std::int32_t priority = 0;
  bool preemptible = false;
  bool share = false;
  std::uint32_t tasks = 0;
  std::uint32_t at_once = 0;
  std::vector<std::uint64_t> after;
};

class QueueTest : public VirtualCluster {
 protected:
  static pb::JobSpec spec_of(const QueuedJob& job) {
    pb::JobSpec made = spec(job.nodes, job.restarts);
    made.set_max_nodes(job.max_nodes);
    made.set_ranks_per_node(job.ranks_per_node);
    if (job.work > 0s) made.add_argv(std::to_string(job.work / 1ms));
    made.set_time_limit(job.limit.count());
    if (job.gpus > 0) made.set_gpus_per_rank(job.gpus);
    made.mutable_user()->set_name(job.user);
    if (!job.on.empty()) made.add_node_list(job.on);
    made.set_priority(job.priority);
    made.set_preemptible(job.preemptible);
    made.set_share(job.share);
    made.mutable_after()->Add(job.after.begin(), job.after.end());
    if (job.tasks == 0) return made;
    pb::ArraySpec::Range& range = *made.mutable_array()->add_ranges();
    range.set_last(job.tasks - 1);
    range.set_step(1);
    made.mutable_array()->set_limit(job.at_once);
    return made;
  }

  // Returns the job's id.
  std::uint64_t queue(const QueuedJob& job) {
    const pb::Reply reply = submit(spec_of(job));
    EXPECT_EQ(reply.outcome(), pb::Reply::OK) << reply.message();
    return reply.job().id();
  }
  static std::uint64_t task(std::uint64_t array, std::uint32_t index) {
    return raw(task_id(JobId{array}, index));
  }
  // Unlike job(), this also finds a task.
  pb::Reply describe(std::uint64_t id) {
    pb::Request request;
    request.mutable_get_job()->set_job(id);
    return ask(request);
  }
  pb::JobState state_of(std::uint64_t id) { return describe(id).job().state(); }
  void fail_ranks(const std::string& name, std::uint64_t id, int code) {
    for (auto& [attempt, keeper] : node(name).keepers) {
      if (keeper.launch.job_id() == id) keeper.exit_ranks(code << 8);
    }
  }
  // Gives each node this many GPUs.
  void add_gpus(int count) {
    for (VirtualNode& each : nodes_) {
      each.on_heartbeat = [count](pb::Heartbeat& heartbeat) {
        heartbeat.set_hardware_id(1);
        for (int id = 0; id < count; ++id) heartbeat.mutable_hardware()->add_gpus()->set_id(std::to_string(id));
      };
    }
    run_for(kTimeout);
  }
};

}  // namespace sc::test
