#include "score/why/diagnosis.hpp"

#include <gmock/gmock.h>

#include "score/why/report.hpp"

namespace sc {
namespace {

using testing::ElementsAre;

constexpr std::int64_t kFailure = 1'000'000;

class Why : public testing::Test {
 protected:
  Why() {
    job_.set_state(pb::FAILED);
    job_.set_ended_unix_ms(kFailure + 50);
    pb::Attempt& failed = *job_.add_attempts();
    failed.set_number(1);
    failed.set_started_unix_ms(1000);
    for (const char* node : {"n1", "n2"}) failed.add_plan()->set_node(node);
    failed.set_ending("rank_failed");
    failed.mutable_cause()->set_unix_ms(kFailure);
    failed.mutable_cause()->set_node("n2");
    failed.mutable_cause()->set_rank(1);
  }

  pb::Attempt& attempt() { return *job_.mutable_attempts(0); }
  void link(const char* type, std::int64_t before, const char* far_node = "n2") {
    pb::Event& event = events_.emplace_back();
    event.set_seq(events_.size());
    event.set_type(type);
    event.set_unix_ms(kFailure - before);
    event.set_node("n1");
    event.set_port(std::string("to-") + far_node);
    event.set_far_node(far_node);
  }
  Diagnosis diagnose() const { return diagnose_job(job_, 0, events_, from_unix_ms(2 * kFailure)); }

  pb::JobView job_;
  Events events_;
};

TEST_F(Why, ALinkThatRecoveredLongAgoOrLeadsOutOfTheJobIsNotBlamed) {
  link("link.down", 600'000);
  link("link.up", 590'000);
  link("link.down", 100, "n3");
  EXPECT_EQ(diagnose().kind, "rank_failed");
  link("link.down", 100);
  EXPECT_EQ(diagnose().kind, "link_failed");
  EXPECT_EQ(diagnose().first.unix_ms(), kFailure - 100);
}

TEST_F(Why, ALinkThatStayedDownIsBlamedHoweverLateTheRankGivesUp) {
  link("link.down", 600'000);
  const Diagnosis found = diagnose();
  EXPECT_EQ(found.kind, "link_failed");
  EXPECT_FALSE(found.is_certain);
  EXPECT_EQ(found.effects.at(0).rank(), 1U);
  EXPECT_EQ(found.output_rank->node, "n2");
}

TEST_F(Why, ALinkThatWentDownWithItsNodeIsNotBlamed) {
  attempt().mutable_cause()->set_loss(pb::UNREACHABLE);
  link("link.down", -20);
  EXPECT_EQ(diagnose().kind, "unreachable");
  EXPECT_EQ(diagnose().links.size(), 1U);
}

TEST_F(Why, AHangShowsTheOutputOfThePlansFirstRankOnTheSilentNode) {
  attempt().set_ending("hung");
  attempt().mutable_cause()->clear_rank();
  attempt().mutable_plan(1)->set_first_rank(6);
  EXPECT_EQ(diagnose().output_rank->rank, 6U);
}

TEST_F(Why, ThePhasesAddUpToTheWholeRecovery) {
  attempt().set_noticed_unix_ms(kFailure + 3000);
  attempt().set_stop_unix_ms(kFailure + 5000);
  attempt().set_stopped_unix_ms(kFailure + 5010);
  attempt().set_closed_unix_ms(kFailure + 5100);
  pb::Attempt& next = *job_.add_attempts();
  next.set_number(2);
  next.set_link_wait(Duration(4s).count());
  next.set_started_unix_ms(kFailure + 9500);
  next.set_running_unix_ms(kFailure + 9520);
  Words phases;
  for (const auto& phase : diagnose().timeline)
    phases.push_back(fmt::format("{} {}", phase.name, phase.length.count()));
  EXPECT_THAT(phases, ElementsAre("detection 3000", "pause 2000", "stop 10", "fence 90", "queue 400",
                                  "link_wait 4000", "restart 20"));
}

TEST_F(Why, TheReportFitsAScreenAndCannotSteerTheTerminal) {
  job_.set_name("\x1b[2J");
  attempt().mutable_cause()->set_text("\x1b[2J");
  for (int flaps = 0; flaps < 100; ++flaps) link(flaps % 2 == 0 ? "link.down" : "link.up", 1000 - flaps);
  const std::string text = why_text(diagnose(), {.output = {.lines = Words(100, "\x1b]0;title\a")}});
  EXPECT_EQ(text.find('\x1b'), std::string::npos);
  EXPECT_LE(std::ranges::count(text, '\n'), 40);
}

TEST(Advice, NamesTheNcclThatARingNeeds) {
  const Diagnosis found{.attempt = pb::Attempt(), .output_rank = RankOnNode{"n1", 0}};
  for (const char* line :
       {"NCCL WARN Call to ibv_modify_qp failed with 110 Connection timed out, on dev rocep1s0f0:1",
        "Call to ibv_modify_qp failed with error Connection timed out errno 110"})
    EXPECT_THAT(why_text(found, {.output = {.lines = {"Last error:", line}}}), testing::HasSubstr("2.30.7"));
}

TEST(Advice, IsSilentOnOtherFailures) {
  EXPECT_FALSE(
      advice_for({"Call to ibv_modify_qp failed with error Invalid argument", "Connection timed out"}));
}

}  // namespace
}  // namespace sc
