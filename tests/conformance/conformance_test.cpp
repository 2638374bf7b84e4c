// Tests what byte_stream.hpp promises, on whichever transport the command line names.
#include "libbase/time/clock.hpp"
#include "libcomm/channel/channel.hpp"
#include "libcomm/proto/hello.pb.h"
#include "tests/conformance/census.hpp"
#include "tests/conformance/serving_side.hpp"
#include "tests/conformance/testing_side.hpp"
#include "tests/unit/libbase/checks.hpp"

namespace sc::conformance {
namespace {

using checks::fails_with;
using checks::says;

TEST_F(Conformance, AStreamNamesItsPeerAndDevice) {
  const Stream stream = open("echo");
  EXPECT_NE(stream->peer_address(), "");
  EXPECT_NE(stream->local_device(), "");
}

TEST_F(Conformance, ALargeTransferArrivesInOrderBothWays) {
  const Stream stream = open("echo");
  EXPECT_TRUE(echoes(*stream, pattern(4 * kMiB + 1)));
  await("every byte to be acknowledged", [&] { return stream->unacknowledged_bytes() == 0; });
}

TEST_F(Conformance, TinyWritesArriveInOrderBothWays) {
  const Stream stream = open("echo");
  // Send bursts of every length up to a window, so that credits come back at every point in one.
  for (std::size_t length = 1; length <= 8; ++length) {
    for (int round = 0; round < 5; ++round) {
      const std::string burst = std::string("abcdefgh").substr(0, length);
      for (const char& letter : burst) exchange(*stream, {&letter, 1}, 0);
      ASSERT_EQ(exchange(*stream, {}, length), burst);
    }
  }
}

TEST_F(Conformance, AChannelCarriesMessages) {
  const Credentials credentials = credentials_of(kAdminIdentity);
  Words echoed;
  const auto on_message = [&](std::string_view bytes) {
    pb::Hello message;
    echoed.push_back(parse_message(bytes, message) ? message.identity() : "damaged");
  };
  Channel channel(loop_, open("tls"), credentials, std::string(kWatcherIdentity), {},
                  {[] {}, on_message, [](const Error& why) { FAIL() << why.message; }});
  await("the handshake", [&] { return channel.is_open(); });
  const Words sent{"x", pattern(kMiB), "y", pattern(5000)};
  for (const auto& text : sent) {
    pb::Hello message;
    message.set_identity(text);
    channel.send(message);
    channel.ping_host();
  }
  await("the echoes", [&] { return echoed.size() == sent.size() && channel.send_stable(); });
  EXPECT_TRUE(echoed == sent);
}

TEST_F(Conformance, WhatWasWrittenBeforeACloseIsDelivered) {
  for (const std::size_t size : {std::size_t{0}, std::size_t{1}, 20 * kKiB, 300 * kKiB}) {
    const auto [received, error] = read_to_failure(*open(fmt::format("send {}", size)));
    EXPECT_TRUE(received == pattern(size)) << received.size() << " of " << size;
    EXPECT_EQ(error.code, ECONNRESET) << error.message;
  }
}

TEST_F(Conformance, BytesThatAreUnreadAtThePeersDeathComeBeforeTheReset) {
  const Stream control = open("control");
  const Stream stream = open("echo", start_child(*control));
  // The text is written at once, so the rest has arrived when its first byte has.
  EXPECT_EQ(exchange(*stream, "last words", 1), "l");
  command(*control, "kill");
  await("a write to fail", [&] { return !stream->write_some("x"); });
  const auto [received, error] = read_to_failure(*stream);
  EXPECT_EQ(received, "ast words");
  EXPECT_EQ(error.code, ECONNRESET) << error.message;
}

TEST_F(Conformance, APortWithNoListenerRefuses) {
  const Stream control = open("control");
  const std::uint16_t port = start_child(*control);
  command(*control, "kill");
  const auto refused = connect(port);
  ASSERT_FALSE(refused);
  EXPECT_EQ(refused.error().code, ECONNREFUSED) << refused.error().message;
}

TEST_F(Conformance, AReceiverThatStopsReadingStallsNothingElse) {
  // We do not read the echo, so the serving side's writes stall, and then ours.
  const Stream stalled = open("echo");
  const std::string taken = fill(*stalled);
  EXPECT_TRUE(echoes(*open("echo"), pattern(100 * kKiB)));
  EXPECT_TRUE(exchange(*stalled, {}, taken.size()) == taken);
}

TEST_F(Conformance, AStoppedPeerIsNoFailure) {
  const Stream control = open("control");
  const Stream stream = open("echo", start_child(*control));
  ASSERT_TRUE(echoes(*stream, "awake"));
  command(*control, "stop");
  const std::string taken = fill(*stream);
  // Wait for longer than RDMA's retries take, and than its keepalive's interval.
  const TimePoint until = boot_now() + (on_rdma() ? 12s : 1s);
  await("the peer's host to answer still", [&] { return boot_now() > until && stream->host_silence() == 0s; });
  command(*control, "cont");
  EXPECT_TRUE(exchange(*stream, {}, taken.size()) == taken);
}

TEST_F(Conformance, AHundredReconnectsLeakNothing) {
  // Use a new child server, which holds nothing from other tests.
  const Stream parent = open("control");
  const std::uint16_t port = start_child(*parent);
  const Stream control = open("control", port);
  const std::string theirs = command(*control, "census");
  await("earlier tests' connections to go",
        [&] { return !on_rdma() || says(take_census(transport), "qp=2 mr=4 cm_id=2"); });
  const std::string ours = take_census(transport);
  for (int round = 0; round < 100; ++round) {
    const Stream stream = open(round % 4 == 0 ? "send 10" : "echo", port);
    if (round % 4 == 0) read_to_failure(*stream);
    ASSERT_TRUE(round % 4 != 1 || echoes(*stream, "hello"));
    if (round % 4 == 2) stream->discard_unsent();
  }
  await("the serving side to return to " + theirs, [&] { return command(*control, "census") == theirs; });
  await("this side to return to " + ours, [&] { return take_census(transport) == ours; });
}

TEST_F(Conformance, SixtyFourPeersFitInEightMebibytes) {
  const Stream parent = open("control");
  const std::uint16_t port = start_child(*parent);
  const Stream control = open("control", port);
  command(*control, fmt::format("limit {}", 8 * kMiB));
  const LockedMemoryLimit limit(8 * kMiB);
  std::vector<Stream> streams;
  while (streams.size() < 64) streams.push_back(open("echo", port));
  for (const Stream& stream : streams) EXPECT_TRUE(echoes(*stream, pattern(5000)));
}

TEST_F(Conformance, ALowLimitHereIsNamed) {
  const LockedMemoryLimit limit(64 * kKiB);
  const auto stream = connect();
  if (!on_rdma()) return checks::must(stream.map([](const Stream& /*made*/) {}));
  EXPECT_TRUE(fails_with(stream, "RLIMIT_MEMLOCK is 64.0 KiB"));
  EXPECT_TRUE(fails_with(stream, "LimitMEMLOCK=infinity"));
}

TEST_F(Conformance, ALowLimitThereIsNamedOnBothEndsAndIsSurvived) {
  const Stream parent = open("control");
  const std::uint16_t port = start_child(*parent);
  const Stream control = open("control", port);
  command(*control, fmt::format("limit {}", 64 * kKiB));
  if (on_rdma()) {
    EXPECT_TRUE(fails_with(connect(port), "raise its RLIMIT_MEMLOCK"));
    // The server's setup thread sends the refusal before its loop hears of it.
    std::string trouble;
    await("the server to note its refusal", [&] {
      trouble = command(*control, "trouble");
      return !trouble.empty();
    });
    EXPECT_TRUE(says(trouble, "RLIMIT_MEMLOCK is 64.0 KiB"));
    command(*control, fmt::format("limit {}", 8 * kMiB));
  }
  EXPECT_TRUE(echoes(*open("echo", port), "room again"));
}

TEST_F(Conformance, ThePulseIsReadEvenFromAStoppedPeerThatGivesNoCredit) {
  const Stream parent = open("control");
  const std::uint16_t port = start_child(*parent);
  const Stream stream = open("echo", port);
  if (!on_rdma()) {
    EXPECT_FALSE(stream->read_pulse(nullptr));
    return;
  }
  const Stream control = open("control", port);
  EXPECT_EQ(pulse_of(*stream), 0U);
  command(*control, "pulse");
  command(*control, "pulse");
  EXPECT_EQ(pulse_of(*stream), 2U);
  command(*parent, "stop");
  fill(*stream);
  EXPECT_EQ(pulse_of(*stream), 2U);
  command(*parent, "cont");
  command(*control, "pulse");
  EXPECT_EQ(pulse_of(*stream), 3U);
}

}  // namespace
}  // namespace sc::conformance
