// Tests whom a Server lets in, and what it tells the others.
#include "libcomm/auth/user_identity.hpp"
#include "tests/unit/libcomm/channel_fixture.hpp"

namespace sc::checks {
namespace {

TEST_F(ChannelTest, AWrongKeyIsNamedOnBothEnds) {
  node_ = credentials("node/n1", "another key");
  serve();
  dial();
  const Error error = first_close(caller_);
  EXPECT_TRUE(
      says(error.message, fmt::format("127.0.0.1:{}: the two ends have different cluster keys", port_)));
  EXPECT_TRUE(is_mismatch(error));
  EXPECT_TRUE(says(first_refusal(), "refused 127.0.0.1: the two ends have different cluster keys"));
  EXPECT_EQ(caller_.opens + callee_.opens, 0U);
}

TEST_F(ChannelTest, ACallerNoticesThatItReachedSomeoneElse) {
  serve();
  dial("node/n2");
  EXPECT_TRUE(says(first_close(caller_).message, "expected node/n2 there but found watcher"));
  EXPECT_TRUE(is_mismatch(first_close(caller_)));
  EXPECT_EQ(caller_.opens, 0U);
}

TEST_F(ChannelTest, ACallerIsOnlyWhoItsKeyProves) {
  serve();
  const BareSocket socket = prove_key_and_send(greeting("admin") + encode_frame(note("shut down")));
  EXPECT_TRUE(says(first_refusal(), "expected node/n1 there but found admin"));
  EXPECT_EQ(callee_.opens + callee_.messages.size(), 0U);
}

TEST_F(ChannelTest, ATicketIsGoodOnlyUnchangedAndUntilItsExpiry) {
  Ticket ticket = watcher_.issue(UserIdentity{"bob", wall_now() - 1s}.text());
  node_ = must(Credentials::from_ticket(ticket));
  serve();
  dial();
  EXPECT_TRUE(says(first_close(caller_).message, "check the hosts' clocks"));

  ticket.identity = UserIdentity{"bob", wall_now() + 1h}.text();
  node_ = must(Credentials::from_ticket(ticket));
  await([&] { return caller_.closes.back().message.find("different cluster keys") != std::string::npos; });
  EXPECT_EQ(callee_.opens, 0U);

  node_ = must(Credentials::from_ticket(watcher_.issue(ticket.identity)));
  await_opens(1);
}

TEST_F(ChannelTest, OneUserCannotTakeEveryConnection) {
  limits_.channels_per_user = 1;
  node_ = must(Credentials::from_ticket(watcher_.issue(UserIdentity{"bob", wall_now() + 1h}.text())));
  open();
  const BareSocket second = prove_key_and_send(greeting(node_.identity()));
  EXPECT_TRUE(says(first_refusal(), "bob already has 1 connections"));
  EXPECT_EQ(callee_.opens, 1U);
}

TEST_F(ChannelTest, ANewerProtocolIsNamed) {
  serve();
  const BareSocket socket = prove_key_and_send(greeting("node/n1", kProtocol + 1));
  EXPECT_TRUE(
      says(first_refusal(), fmt::format("speaks protocol {} and this one {}", kProtocol + 1, kProtocol)));
  EXPECT_EQ(callee_.opens, 0U);
}

TEST_F(ChannelTest, AnOlderProtocolIsNamed) {
  serve();
  const BareSocket socket = prove_key_and_send(greeting("node/n1", kOldestProtocol - 1));
  EXPECT_TRUE(says(first_refusal(), fmt::format("speaks protocol {} and", kOldestProtocol - 1)));
}

TEST_F(ChannelTest, GarbageIsRefusedAndDoesNotFloodTheLog) {
  serve();
  const TimePoint start = boot_now();
  for (int i = 0; i < 20; ++i) {
    BareSocket stranger(port_);
    stranger.write("GET / HTTP/1.1\r\n\r\n");
    await([&] { return stranger.hung_up(); });
  }
  EXPECT_TRUE(says(first_refusal(), "not a Scorewatch program"));
  EXPECT_LE(std::ssize(refusals_), 1 + (boot_now() - start) / 10s);
  dial();
  await_opens(1);
}

TEST_F(ChannelTest, AnOverlongHandshakeIsCutOff) {
  serve();
  const BareSocket stranger(port_);
  // Send the header of a 16 KiB TLS record, and most of its body.
  stranger.write(std::string("\x16\x03\x01\x40\x00", 5) + std::string(12 * kKiB, '\1'));
  EXPECT_TRUE(says(first_refusal(), "without proving the key"));
}

TEST_F(ChannelTest, ASilentCallerIsDroppedAtTheDeadline) {
  limits_.channel.handshake = 20ms;
  serve();
  BareSocket stranger(port_);
  await([&] { return stranger.hung_up(); });
  EXPECT_TRUE(says(first_refusal(), "no handshake within 20 ms"));
}

TEST_F(ChannelTest, SilentCallersCannotLockOthersOut) {
  limits_.handshakes = 4;
  limits_.channels = 6;
  serve();
  std::vector<BareSocket> strangers;
  while (strangers.size() < 20) strangers.emplace_back(port_);
  dial();
  await_opens(1);
  await([&] { return std::ranges::count_if(strangers, &BareSocket::hung_up) == 17; });
  EXPECT_FALSE(strangers.back().hung_up());
  EXPECT_TRUE(says(first_refusal(), "4 newer handshakes are waiting"));
}

TEST_F(ChannelTest, AFullServerRefusesTheNewcomer) {
  limits_.channels = 1;
  open();
  BareSocket newcomer(port_);
  await([&] { return newcomer.hung_up(); });
  EXPECT_TRUE(says(first_refusal(), "connections are open"));
  EXPECT_TRUE(callee_.closes.empty());
}

TEST_F(ChannelTest, ATakenPortIsNamed) {
  serve();
  Server second(loop_, watcher_, {});
  EXPECT_TRUE(fails_with(second.listen({{"localhost", port_}}, Transport::kAuto),
                         fmt::format("port {} is already in use", port_)));
}

}  // namespace
}  // namespace sc::checks
