// Tests when ports query their subnet manager, and what they conclude.
#include "scored/core/ports/manager_poll.hpp"

#include <gmock/gmock.h>

namespace sc {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

class ManagerPollTest : public testing::Test {
 protected:
  void set_port(const std::string& state, bool infiniband = true) {
    pb::Port port;
    port.set_name("mlx5_0:1");
    port.set_rdma_name("mlx5_0:1");
    port.set_state(state);
    port.set_infiniband(infiniband);
    poll_.on_ports({port}, now_);
  }

  std::optional<LogLine> ask(const Result<std::string>& reply) {
    now_ = poll_.next_deadline();
    EXPECT_THAT(poll_.take_due(now_), ElementsAre("mlx5_0:1"));
    return poll_.on_reply("mlx5_0:1", reply, now_);
  }

  pb::Port report() const { return poll_.reports().at(0); }

  ManagerPoll poll_;
  TimePoint now_{1h};
};

TEST_F(ManagerPollTest, OnlyAnInfiniBandPortWithALinkAsks) {
  set_port("active", false);
  EXPECT_EQ(poll_.next_deadline(), kNever);
  set_port("down");
  EXPECT_EQ(poll_.next_deadline(), kNever);
  set_port("init");
  EXPECT_THAT(poll_.take_due(now_), ElementsAre("mlx5_0:1"));
  EXPECT_THAT(poll_.take_due(now_ + 1h), IsEmpty());
}

TEST_F(ManagerPollTest, ItTakesThreeSilencesInARowToLoseAManager) {
  set_port("active");
  for (const char* reply : {"17 3 n1 HCA-1\n", "none\n", "none\n", "17 3 n1 HCA-1\n", "none\n", "none\n"}) {
    ask(reply);
    EXPECT_TRUE(report().manager().answers());
  }
  EXPECT_EQ(report().manager().guid(), 17);
  EXPECT_EQ(report().manager().lid(), 3);
  EXPECT_EQ(report().manager().host(), "n1 HCA-1");
  ask("none\n");
  EXPECT_TRUE(report().has_manager());
  EXPECT_FALSE(report().manager().answers());
}

TEST_F(ManagerPollTest, AFailureToAskIsNoSilenceAndIsLoggedOnce) {
  set_port("active");
  ask("17 3 n1\n");
  EXPECT_THAT(ask(fail("no ib_umad")).value_or(LogLine{}).message, HasSubstr("no ib_umad"));
  const Duration first_wait = poll_.next_deadline() - now_;
  EXPECT_FALSE(ask("garbled"));
  EXPECT_GT(poll_.next_deadline() - now_, first_wait);
  EXPECT_FALSE(report().has_manager());
}

TEST_F(ManagerPollTest, AReplyFromBeforeThePortWentIsDropped) {
  set_port("active");
  poll_.take_due(now_);
  poll_.on_ports({}, now_);
  set_port("init");
  poll_.on_reply("mlx5_0:1", "17 3 n1\n", now_);
  EXPECT_FALSE(report().has_manager());
  EXPECT_EQ(poll_.next_deadline(), now_);
}

}  // namespace
}  // namespace sc
