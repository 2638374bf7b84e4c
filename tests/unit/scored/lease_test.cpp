// The node's side of a lease, step by step. tests/unit/scwatch/lease_traps_test.cpp joins it to the watcher's.
#include "scored/core/lease.hpp"

#include <gtest/gtest.h>

namespace sc {
namespace {

using Change = DaemonLease::Change;
using Verdict = KeeperLease::Verdict;

constexpr TimePoint kStamp{1h};
constexpr TimePoint kGrantEnd = kStamp + 750ms;

pb::Control control_from(const DaemonLease& lease) {
  pb::Control control;
  lease.write_to(control);
  return control;
}

pb::Control control_until(TimePoint end) {
  DaemonLease lease(true);
  lease.extend(end);
  return control_from(lease);
}

TEST(NodeLease, ALaunchThatDoesNotSayIsLeased) {
  pb::Launch launch;
  EXPECT_TRUE(is_leased(launch));
  EXPECT_EQ(KeeperLease(launch).judge(false, false, kStamp), Verdict::kFreeze);
  launch.set_leased(false);
  EXPECT_EQ(KeeperLease(launch).judge(false, false, kStamp), Verdict::kRun);
}

TEST(NodeLease, StampsGrowEvenIfTheClockDoesNot) {
  HeartbeatStamps stamps;
  EXPECT_EQ(stamps.next(kStamp), kStamp);
  EXPECT_GT(stamps.next(kStamp), kStamp);
}

TEST(NodeLease, AGrantCountsFromTheEchoedStamp) {
  pb::Answer answer;
  answer.set_echo(to_stamp(kStamp));
  answer.set_lease(Duration(750ms).count());
  pb::Assignment assignment;
  EXPECT_LT(end_of_grant(answer, assignment), kStamp);
  assignment.set_granted(true);
  EXPECT_EQ(end_of_grant(answer, assignment), kGrantEnd);
}

TEST(NodeLease, WhatWasMeantForAnotherDaemonOrBootDoesNotCount) {
  pb::Heartbeat identity;
  identity.set_daemon_id(7);
  identity.set_boot_id("second");
  pb::Answer answer;
  answer.set_daemon_id(6);
  pb::Assignment assignment;
  assignment.set_boot_id("first");
  EXPECT_FALSE(answers_this_daemon(answer, identity));
  EXPECT_FALSE(is_for_this_boot(assignment, identity));
}

TEST(NodeLease, TheKeeperRunsRanksOnlyUntilTheLatestGrantEndsButMayAlwaysKill) {
  KeeperLease lease{pb::Launch()};
  lease.extend(control_until(kGrantEnd));
  lease.extend(control_until(kStamp));
  EXPECT_EQ(lease.judge(false, false, kGrantEnd - 1ns), Verdict::kRun);
  EXPECT_EQ(lease.judge(false, true, kGrantEnd - 1ns), Verdict::kFreeze);
  EXPECT_EQ(lease.judge(false, false, kGrantEnd), Verdict::kFreeze);
  EXPECT_EQ(lease.judge(true, true, kGrantEnd), Verdict::kKill);
}

TEST(NodeLease, ScoredNoticesEachLapseAndRenewalOnce) {
  DaemonLease lease(true);
  lease.extend(kGrantEnd);
  EXPECT_EQ(lease.check(kStamp), Change::kNone);
  EXPECT_EQ(lease.next_deadline(), kGrantEnd);
  EXPECT_EQ(lease.check(kGrantEnd), Change::kLapsed);
  EXPECT_EQ(lease.check(kGrantEnd), Change::kNone);
  EXPECT_EQ(lease.next_deadline(), kNever);
  lease.extend(kGrantEnd + 1s);
  EXPECT_EQ(lease.check(kGrantEnd), Change::kRenewed);
}

TEST(NodeLease, TheKeeperHearsOfAFreezeByScoredAndOfOneThatAnEarlierScoredMayHaveHidden) {
  KeeperLease keeper{pb::Launch()};
  DaemonLease daemon(true);
  daemon.extend(kGrantEnd);
  EXPECT_FALSE(keeper.notice_outside_freeze(control_from(daemon)));
  daemon.on_frozen();
  EXPECT_TRUE(keeper.notice_outside_freeze(control_from(daemon)));
  EXPECT_FALSE(keeper.notice_outside_freeze(control_from(daemon)));

  pb::KeeperStatus status;
  status.set_leased(true);
  *status.mutable_control() = control_from(daemon);
  const DaemonLease successor(status);
  EXPECT_EQ(successor.end(), kGrantEnd);
  EXPECT_TRUE(keeper.notice_outside_freeze(control_from(successor)));
}

}  // namespace
}  // namespace sc
