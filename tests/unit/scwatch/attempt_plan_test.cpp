// An attempt's plan and its being leased: how they are made, told to the nodes, and filled in for an old store.
#include <gmock/gmock.h>

#include "libcomm/job/plan.hpp"
#include "scwatch/core/jobs/launch.hpp"
#include "scwatch/core/requests/user_actions.hpp"

namespace sc::test {
namespace {

class AttemptPlans : public testing::Test {
 protected:
  static Config three_nodes() {
    Config config;
    for (const char* name : {"n1", "n2", "n3"}) config.nodes.push_back({name, {{name, kNodePort}}, 2});
    return config;
  }

  static pb::JobSpec five_ranks(std::uint32_t restarts) {
    pb::JobSpec spec;
    spec.add_argv("true");
    spec.set_ranks(5);
    spec.set_max_restarts(restarts);
    spec.set_stop_signal(15);
    return spec;
  }

  // Adds a job as release 0.1.0 stored it, with neither first ranks nor `leased`.
  void store_old_job(std::uint64_t id, pb::JobState state, std::uint32_t restarts, std::uint32_t attempts) {
    pb::JobView& job = *stored_.add_jobs()->mutable_view();
    job.set_id(id);
    job.set_state(state);
    if (state != pb::DONE) (*stored_.mutable_specs())[id] = five_ranks(restarts);
    for (std::uint32_t number = 1; number <= attempts; ++number) {
      pb::Attempt& attempt = *job.add_attempts();
      attempt.set_id(id * 100 + number);
      for (const auto& [node, ranks] : {std::pair{"n1", 2U}, {"n2", 1U}, {"n3", 2U}}) {
        pb::PlanRow& row = *attempt.add_plan();
        row.set_node(node);
        row.set_ranks(ranks);
      }
    }
  }

  // Describes each attempt of a job by its first ranks and whether it is leased.
  static Words describe(const Jobs& jobs, std::uint64_t id) {
    Words described;
    for (const auto& attempt : jobs.find_record(JobId{id})->view().attempts()) {
      std::string& text = described.emplace_back();
      for (const auto& row : attempt.plan()) text += fmt::format("{} ", row.first_rank());
      if (attempt.has_leased()) text += attempt.leased() ? "leased" : "unleased";
    }
    return described;
  }

  pb::Batch stored_;
  Context context_{three_nodes(), {}, 1, {}};
  Nodes nodes_{context_, {}};
  Leases leases_{context_, nodes_};
};

TEST_F(AttemptPlans, EveryAttemptOfRelease010IsFilledInOnLoad) {
  store_old_job(1, pb::RUNNING, 3, 2);
  store_old_job(2, pb::RUNNING, 0, 1);
  store_old_job(3, pb::QUEUED, 3, 1);
  store_old_job(4, pb::DONE, 3, 2);
  store_old_job(5, pb::DONE, 0, 1);
  const Jobs jobs(context_, nodes_, leases_, stored_);
  EXPECT_EQ(describe(jobs, 1), (Words{"0 2 3 leased", "0 2 3 leased"}));
  EXPECT_EQ(describe(jobs, 2), Words{"0 2 3 unleased"});
  EXPECT_EQ(describe(jobs, 3), Words{"0 2 3 leased"});
  EXPECT_EQ(describe(jobs, 4), (Words{"0 2 3 leased", "0 2 3 leased"}));
  EXPECT_EQ(describe(jobs, 5), Words{"0 2 3 "});
}

TEST_F(AttemptPlans, WhatIsStoredWinsOverWhatTheSpecWouldGive) {
  store_old_job(1, pb::RUNNING, 3, 1);
  stored_.mutable_jobs(0)->mutable_view()->mutable_attempts(0)->set_leased(false);
  const Jobs jobs(context_, nodes_, leases_, stored_);
  EXPECT_EQ(describe(jobs, 1), Words{"0 0 0 unleased"});
}

TEST_F(AttemptPlans, ALaunchCarriesThePlanAndWhetherTheAttemptIsLeased) {
  Jobs jobs(context_, nodes_, leases_, {});
  pb::NetworkPlan network;
  for (int row = 0; row < 2; ++row) network.add_members();
  for (const std::uint32_t restarts : {0U, 1U}) {
    Job& job = *jobs.submit(five_ranks(restarts), restarts + 1).value();
    pb::Attempt planned = plan_attempt({{"n3", 3}, {"n1", 2}}, nodes_);
    planned.set_leased(restarts > 0);
    jobs.start(job, planned);
    job.set_network(network);
    const pb::Launch launch = make_launch(context_.config, job, 1);
    EXPECT_EQ(launch.node(), "n1");
    EXPECT_EQ(own_ranks(launch).first, 3);
    EXPECT_EQ(world_size(launch), 5);
    ASSERT_TRUE(launch.has_leased());
    EXPECT_EQ(launch.leased(), restarts > 0);
  }
}

TEST_F(AttemptPlans, ADryRunGivesEachNodeOnlyItsOwnTrueRow) {
  SiteCommands commands(context_);
  sc::SubnetManagers managers(context_, commands);
  Ports ports(context_, nodes_, managers);
  Jobs jobs(context_, nodes_, leases_, {});
  const Capacity capacity(nodes_, ports, jobs);
  ClusterStopper stopper(context_, nodes_, ports, jobs, commands);
  const pb::Reply reply = UserActions(context_, nodes_, ports, jobs, capacity, stopper).dry_run(five_ranks(0));
  Words rows;
  for (const auto& launch : reply.launches()) {
    EXPECT_EQ(row_count(launch), 1);
    rows.push_back(
        fmt::format("{}: {} from {}", launch.node(), own_ranks(launch).count, own_ranks(launch).first));
  }
  EXPECT_EQ(rows, (Words{"n1: 2 from 0", "n2: 2 from 2", "n3: 1 from 4"}));
}

}  // namespace
}  // namespace sc::test
