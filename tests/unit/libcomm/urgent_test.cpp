// Tests urgent and large messages on a real channel, and what a peer sees of a redial.
#include "tests/unit/libcomm/channel_fixture.hpp"

namespace sc::checks {
namespace {

TEST_F(ChannelTest, AnUrgentMessageArrivesBeforeALargeOneThatWasSentFirst) {
  open();
  const std::string large(2 * kMiB, 'x');
  dialer_->send(note(large));
  dialer_->send(note("behind"));
  dialer_->send_urgent(note("ahead"));
  await([&] { return callee_.messages.size() == 3; });
  EXPECT_TRUE(callee_.messages == (Words{"ahead", large, "behind"}));
}

TEST_F(ChannelTest, AStoppedPeersHostAcknowledgesAProbeThoughAMessageWaits) {
  open();
  // The loop does not run from here on, so only the kernel can answer.
  server_->send(peer_, note(std::string(kMiB, 'x')));
  Channel& channel = *server_->find(peer_);
  channel.send_probe();
  for (const TimePoint end = boot_now() + 30s; !channel.is_acknowledged() && boot_now() < end;) usleep(1000);
  EXPECT_TRUE(channel.is_acknowledged());
  EXPECT_FALSE(channel.send_stable());
}

TEST_F(ChannelTest, ThePeerSeesNoCloseUntilARedialHasGotThrough) {
  policy_.backoff = {kForever, kForever};
  open();
  dialer_->redial({"no answer"});
  first_close(caller_);
  // If the connection had been closed, this probe would get a reset.
  Channel& channel = *server_->find(peer_);
  channel.send_probe();
  await([&] { return !callee_.closes.empty() || channel.is_acknowledged(); });
  EXPECT_TRUE(callee_.closes.empty());
  dialer_->hurry();
  await_opens(2);
  EXPECT_EQ(first_close(callee_).code, ECONNRESET);
}

}  // namespace
}  // namespace sc::checks
