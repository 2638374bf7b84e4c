#include "score/run/queue_options.hpp"

#include <gmock/gmock.h>

#include "libbase/ids.hpp"
#include "libbase/text/job_id.hpp"
#include "libbase/text/text.hpp"
#include "libcomm/proto/arrays.hpp"
#include "tests/unit/seeded.hpp"

namespace sc {
namespace {

using testing::HasSubstr;

std::string indexes_in(std::string_view text) {
  const auto array = parse_array(text);
  if (!array) return array.error().message;
  Words indexes;
  for (std::uint32_t position = 0; position < task_count(*array); ++position) {
    indexes.push_back(std::to_string(index_at(*array, position)));
    EXPECT_EQ(position_of(*array, index_at(*array, position)), position);
  }
  return join(indexes, " ");
}

TEST(QueueOptions, AnArrayIsReadAsSlurmReadsIt) {
  EXPECT_EQ(indexes_in("0-3%2"), "0 1 2 3");
  EXPECT_EQ(parse_array("0-3%2")->limit(), 2U);
  EXPECT_EQ(indexes_in("7"), "7");
  EXPECT_EQ(indexes_in("9, 1,3 - 5"), "1 3 4 5 9");
  EXPECT_EQ(indexes_in("0-25:10,30"), "0 10 20 30");
  EXPECT_EQ(position_of(*parse_array("0-25:10"), 5), std::nullopt);
}

TEST(QueueOptions, AMistakeInAnArrayIsNamed) {
  for (const char* text : {"", "a", "1-", "-1", "1-2-3", "1,,2", "3:2", "0..9", "%4"})
    EXPECT_THAT(indexes_in(text), HasSubstr("is not a list of indexes")) << text;
  EXPECT_THAT(indexes_in("0-9%0"), HasSubstr("after its %"));
  EXPECT_THAT(indexes_in("9-0"), HasSubstr("backwards"));
  EXPECT_THAT(indexes_in("0-9:0"), HasSubstr("step of 0"));
  EXPECT_THAT(indexes_in("0-9,9"), HasSubstr("overlap at 9"));
  EXPECT_THAT(indexes_in("0-100000"), HasSubstr("has 100001 tasks"));
  EXPECT_THAT(indexes_in("4000001"), HasSubstr("index above"));
}

TEST(QueueOptions, TheListOfFailedTasksRunsExactlyThoseAgain) {
  for_each_seed(100, [](Dice& dice) {
    pb::ArrayView array;
    *array.mutable_spec() = parse_array(fmt::format("3-40:{},50-70", 1 + dice.up_to(2))).value();
    Words failed;
    for (std::uint32_t position = 0; position < task_count(array.spec()); ++position) {
      if (dice.up_to(1) == 0) continue;
      add_to_set(*array.mutable_failed_set(), position);
      failed.push_back(std::to_string(index_at(array.spec(), position)));
    }
    EXPECT_EQ(indexes_in(failed_indexes(array)), join(failed, " "));
  });
}

TEST(QueueOptions, AnIdNamesAJobOrOneTask) {
  for (const char* text : {"12", "12.0", "12.4000000"}) EXPECT_EQ(to_string(parse_job_id(text).value()), text);
  EXPECT_EQ(parse_job_id("12_3"), parse_job_id("12.3"));
  for (const char* text : {"", "0", "12.", ".3", "12.3.4", "12.-1", "1099511627776", "n1"})
    EXPECT_EQ(parse_job_id(text), std::nullopt) << text;

  pb::JobSpec job;
  EXPECT_TRUE(add_earlier_jobs(job, "4, 2,4"));
  EXPECT_THAT(job.after(), testing::ElementsAre(4, 2));
  EXPECT_THAT(add_earlier_jobs(job, "4.1").error().message, HasSubstr("give 4"));
}

TEST(QueueOptions, APriorityHasASignAndABound) {
  EXPECT_EQ(parse_priority("-1000"), -1000);
  EXPECT_EQ(parse_priority("+5"), 5);
  EXPECT_FALSE(parse_priority("1001"));
  EXPECT_FALSE(parse_priority("high"));
}

}  // namespace
}  // namespace sc
