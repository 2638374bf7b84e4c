// A Dialer and a Server on real loopback sockets, with a record of what each is told.
#pragma once

#include <netinet/in.h>
#include <sys/socket.h>

#include <array>

#include "libbase/time/clock.hpp"
#include "libcomm/channel/channel.hpp"
#include "libcomm/channel/dialer.hpp"
#include "libcomm/channel/server.hpp"
#include "libcomm/loop/stability_wait.hpp"
#include "libcomm/proto/hello.pb.h"
#include "tests/unit/libbase/checks.hpp"

namespace sc::checks {

// This is longer than any test runs. It turns off the limits that a test is not about.
inline constexpr Duration kForever = 1h;

inline Credentials credentials(std::string_view identity, const std::string& secret = "the key") {
  return must(Credentials::make(ClusterKey(secret), identity));
}

// Wraps a text in a message. Any type with a bytes field would do.
inline pb::Hello note(std::string text) {
  pb::Hello message;
  message.set_identity(std::move(text));
  return message;
}

inline std::string text_of(std::string_view bytes) {
  pb::Hello message;
  return parse_message(bytes, message) ? message.identity() : "damaged";
}

// A caller that does only what the test says. Its small receive buffer fills at once.
class BareSocket {
 public:
  explicit BareSocket(std::uint16_t port) : fd_(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
    const int buffer_bytes = 4096;
    setsockopt(fd_.get(), SOL_SOCKET, SO_RCVBUF, &buffer_bytes, sizeof buffer_bytes);
    const sockaddr_in address{AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}};
    EXPECT_EQ(connect(fd_.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address), 0);
  }

  void write(std::string_view bytes) const {
    EXPECT_EQ(send(fd_.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL), std::ssize(bytes));
  }

  // Returns what has arrived, without waiting.
  std::string read() {
    std::array<char, 4096> buffer{};
    const ssize_t count = recv(fd_.get(), buffer.data(), buffer.size(), MSG_DONTWAIT);
    hung_up_ = hung_up_ || count == 0 || (count < 0 && errno != EAGAIN);
    return {buffer.data(), static_cast<std::size_t>(std::max<ssize_t>(count, 0))};
  }

  bool hung_up() {
    read();
    return hung_up_;
  }

 private:
  Fd fd_;
  bool hung_up_ = false;
};

// What one end has been told.
struct End {
  std::size_t opens = 0;
  Words messages;
  std::vector<Error> closes;
};

class ChannelTest : public testing::Test {
 protected:
  // Runs the loop until `done`. Throws at a deadline that only a broken test reaches.
  void await(const std::function<bool()>& done) {
    const TimePoint deadline = boot_now() + 30s;
    while (!done()) {
      if (boot_now() > deadline) throw std::runtime_error("the awaited event never came");
      loop_.run_one(5ms);
    }
  }

  void serve() {
    server_ = std::make_unique<Server>(
        loop_, watcher_,
        Server::Handlers{
            .on_open =
                [this](PeerId peer, const Channel& /*channel*/) {
                  peer_ = peer;
                  ++callee_.opens;
                },
            .on_message = [this](PeerId, auto bytes) { callee_.messages.push_back(text_of(bytes)); },
            .on_close = [this](PeerId, const Error& error) { callee_.closes.push_back(error); },
            .on_refusal = [this](const std::string& why) { refusals_.push_back(why); }},
        limits_);
    must(server_->listen({{"127.0.0.1", port_}}, Transport::kAuto));
    port_ = server_->port();
  }

  void dial(std::string_view wanted = kWatcherIdentity, std::vector<Address> addresses = {}) {
    addresses.push_back({"127.0.0.1", port_});
    dialer_ = std::make_unique<Dialer>(
        loop_, node_, targets_for(addresses, Transport::kAuto), std::string(wanted), policy_,
        Channel::Handlers{.on_open = [this] { ++caller_.opens; },
                          .on_message = [this](auto bytes) { caller_.messages.push_back(text_of(bytes)); },
                          .on_close = [this](const Error& error) { caller_.closes.push_back(error); }});
  }

  void await_opens(std::size_t count) {
    await([&] { return caller_.opens == count && callee_.opens == count; });
  }

  void open() {
    serve();
    dial();
    await_opens(1);
  }

  Error first_close(const End& end) {
    await([&] { return !end.closes.empty(); });
    return end.closes.front();
  }

  std::string first_refusal() {
    await([&] { return !refusals_.empty(); });
    return refusals_.front();
  }

  // Proves the key by hand and sends `plaintext`. The caller then reads no more, like a stopped process.
  BareSocket prove_key_and_send(std::string_view plaintext) {
    BareSocket socket(port_);
    TlsSession tls(node_, Side::kCaller);
    await([&] {
      std::string ignored;
      std::string output;
      must(tls.receive(socket.read(), ignored, output));
      if (tls.established()) must(tls.send(plaintext, output));
      socket.write(output);
      return tls.established();
    });
    return socket;
  }

  static std::string greeting(std::string identity, std::uint32_t protocol = kProtocol) {
    pb::Hello hello = note(std::move(identity));
    hello.set_protocol(protocol);
    hello.set_oldest_protocol(protocol);
    return encode_frame(hello);
  }

  BareSocket open_to_stopped_peer() {
    serve();
    BareSocket socket = prove_key_and_send(greeting(node_.identity()));
    await([&] { return callee_.opens == 1; });
    return socket;
  }

  bool becomes_send_stable(Duration limit) {
    std::vector<bool> verdicts;
    StabilityWait wait(loop_);
    wait.start(
        limit, [&] { return server_->unstable_peers().empty(); },
        [&](bool stable) { verdicts.push_back(stable); });
    await([&] { return !verdicts.empty(); });
    return verdicts.front();
  }

  EventLoop loop_;
  Credentials watcher_ = credentials(kWatcherIdentity);
  Credentials node_ = credentials("node/n1");
  ServerLimits limits_{.channel = {.handshake = kForever, .write_stall = kForever}};
  DialPolicy policy_{.connect_limit = kForever, .channel = limits_.channel};
  std::uint16_t port_ = 0;
  PeerId peer_{};
  End caller_;
  End callee_;
  Words refusals_;
  std::unique_ptr<Server> server_;
  std::unique_ptr<Dialer> dialer_;
};

}  // namespace sc::checks
