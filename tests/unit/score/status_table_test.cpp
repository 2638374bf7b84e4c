#include "score/status/status_table.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "libbase/text/text.hpp"
#include "libcomm/proto/status_json.hpp"
#include "score/top/screen.hpp"

namespace sc {
namespace {

TEST(StatusTable, FoldsEqualNodesAndGivesReasons) {
  pb::Status status;
  for (const char* name : {"n1", "n2", "n3", "n4"}) {
    pb::NodeView& node = *status.add_nodes();
    node.set_name(name);
    node.set_state(pb::UP);
    node.set_slots(4);
  }
  status.mutable_nodes(2)->set_drained("new fan");
  EXPECT_EQ(status_tables(status),
            "NODES     STATE       SLOTS USED  REASON\n"
            "n3        up,drained  0/4         drained: new fan\n"
            "n[1-2,4]  up          0/4\n"
            "\n"
            "No jobs.\n");
}

TEST(StatusTable, PutsTroubleFirstAndStaysNarrowForAThousandNodes) {
  pb::Status status;
  for (int number = 1; number <= 1000; ++number) {
    pb::NodeView& node = *status.add_nodes();
    node.set_name("n" + std::to_string(number));
    node.set_state(number % 50 == 0 ? pb::ABSENT : pb::UP);
  }
  status.mutable_nodes(776)->set_state(pb::LOST);
  for (const pb::JobState state : {pb::DONE, pb::RUNNING, pb::PAUSED}) status.add_jobs()->set_state(state);
  const std::string text = status_tables(status);
  EXPECT_THAT(text, testing::ContainsRegex("^NODES[^\n]*\nn777 +lost.*absent.*up.*paused.*running.*done"));
  for (const auto line : split(text, '\n')) EXPECT_LE(line.size(), 80) << line;
  EXPECT_THAT(status_tables(status, true), testing::HasSubstr("\x1b[31mn777"));
}

TEST(StatusTable, NodesLostAlikeShareARowAndWideLettersLineUp) {
  pb::Status status;
  for (const std::string name : {"n1", "n2"}) {
    pb::NodeView& node = *status.add_nodes();
    node.set_name(name);
    node.set_state(pb::LOST);
    node.set_reason(name + " was lost (unreachable: silence)");
  }
  status.add_jobs()->set_name("訓練");
  EXPECT_THAT(status_tables(status),
              testing::AllOf(testing::ContainsRegex("n\\[1-2] +lost +- +unreachable: silence\n"),
                             testing::HasSubstr("JOB  NAME  USER"), testing::HasSubstr("0    訓練  -")));
}

TEST(StatusTable, ShowsSeveralWatchersButNotOneThatIsWell) {
  pb::Status status;
  pb::Watchers& watchers = *status.mutable_watchers();
  watchers.add_all()->set_name("a");
  watchers.mutable_all(0)->set_state(pb::WatcherView::LEADER);
  EXPECT_EQ(status_tables(status), status_tables({}));
  EXPECT_THAT(status_json(status),
              testing::HasSubstr(
                  R"("watchers":[{"name":"a","state":"leader","trouble":null}],"watchers_warning":null)"));

  watchers.add_all()->set_name("b");
  watchers.mutable_all(1)->set_trouble("its disk is full\x1b[2J");
  watchers.add_all()->set_name("c");
  watchers.mutable_all(2)->set_state(pb::WatcherView::LOST);
  watchers.set_warning("1 of 3 watchers is in order");
  const auto shows_them = testing::HasSubstr(
      "Watchers: a (leader), b (standby), c (lost)\n"
      "The watcher on b: its disk is full\\x1b[2J\n"
      "1 of 3 watchers is in order\n");
  EXPECT_THAT(status_tables(status), shows_them);
  EXPECT_THAT(top_text({.status = status}), shows_them);
}

TEST(StatusTable, UsersTextCannotSteerTheTerminal) {
  pb::Status status;
  status.add_jobs()->set_name("\x1b[2J");
  status.add_jobs()->set_reason("\x1b[2J");
  EXPECT_EQ(status_tables(status).find('\x1b'), std::string::npos);
}

}  // namespace
}  // namespace sc
