// The decisions behind PMIx: fences, who is at fault, which MPI a job gets, and its variables.
#include <gmock/gmock.h>

#include "libcomm/job/plan.hpp"
#include "scored/core/start_round.hpp"
#include "scored/keeper/launch/open_mpi_settings.hpp"
#include "scored/keeper/mpi/pmix_roster.hpp"
#include "scored/pmix/fence_queue.hpp"

namespace sc {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

// The job has three nodes, with ranks 0-1, 2-3 and 4.
class Fences : public testing::Test {
 protected:
  static FenceQueue make_queue() {
    pb::PmixJob job;
    for (const std::uint32_t first : {0U, 2U, 4U}) job.add_first_ranks(first);
    return FenceQueue(job);
  }

  void enter(const FenceQueue::Ranks& members, std::string_view data) {
    queue_.add(members, data, [this](const Result<std::string>& result) {
      results_.push_back(result ? *result : result.error().message);
    });
  }

  void gather(const Words& parts) {
    pb::ToPmix::Gathered everyone;
    everyone.mutable_parts()->Add(parts.begin(), parts.end());
    queue_.on_gathered(everyone);
  }

  FenceQueue queue_ = make_queue();
  Words results_;
};

TEST_F(Fences, TakeOneRoundEachInTurn) {
  enter({}, "a");
  enter({0, 3, 4}, "x");
  EXPECT_EQ(queue_.take_part(), ";a");
  EXPECT_EQ(queue_.take_part(), std::nullopt);
  EXPECT_THAT(results_, IsEmpty());
  gather({";a", ";b", ";"});
  EXPECT_EQ(queue_.take_part(), "0,3,4,;x");
  gather({"0,3,4,;x", "0,3,4,;y", "0,3,4,;z"});
  EXPECT_THAT(results_, ElementsAre("ab", "xyz"));
}

TEST_F(Fences, NeedNoRoundWithinOneNode) {
  enter({2, 3}, "a");
  EXPECT_EQ(queue_.take_part(), std::nullopt);
  EXPECT_THAT(results_, ElementsAre("a"));
}

TEST_F(Fences, FailRatherThanWaitForEver) {
  enter({1, 2}, "a");
  enter({}, std::string(std::size_t{16} << 20U, 'a'));
  enter({}, "a");
  ASSERT_TRUE(queue_.take_part());
  gather({";a", "0,3,4,;y", ";c"});
  EXPECT_THAT(results_, ElementsAre(HasSubstr("2 of the job's 3 nodes"), HasSubstr("published more than 15"),
                                    HasSubstr("different fences")));
}

TEST(PmixRoster, BlamesARankThatLeftBeforeAnotherEnteredMpi) {
  PmixRoster roster(2);
  EXPECT_FALSE(roster.on_rank_exit(1).fault);
  pb::FromPmix report;
  report.set_initialized(7);
  EXPECT_FALSE(roster.on_report(report).fault) << "there is no such rank";
  report.set_initialized(0);
  EXPECT_EQ(roster.on_report(report).fault.value_or(PmiWork::Fault{}).local_rank, 1U);
}

TEST(MpiChoice, ANodeThatFoundNothingFollowsTheOthers) {
  const Words greetings{make_greeting(20001, MpiKind::kUnknown), make_greeting(0, MpiKind::kOpenMpi)};
  EXPECT_EQ(agree_on_mpi(greetings, {"a", "b"}).value(), MpiKind::kOpenMpi);
  EXPECT_EQ(agree_on_mpi({"20001", "0"}, {"a", "b"}).value(), MpiKind::kUnknown);
  EXPECT_EQ(port_in_greeting(make_greeting(20001, MpiKind::kMpich)), "20001");
}

TEST(OpenMpiSettings, RanksYieldWhenTheyOutnumberTheCpusUnlessTheUserChose) {
  const auto yields = [](Variables variables, std::uint32_t cpus) {
    pb::Launch launch;
    add_row(launch, {0, 4});
    offer_pmix(variables, {}, launch, "/folder", cpus);
    return value_of(variables, "OMPI_MCA_mpi_yield_when_idle");
  };
  EXPECT_EQ(yields({}, 3), "1");
  EXPECT_EQ(yields({}, 4), "");
  EXPECT_EQ(yields({{"OMPI_MCA_mpi_yield_when_idle", "0"}}, 3), "0");
}

TEST(OpenMpiSettings, ContainersShareNoMemory) {
  pb::Launch launch;
  add_row(launch, {0, 2});
  launch.mutable_spec()->set_container_image("box");
  Variables variables;
  offer_pmix(variables, {}, launch, "/folder", 2);
  EXPECT_THAT(variables["OMPI_MCA_btl"], HasSubstr("^vader,sm"));
}

}  // namespace
}  // namespace sc
