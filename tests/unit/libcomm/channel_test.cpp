// Tests what an open channel carries, and its limits.
#include "tests/unit/libcomm/channel_fixture.hpp"

namespace sc::checks {
namespace {

TEST_F(ChannelTest, CarriesMessagesBothWaysInOrder) {
  open();
  EXPECT_EQ(server_->find(peer_)->peer_identity(), "node/n1");
  EXPECT_EQ(server_->find(peer_)->stream().peer_address(), "127.0.0.1");
  Words sent;
  for (std::size_t i = 0; i < 500; ++i) {
    sent.push_back(std::to_string(i) + std::string(i * 7, '\xff'));
    dialer_->send(note(sent.back()));
    server_->send(peer_, note(sent.back()));
    server_->find(peer_)->send_probe();
  }
  await([&] { return caller_.messages.size() >= sent.size() && callee_.messages.size() >= sent.size(); });
  EXPECT_TRUE(caller_.messages == sent);
  EXPECT_TRUE(callee_.messages == sent);
}

TEST_F(ChannelTest, CarriesTheLargestMessageBothWaysAtOnceAndReportsALargerOne) {
  open();
  std::string large;
  while (large.size() < kMaxFrameBytes) large += std::to_string(large.size()) + std::string(1000, 'x');
  large.resize(kMaxFrameBytes - 5);  // The field's tag and length take 5 bytes.
  dialer_->send(note(large));
  server_->send(peer_, note(large));
  await([&] { return !caller_.messages.empty() && !callee_.messages.empty(); });
  EXPECT_TRUE(caller_.messages.front() == large && callee_.messages.front() == large);
  dialer_->send(note(large + "x"));
  EXPECT_EQ(first_close(caller_).code, ENOBUFS);
}

TEST_F(ChannelTest, DeliversWhatWasSentBeforeAHangUp) {
  open();
  dialer_->send(note("goodbye"));
  dialer_.reset();
  EXPECT_EQ(first_close(callee_).code, ECONNRESET);
  EXPECT_EQ(callee_.messages, Words{"goodbye"});
  EXPECT_EQ(server_->find(peer_), nullptr);
}

TEST_F(ChannelTest, AFrameOverTheLimitClosesTheChannel) {
  serve();
  const BareSocket socket = prove_key_and_send(greeting("node/n1") + "\xff\xff\xff\xff");
  EXPECT_TRUE(says(first_close(callee_).message, "over the limit"));
}

TEST_F(ChannelTest, AFullQueueClosesTheChannelWithAReport) {
  limits_.channel.queue_bytes = 256 * kKiB;
  const BareSocket stopped = open_to_stopped_peer();
  const pb::Hello message = note(std::string(64 * kKiB, 'x'));
  for (int i = 0; i < 1000; ++i) server_->send(peer_, message);
  EXPECT_TRUE(callee_.closes.empty()) << "a handler ran inside send()";
  EXPECT_EQ(first_close(callee_).code, ENOBUFS);
  EXPECT_TRUE(says(first_close(callee_).message, "no room for a message of 64.0 KiB"));
}

TEST_F(ChannelTest, ASendThatNeverCompletesEndsAtItsDeadline) {
  limits_.channel.write_stall = 50ms;
  const BareSocket stopped = open_to_stopped_peer();
  server_->send(peer_, note(std::string(15 * kMiB, 'x')));
  // Later sends are no progress, and must not move the deadline.
  await([&] {
    server_->send(peer_, note("x"));
    return !callee_.closes.empty();
  });
  EXPECT_EQ(first_close(callee_).code, ETIMEDOUT);
  EXPECT_TRUE(says(first_close(callee_).message, "took nothing for 50 ms"));
}

TEST_F(ChannelTest, SendStableComesOnceThePeerHasEverything) {
  open();
  server_->send(peer_, note(std::string(8 * kMiB, 'x')));
  EXPECT_FALSE(server_->unstable_peers().empty());
  EXPECT_TRUE(becomes_send_stable(kForever));
  server_.reset();
  first_close(caller_);
  EXPECT_EQ(caller_.messages.size(), 1U);
}

TEST_F(ChannelTest, SendStableTimesOutAndNamesThePeer) {
  const BareSocket stopped = open_to_stopped_peer();
  // Our kernel accepts all of this, so only the missing acknowledgement shows that the peer is stopped.
  server_->send(peer_, note(std::string(32 * kKiB, 'x')));
  const TimePoint start = boot_now();
  EXPECT_FALSE(becomes_send_stable(100ms));
  EXPECT_GE(boot_now() - start, 100ms);
  EXPECT_EQ(server_->unstable_peers(), Words{"node/n1 at 127.0.0.1"});
}

}  // namespace
}  // namespace sc::checks
