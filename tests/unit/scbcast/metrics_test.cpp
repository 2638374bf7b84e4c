// Tests the metrics that are made from a status and the counters.
#include "scbcast/http/metrics.hpp"

#include <gmock/gmock.h>

#include "libbase/text/text.hpp"
#include "tests/unit/scbcast/updates.hpp"

namespace sc {
namespace {

using testing::Contains;
using testing::HasSubstr;
using testing::IsSupersetOf;
using testing::Not;
using testing::StartsWith;

Words samples(const pb::Status& status, const ClusterCounters& counters = {}) {
  const std::string text = replace_all(cluster_metrics(status, counters), "scorewatch_", "");
  const auto lines = split(text, '\n');
  return {lines.begin(), lines.end()};
}

pb::JobView& add_job(pb::Status& status, pb::JobState state) {
  pb::JobView& job = *status.add_jobs();
  job.set_id(static_cast<std::uint64_t>(status.jobs_size()));
  job.set_state(state);
  job.add_attempts()->set_number(1);
  return job;
}

void restart(pb::JobView& job, std::int64_t failed_ms, std::int64_t running_ms) {
  job.mutable_attempts()->rbegin()->mutable_cause()->set_unix_ms(failed_ms);
  pb::Attempt& next = *job.add_attempts();
  next.set_number(static_cast<std::uint32_t>(job.attempts_size()));
  next.set_running_unix_ms(running_ms);
}

TEST(Metrics, LeavesOutWhatIsNotKnown) {
  pb::Status status;
  for (const char* name : {"n1", "n2"}) {
    pb::NodeView& node = *status.add_nodes();
    const bool is_up = status.nodes_size() == 1;
    node.set_name(name);
    node.set_state(is_up ? pb::UP : pb::LOST);
    node.set_heartbeat_delay(is_up ? 1'500'000 : 0);
    node.add_ports()->set_name("eth1");
    node.mutable_ports(0)->set_state(is_up ? "down" : "unknown");
  }
  EXPECT_THAT(samples(status),
              IsSupersetOf({R"(nodes{state="lost"} 1)", R"(node_state{node="n2",state="up"} 0)",
                            R"(node_heartbeat_delay_seconds{node="n1"} 0.0015)",
                            R"(link_up{node="n1",port="eth1"} 0)"}));
  EXPECT_THAT(samples(status), Not(Contains(HasSubstr(R"(seconds{node="n2")"))));
  EXPECT_THAT(samples(status), Not(Contains(HasSubstr(R"(node="n2",port)"))));
}

TEST(Metrics, ShowsTheWatchersAndTheRisk) {
  pb::Status status;
  for (const char* name : {"a", "b", "c"}) status.mutable_watchers()->add_all()->set_name(name);
  status.mutable_watchers()->mutable_all(0)->set_state(pb::WatcherView::LEADER);
  EXPECT_THAT(samples(status), IsSupersetOf({R"(watcher_state{watcher="a",state="leader"} 1)",
                                             R"(watcher_state{watcher="b",state="leader"} 0)",
                                             R"(watcher_healthy{watcher="b"} 1)", "watchers_at_risk 0"}));
  status.mutable_watchers()->mutable_all(1)->set_trouble("its disk is full");
  status.mutable_watchers()->mutable_all(2)->set_state(pb::WatcherView::LOST);
  status.mutable_watchers()->set_warning("too few");
  EXPECT_THAT(samples(status), IsSupersetOf({R"(watcher_healthy{watcher="b"} 0)",
                                             R"(watcher_healthy{watcher="c"} 0)", "watchers_at_risk 1"}));
}

TEST(Metrics, GivesAJobsRestartsRecoveryAndRunningRatio) {
  pb::Status status;
  status.set_unix_ms(21'000);
  for (const auto state : {pb::RUNNING, pb::DONE}) {
    pb::JobView& job = add_job(status, state);
    job.set_first_started_unix_ms(1000);
    job.set_run_time(Duration(8s).count());
    restart(job, 5000, 7000);
  }
  status.mutable_jobs(1)->set_ended_unix_ms(11'000);
  EXPECT_THAT(samples(status),
              IsSupersetOf({R"(job_restarts_total{job_id="1"} 1)", R"(job_last_recovery_seconds{job_id="1"} 2)",
                            R"(job_running_ratio{job_id="1"} 0.4)", R"(job_running_ratio{job_id="2"} 0.8)"}));
}

TEST(Metrics, AJobsNameStaysInItsLabel) {
  pb::Status status;
  add_job(status, pb::RUNNING).set_name("a\"} 1\n\\\xff");
  EXPECT_THAT(samples(status), Contains(HasSubstr(R"(name="a\"} 1\\x0a\\\\xff",user=)")));
}

TEST(Metrics, BoundsTheJobsAndKeepsThoseThatRun) {
  pb::Status status;
  add_job(status, pb::RUNNING);
  for (std::size_t count = 0; count < kJobsInMetrics; ++count) add_job(status, pb::DONE);
  EXPECT_THAT(samples(status), Contains(StartsWith("job_info{")).Times(kJobsInMetrics));
  EXPECT_THAT(samples(status), Contains(StartsWith(R"(job_info{job_id="1",)")));
}

TEST(Metrics, CountsEachEventAndRecoveryOnceAndNoHistory) {
  ClusterCounters counters;
  Snapshot snapshot = snapshot_at(1);
  pb::JobView& job = add_job(snapshot.status, pb::RUNNING);
  restart(job, 1000, 9000);
  counters.on_update(event_at(1));
  counters.on_update(snapshot);
  counters.on_update(event_at(2));
  counters.on_update(event_at(3, "rack.flooded"));
  restart(job, 10'000, 10'400);
  counters.on_update(snapshot);
  counters.on_update(snapshot);
  EXPECT_THAT(samples({}, counters),
              IsSupersetOf({R"(events_total{type="node.lost"} 1)", R"(events_total{type="other"} 1)",
                            R"(recovery_seconds_bucket{le="0.25"} 0)", R"(recovery_seconds_bucket{le="0.5"} 1)",
                            "recovery_seconds_sum 0.4", "recovery_seconds_count 1"}));
}

}  // namespace
}  // namespace sc
