// Which copies a node removes.
#include "scored/copies/old_copies.hpp"

#include <gmock/gmock.h>

#include "tests/unit/scratch_folder.hpp"

namespace sc::test {
namespace {

class OldCopiesTest : public testing::Test {
 protected:
  void add(const std::string& job, const char* part, pb::HeldCopies::Verdict verdict) {
    std::filesystem::create_directories(area_.path() / job / "parts" / part);
    verdicts_[job] = verdict;
  }
  Words left_after(std::chrono::days time) {
    const auto now = std::filesystem::file_time_type::clock::now() + time;
    for (const auto& [job, verdict] : verdicts_) apply_verdict(area_.path() / job, verdict, now);
    remove_old_copies(area_.path(), now);
    return list_folder(area_.path());
  }

  ScratchFolder area_;
  std::map<std::string, pb::HeldCopies::Verdict> verdicts_;
};

TEST_F(OldCopiesTest, AResultThatNobodyHasReleasedStaysForEver) {
  add("needed", "sent", pb::HeldCopies::NEEDED);
  add("released", "1-0-0", pb::HeldCopies::RELEASED);
  add("unknown result", "1-0-0", pb::HeldCopies::UNKNOWN_JOB);
  add("never submitted", "sent", pb::HeldCopies::UNKNOWN_JOB);
  EXPECT_THAT(left_after(std::chrono::days(6)), testing::SizeIs(4));
  EXPECT_THAT(left_after(std::chrono::days(999)), testing::UnorderedElementsAre("needed", "unknown result"));
}

TEST_F(OldCopiesTest, ReleasedCopiesAreBoundedInNumber) {
  for (std::size_t job = 0; job < kMaxReleasedJobs + 5; ++job)
    add(std::to_string(job), "sent", pb::HeldCopies::RELEASED);
  EXPECT_THAT(left_after(std::chrono::days(0)), testing::SizeIs(kMaxReleasedJobs));
}

}  // namespace
}  // namespace sc::test
