// Tests the rules of the election one by one. The watcher under test is a, and the test plays b, c and the
// store. The timeout is 3 s.
#include "scwatch/core/election/election.hpp"

#include <gmock/gmock.h>

#include "libcomm/job/job_spec.hpp"

namespace sc::test {
namespace {

class ElectionTest : public testing::Test {
 protected:
  static constexpr std::uint64_t kRun = 1;

  // It begins as a standby that has just heard from b, which leads in term 5, and from c.
  ElectionTest() {
    config_.watchers = {{"a"}, {"b"}, {"c"}};
    member_.set_kind(pb::Holding::MEMBER);
    election_.set_store(member_, {});
    stored_.set_term(5);
    stored_.set_leader("b");
    for (const char* name : {"a", "b", "c"}) stored_.add_witnesses(name);
    hear(report_of("b"));
    hear(report_of("c"));
  }

  // Returns the report of a watcher that knows the stored record, and echoes a report that a sends now.
  pb::WatcherReport report_of(const std::string& name) const {
    pb::WatcherReport report;
    report.set_name(name);
    *report.mutable_holding() = member_;
    *report.mutable_record() = stored_;
    report.set_leads(name == stored_.leader());
    report.set_knows_term(true);
    report.set_leaders_run(kRun);
    report.set_leaders_stamp(to_stamp(now_));
    return report;
  }

  void hear(const pb::WatcherReport& report) { election_.on_report(report, now_); }

  // Lets time pass, and returns whether the watcher then asks for a swap.
  bool swaps_after(Duration wait) {
    now_ += wait;
    election_.step(now_);
    for (const WatchEffect& effect : effects_.take()) {
      if (const auto* swap = std::get_if<watch_effect::SwapLeader>(&effect)) {
        swap_ = *swap;
        return true;
      }
    }
    return false;
  }

  void land_swap() {
    if (same_message(stored_, swap_.expected)) stored_ = swap_.desired;
  }

  void answer_swap() {
    land_swap();
    election_.on_swapped(stored_, now_);
  }

  void ask_for_term() {
    ASSERT_TRUE(swaps_after(0s));
    answer_swap();
  }

  // Lets b fall silent until a has sent its claim.
  void claim() {
    ask_for_term();
    now_ += 1s;
    hear(report_of("c"));
    ASSERT_TRUE(swaps_after(0s));
  }

  void lead() {
    claim();
    answer_swap();
    hear(report_of("c"));
    ASSERT_TRUE(election_.leads());
  }

  Config config_;
  Effects effects_;
  TimePoint now_{1h};
  Election election_{config_, effects_, "a", kRun, now_};
  pb::Holding member_;
  pb::LeaderRecord stored_;
  watch_effect::SwapLeader swap_;
};

TEST_F(ElectionTest, TakesOverAfterAThirdOfTheTimeoutUnlessAnotherHearsTheLeader) {
  ask_for_term();
  now_ += 999ms;
  pb::WatcherReport report = report_of("c");
  hear(report);
  EXPECT_FALSE(swaps_after(0s));
  report.set_hears_leader(true);
  hear(report);
  EXPECT_FALSE(swaps_after(1ms));
  hear(report_of("c"));
  ASSERT_TRUE(swaps_after(0s));
  answer_swap();
  EXPECT_EQ(election_.term(), 6);
  EXPECT_THAT(election_.reason(), testing::StartsWith("b has been silent"));
}

TEST_F(ElectionTest, AWatcherThatHearsNoOtherWitnessClaimsNothing) {
  ask_for_term();
  EXPECT_FALSE(swaps_after(1min));
}

TEST_F(ElectionTest, TheLastProofOfADeadLeaderDoesNotDelayTheTakeover) {
  claim();
  stored_.set_proofs(1);
  answer_swap();
  ASSERT_TRUE(swaps_after(0s));

  // Several proofs show that the leader lives, even if it cannot be heard.
  stored_.set_proofs(3);
  answer_swap();
  EXPECT_FALSE(swaps_after(0s));
}

TEST_F(ElectionTest, AClaimWithAnUnknownOutcomeIsRepeated) {
  claim();
  land_swap();
  election_.on_swapped(fail("no answer"), now_);
  EXPECT_FALSE(election_.is_elected());
  EXPECT_FALSE(swaps_after(0s));
  ASSERT_TRUE(swaps_after(200ms));
  answer_swap();
  EXPECT_TRUE(election_.is_elected());
  EXPECT_EQ(election_.term(), 6);
}

TEST_F(ElectionTest, Rule12NeverGoesBackToAnEarlierTerm) {
  const pb::WatcherReport replaced = report_of("b");
  stored_.set_term(6);
  stored_.set_leader("c");
  hear(report_of("c"));
  hear(replaced);
  EXPECT_EQ(election_.make_report(now_).record().term(), 6);
}

TEST_F(ElectionTest, Rule13LeadsOnlyOnceAMajorityKnowsTheTerm) {
  claim();
  const pb::WatcherReport unaware = report_of("c");
  answer_swap();
  hear(unaware);
  EXPECT_TRUE(election_.is_elected());
  EXPECT_FALSE(election_.leads());
  hear(report_of("c"));
  EXPECT_TRUE(election_.leads());
}

TEST_F(ElectionTest, Rule14ARestartedWatcherIsNoWitness) {
  EXPECT_FALSE(election_.make_report(now_).knows_term());
  lead();
  EXPECT_TRUE(election_.make_report(now_).knows_term());
  const TimePoint proved = election_.proved_at();
  now_ += 100ms;
  pb::WatcherReport restarted = report_of("c");
  restarted.set_knows_term(false);
  hear(restarted);
  EXPECT_EQ(election_.proved_at(), proved);
}

TEST_F(ElectionTest, Rule15AProofIsDatedWhenItWasAskedFor) {
  lead();
  now_ += 100ms;
  const TimePoint reported = now_;
  const pb::WatcherReport slow = report_of("c");
  now_ += 1s;
  hear(slow);
  EXPECT_EQ(election_.proved_at(), reported);

  ASSERT_TRUE(swaps_after(0s)) << "the witnesses are late, so the store is asked";
  const TimePoint asked = now_;
  now_ += 500ms;
  answer_swap();
  EXPECT_EQ(election_.proved_at(), asked);
}

TEST_F(ElectionTest, StepsDownWhenItsProofRunsOutAndALateOneChangesNothing) {
  lead();
  ASSERT_TRUE(swaps_after(2249ms));
  EXPECT_TRUE(election_.leads());
  now_ += 1ms;
  election_.check_proof(now_);
  EXPECT_FALSE(election_.is_elected());
  answer_swap();
  EXPECT_FALSE(election_.is_elected());
}

TEST_F(ElectionTest, StepsDownForALaterStore) {
  lead();
  pb::WatcherReport report = report_of("c");
  report.mutable_holding()->set_generation(2);
  hear(report);
  EXPECT_FALSE(election_.is_elected());
  now_ += 1min;
  hear(report);
  hear(report_of("b"));
  EXPECT_FALSE(swaps_after(0s));
}

TEST_F(ElectionTest, WatchersThatCannotLoadTheStoreTakeTurnsSlowly) {
  lead();
  election_.resign("it could not load the store");
  stored_.set_term(7);
  stored_.set_leader("c");
  pb::WatcherReport resigned = report_of("c");
  resigned.set_leads(false);
  hear(resigned);
  EXPECT_FALSE(swaps_after(999ms));
  hear(resigned);
  EXPECT_TRUE(swaps_after(1ms));
}

TEST_F(ElectionTest, ChallengesALeaderThatHearsFewerNodesOnlyAFewTimes) {
  ask_for_term();
  election_.set_nodes_heard(3);
  int challenges = 0;
  for (int round = 0; round < 100; ++round) {
    hear(report_of("b"));
    if (!swaps_after(400ms)) continue;
    answer_swap();
    ++challenges;
    stored_.set_term(stored_.term() + 1);
    stored_.set_leader("b");
    stored_.set_nodes_heard(2);
  }
  EXPECT_EQ(challenges, 3);
}

}  // namespace
}  // namespace sc::test
