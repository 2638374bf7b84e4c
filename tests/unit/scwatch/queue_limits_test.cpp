// Tests the bound on the number of waiting jobs.
#include "libcomm/proto/frame.hpp"
#include "tests/unit/scwatch/virtual_cluster.hpp"

namespace sc::test {
namespace {

using testing::HasSubstr;

class QueueLimits : public VirtualCluster {
 protected:
  // Starts on a store with this many jobs, which is far quicker than submitting them. They wait, as no node is
  // up.
  void start_with_stored(std::uint64_t count, pb::JobRecord record, pb::JobSpec job_spec) {
    job_spec.set_ranks(1);
    for (std::uint64_t id = 1; id <= count; ++id) {
      record.mutable_view()->set_id(id);
      *store_.add_jobs() = record;
      (*store_.mutable_specs())[id] = job_spec;
    }
    store_.mutable_cluster()->set_last_job(count);
    config_.nodes.push_back({"n1", {{"n1", kNodePort}}, 2});
    disk_stalled_ = true;
    start_watcher();
  }

  std::uint64_t send_job(const pb::JobSpec& job_spec) {
    pb::Request request;
    *request.mutable_submit() = job_spec;
    const std::uint64_t id = send(request);
    run_for(1ms);
    return id;
  }
};

TEST_F(QueueLimits, AFullQueueRefusesMoreAndItsStatusFitsAFrame) {
  pb::JobRecord wordy;
  wordy.mutable_view()->set_name(std::string(200, 'n'));
  wordy.mutable_view()->set_user(std::string(32, 'u'));
  wordy.mutable_stop()->set_text(std::string(600, 's'));
  pb::Attempt& attempt = *wordy.mutable_view()->add_attempts();
  attempt.add_plan()->set_node("n1");
  attempt.set_closed_unix_ms(1);
  attempt.mutable_cause()->set_text(wordy.stop().text());
  start_with_stored(16'383, wordy, spec(1, 1));

  send_job(spec(1, 0));
  EXPECT_THAT(replies_.at(send_job(spec(1, 0))).message(), HasSubstr("the queue is full, with 16384 jobs"));
  const pb::Status all = status();
  EXPECT_EQ(all.jobs_size(), 16'384);
  EXPECT_LT(all.ByteSizeLong(), kMaxFrameBytes);
  EXPECT_THAT(all.jobs(0).reason(), HasSubstr(wordy.stop().text()));
}

}  // namespace
}  // namespace sc::test
