#include "score/client/job_notes.hpp"

#include <gtest/gtest.h>

namespace sc {
namespace {

constexpr TimePoint kStart{100s};

pb::JobView job(pb::JobState state, const std::string& reason) {
  pb::JobView view;
  view.set_id(7);
  view.set_state(state);
  view.set_reason(reason);
  return view;
}

TEST(JobNotes, SuccessIsSilent) {
  EXPECT_FALSE(final_note(job(pb::DONE, "all ranks exited")));
  EXPECT_EQ(final_note(job(pb::FAILED, "rank 1 exited")), "job 7 failed: rank 1 exited");
}

TEST(WaitingNotes, AShortWaitGoesUnmentioned) {
  WaitingNotes notes;
  notes.on_job(job(pb::QUEUED, "busy"), kStart);
  EXPECT_FALSE(notes.take(kStart + 299ms));
  notes.on_job(job(pb::RUNNING, ""), kStart + 299ms);
  EXPECT_EQ(notes.next_deadline(), kNever);
}

TEST(WaitingNotes, EachReasonIsToldOnce) {
  WaitingNotes notes;
  notes.on_job(job(pb::QUEUED, "busy"), kStart);
  EXPECT_EQ(notes.take(notes.next_deadline()), "job 7 is waiting: busy");
  notes.on_job(job(pb::QUEUED, "busy"), kStart + 1s);
  EXPECT_FALSE(notes.take(kStart + 1s));
  notes.on_job(job(pb::QUEUED, "n2 is lost"), kStart + 2s);
  EXPECT_EQ(notes.take(kStart + 2s), "job 7 is waiting: n2 is lost");
}

}  // namespace
}  // namespace sc
