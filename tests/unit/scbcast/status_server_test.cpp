// Tests the server's limits on real sockets. The test plays the watcher, and runs libevent's loop while it
// waits.
#include "scbcast/server/status_server.hpp"

#include <netinet/in.h>
#include <sys/socket.h>

#include <gmock/gmock.h>

#include "libbase/text/text.hpp"
#include "libbase/time/clock.hpp"
#include "tests/unit/scbcast/updates.hpp"

namespace sc {
namespace {

using testing::EndsWith;
using testing::HasSubstr;
using testing::StartsWith;

struct Client {
  void say(std::string_view bytes) const { (void)send(socket.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL); }
  void read_some() {
    std::array<char, 64 * kKiB> buffer{};
    const ssize_t count = recv(socket.get(), buffer.data(), buffer.size(), MSG_DONTWAIT);
    if (count > 0) heard.append(buffer.data(), static_cast<std::size_t>(count));
    ended = count == 0 || (count < 0 && errno != EAGAIN);
  }

  Fd socket;
  std::string heard;
  bool ended = false;
};

class StatusServerTest : public testing::Test {
 protected:
  void start(const ClientLimits& limits) {
    const auto on_request = [this](SnapshotTicket ticket) { asked_ = ticket; };
    server_.emplace(*base_, StatusServer::Settings{{"127.0.0.1", 0}, limits, on_request}, alerts_);
    ASSERT_TRUE(server_->start(listen(stream_), listen(http_)));
    publish();
  }

  void publish() {
    answered_ = asked_;
    Snapshot snapshot = snapshot_at(last_event_, answered_);
    snapshot.status.set_store_trouble(std::string(snapshot_bytes_, 'x'));
    server_->on_updates({snapshot});
  }
  void raise_event() { server_->on_updates({event_at(++last_event_)}); }

  void await(const std::function<bool()>& happened) {
    for (const TimePoint deadline = boot_now() + 30s; !happened();) {
      if (boot_now() > deadline) throw std::runtime_error("it did not happen");
      event_base_loop(base_.get(), EVLOOP_NONBLOCK);
      if (asked_ > answered_) publish();
    }
  }
  void await_text(Client& client, std::string_view text) {
    await([&] {
      client.read_some();
      return client.heard.find(text) != std::string::npos;
    });
  }
  std::string read_to_end(Client& client) {
    await([&] {
      client.read_some();
      return client.ended;
    });
    return client.heard;
  }

  static Client connect_to(const sockaddr_in& address) {
    Client client{Fd(socket(AF_INET, SOCK_STREAM, 0))};
    EXPECT_EQ(connect(client.socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address), 0);
    return client;
  }
  Client request(std::string_view bytes) const {
    Client client = connect_to(http_);
    client.say(bytes);
    return client;
  }
  Client ask_for(std::string_view path) const { return request(fmt::format("GET {} HTTP/1.1\r\n\r\n", path)); }
  std::string response_to(Client client) { return read_to_end(client); }
  void await_metric(std::string_view sample) {
    const std::string line = fmt::format("\nscorewatch_bcast_{}\n", sample);
    await([&] { return response_to(ask_for("/metrics")).find(line) != std::string::npos; });
  }

  sockaddr_in stream_{};
  sockaddr_in http_{};
  std::size_t snapshot_bytes_ = 0;

 private:
  static Fd listen(sockaddr_in& address) {
    Fd socket = listen_exactly({"127.0.0.1", 0}, "").value();
    socklen_t size = sizeof address;
    getsockname(socket.get(), reinterpret_cast<sockaddr*>(&address), &size);
    return socket;
  }

  Owned<event_base> base_{event_base_new()};
  AlertCounters alerts_;
  std::optional<StatusServer> server_;
  SnapshotTicket asked_ = 0;
  SnapshotTicket answered_ = 0;
  std::uint64_t last_event_ = 0;
};

TEST_F(StatusServerTest, StatusReflectsEveryEventThatWasSent) {
  start({});
  raise_event();
  EXPECT_THAT(response_to(ask_for("/api/status")), HasSubstr(R"("seq":1)"));
}

TEST_F(StatusServerTest, AnswersHeadARequestInPiecesAndAClientThatHasClosedItsSide) {
  start({});
  EXPECT_THAT(response_to(request("HEAD /api/events HTTP/1.1\r\n\r\n")), EndsWith("\r\n\r\n"));
  Client client = request("GET /healthz HTTP/1.1\r\n\r");
  await_metric("connections 2");
  raise_event();
  client.say("\n");
  shutdown(client.socket.get(), SHUT_WR);
  EXPECT_THAT(read_to_end(client), EndsWith("\r\n\r\nok\n"));
}

TEST_F(StatusServerTest, RefusesLongHeadersBodiesAndNoise) {
  start({});
  const std::string filler(ClientLimits().request_bytes, 'x');
  EXPECT_THAT(response_to(request("GET / HTTP/1.1\r\nCookie: " + filler)), StartsWith("HTTP/1.1 431"));
  EXPECT_THAT(response_to(request("GET / HTTP/1.1\r\nContent-Length: 99999\r\n\r\n" + filler)),
              StartsWith("HTTP/1.1 413"));
  EXPECT_THAT(response_to(request("\x16\x03\x01\n\n")), StartsWith("HTTP/1.1 400"));
}

TEST_F(StatusServerTest, ARequestThatDripsInIsCutOffAndThenClosed) {
  start({.request_bytes = 64 * kMiB, .request_time = 300ms});
  Client client = request("GET /");
  await([&] {
    client.say("x");
    client.read_some();
    return client.ended;
  });
  EXPECT_THAT(client.heard, StartsWith("HTTP/1.1 408"));
  await_metric("connections 1");
}

TEST_F(StatusServerTest, UnfinishedRequestsShareABudget) {
  start({.partial_request_bytes = 10});
  Client first = request("GET /heal");
  await_metric("connections 2");
  EXPECT_THAT(response_to(request("GET /heal")), StartsWith("HTTP/1.1 503"));
  first.say("thz HTTP/1.1\r\n\r\n");
  EXPECT_THAT(read_to_end(first), StartsWith("HTTP/1.1 200"));
}

TEST_F(StatusServerTest, AQuietStreamGetsKeepAlivesAndOutlivesTheRequestTime) {
  start({.request_time = 200ms, .keep_alive = 200ms});
  Client client = ask_for("/api/events");
  await_text(client, "\n\n: keep-alive\n\n: keep-alive\n\n");
  raise_event();
  await_text(client, "\n\nid: 1\ndata: {");
}

TEST_F(StatusServerTest, SubscribersLeaveRoomForRequestsAndIdleConnectionsGiveWay) {
  start({.connections = 3, .subscribers = 1});
  Client subscriber = connect_to(stream_);
  await_text(subscriber, "snapshot");
  EXPECT_THAT(response_to(ask_for("/api/events")), StartsWith("HTTP/1.1 503"));
  EXPECT_EQ(response_to(connect_to(stream_)), "");

  Client idle = request("");
  const Client also_idle = request("");
  EXPECT_THAT(response_to(ask_for("/healthz")), StartsWith("HTTP/1.1 200"));
  EXPECT_EQ(read_to_end(idle), "");
  raise_event();
  await_text(subscriber, "node.lost");
}

TEST_F(StatusServerTest, ASubscriberThatMayHaveLeftGivesWay) {
  start({.subscribers = 1});
  Client doubtful = connect_to(stream_);
  shutdown(doubtful.socket.get(), SHUT_WR);
  await_text(doubtful, "snapshot");
  await_metric("subscribers 1");
  Client newcomer = ask_for("/api/events");
  await_text(newcomer, "snapshot");
  read_to_end(doubtful);
}

TEST_F(StatusServerTest, AClientThatStopsReadingIsDropped) {
  snapshot_bytes_ = kMiB;
  start({.stall_time = 300ms});
  const Client stalled = ask_for("/api/events");
  await_metric(R"(refusals_total{reason="stalled"} 1)");
  await_metric("waiting_bytes 0");
}

TEST_F(StatusServerTest, SlowClientsShareABudgetInWhichOneSnapshotCountsOnce) {
  snapshot_bytes_ = kMiB;
  start({.waiting_bytes = 3 * kMiB / 2});
  Client first = ask_for("/api/status");
  Client second = ask_for("/api/status");
  await_text(first, "200 OK");
  await_text(second, "200 OK");
  await_metric(R"(refusals_total{reason="memory"} 0)");

  publish();
  Client third = ask_for("/api/status");
  await_metric(R"(refusals_total{reason="memory"} 2)");
  EXPECT_LT(read_to_end(first).size(), kMiB);
  EXPECT_THAT(read_to_end(third), EndsWith("}\n"));
}

TEST(ClientLimitsTest, FitTheDescriptorLimit) {
  EXPECT_EQ(limits_within(1'000'000).subscribers, ClientLimits().subscribers);
  EXPECT_LT(limits_within(1024).connections, 1000U);
  EXPECT_LT(limits_within(20).subscribers, limits_within(20).connections);
}

}  // namespace
}  // namespace sc
