// Tests how a Dialer reaches a peer, and reaches it again after a failure.
#include <linux/filter.h>

#include "libcomm/stream/socket_address.hpp"
#include "tests/unit/libcomm/channel_fixture.hpp"

namespace sc::checks {
namespace {

// Makes this process's sockets at `host` drop all that arrives, as if their cable were pulled.
void pull_cable(std::string_view host) {
  sock_filter drop{BPF_RET | BPF_K, 0, 0, 0};
  const sock_fprog program{1, &drop};
  for (const auto& name : list_folder("/proc/self/fd")) {
    const int fd = parse_number<int>(name).value();
    sockaddr_in6 storage{};
    auto& address = reinterpret_cast<sockaddr&>(storage);
    socklen_t size = sizeof storage;
    if (getsockname(fd, &address, &size) != 0 || address.sa_family != AF_INET) continue;
    if (SocketAddress(address).host() != host) continue;
    ASSERT_EQ(setsockopt(fd, SOL_SOCKET, SO_ATTACH_FILTER, &program, sizeof program), 0);
  }
}

TEST_F(ChannelTest, AHandlerMayDestroyItsDialer) {
  serve();
  int calls = 0;
  const auto destroy = [&](auto&&...) {
    ++calls;
    dialer_.reset();
  };
  dialer_ = std::make_unique<Dialer>(loop_, node_, std::vector<Target>{{{"127.0.0.1", port_}}}, "watcher",
                                     policy_, Channel::Handlers{[] {}, destroy, destroy});
  await([&] { return callee_.opens == 1; });
  server_->send(peer_, note("one"));
  server_->send(peer_, note("two"));
  first_close(callee_);
  EXPECT_EQ(calls, 1);
}

TEST_F(ChannelTest, ADialerReconnectsWhenTheServerReturns) {
  open();
  server_.reset();
  await([&] { return caller_.closes.size() >= 3; });
  EXPECT_EQ(caller_.closes[0].code, ECONNRESET);
  EXPECT_EQ(caller_.closes[1].code, ECONNREFUSED);
  dialer_->send(note("dropped"));
  serve();
  await_opens(2);
  dialer_->send(note("kept"));
  await([&] { return !callee_.messages.empty(); });
  EXPECT_EQ(callee_.messages, Words{"kept"});
}

TEST_F(ChannelTest, ARedialMakesANewChannel) {
  open();
  const PeerId first = peer_;
  dialer_->redial({"it went quiet"});
  await_opens(2);
  EXPECT_TRUE(says(first_close(caller_).message, "it went quiet"));
  EXPECT_NE(peer_, first);
}

TEST_F(ChannelTest, ADialerTriesTheNextAddress) {
  serve();
  dial(kWatcherIdentity, {{"127.0.0.2", port_}});
  await_opens(1);
  EXPECT_TRUE(says(first_close(caller_).message, fmt::format("127.0.0.2:{}: Connection refused", port_)));
}

TEST_F(ChannelTest, ADialerDoesNotWaitForAnAddressThatNeverAnswers) {
  serve();
  must(server_->listen({{"127.0.0.2", port_}}, Transport::kTcp));
  pull_cable("127.0.0.2");
  dial(kWatcherIdentity, {{"127.0.0.2", port_}});
  await_opens(1);
  EXPECT_TRUE(caller_.closes.empty());
}

TEST_F(ChannelTest, ADialerMovesOffASilentPathAndThenPrefersTheNewOne) {
  policy_.path_silence = 200ms;
  policy_.head_start = 1s;
  serve();
  must(server_->listen({{"127.0.0.2", port_}}, Transport::kTcp));
  dial(kWatcherIdentity, {{"127.0.0.2", port_}});
  await_opens(1);
  pull_cable("127.0.0.2");
  await_opens(2);
  EXPECT_TRUE(
      says(first_close(caller_).message, fmt::format("127.0.0.2:{}: its host stopped answering", port_)));
  EXPECT_TRUE(callee_.closes.empty());

  policy_.head_start = kForever;
  dialer_->set_policy(policy_);
  dialer_->redial({"once more"});
  await_opens(3);
}

TEST_F(ChannelTest, ADialerStaysWithAPeerThatOnlyStopsReading) {
  policy_.path_silence = 1s;
  policy_.head_start = kForever;
  // A loop that does not run behaves like a stopped process.
  EventLoop stopped;
  Server peer(stopped, watcher_, {[](auto&&...) {}, [](auto&&...) {}, [](auto&&...) {}, [](auto&&...) {}});
  must(peer.listen({{"127.0.0.2", 0}}, Transport::kTcp));
  serve();
  dial(kWatcherIdentity, {{"127.0.0.2", peer.port()}});
  await([&] {
    stopped.run_one(1ms);
    return caller_.opens == 1;
  });
  dialer_->send(note(std::string(15 * kMiB, 'x')));
  const TimePoint until = boot_now() + 3 * policy_.path_silence;
  await([&] { return boot_now() > until; });
  EXPECT_EQ(callee_.opens, 0U);
  EXPECT_TRUE(caller_.closes.empty());
}

TEST_F(ChannelTest, ADialerLooksUpAName) {
  serve();
  dial(kWatcherIdentity, {{"localhost", port_}});
  await_opens(1);
  EXPECT_TRUE(caller_.closes.empty());
}

}  // namespace
}  // namespace sc::checks
