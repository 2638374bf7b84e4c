// Serves the clients of both ports, on libevent, and holds each to the limits.
#pragma once

#include <list>
#include <set>

#include "scbcast/http/reports.hpp"
#include "scbcast/server/acceptor.hpp"
#include "scbcast/server/connection.hpp"
#include "scbcast/server/limits.hpp"
#include "scbcast/server/subscribers.hpp"

namespace sc {

class StatusServer : private Audience::Outlet, private Connection::Owner {
 public:
  struct Settings {
    Address http;
    ClientLimits limits;
    std::function<void(SnapshotTicket)> request_snapshot;
  };

  StatusServer(event_base& base, Settings settings, const AlertTally& alerts);

  Result<> start(Fd stream_socket, Fd http_socket);
  void on_news(NewsList news);

 private:
  enum class Port : std::uint8_t { kStream, kHttp };
  enum class Stage : std::uint8_t {
    kRequest,
    kAwaitingSnapshot,
    kResponse,
    // The response is written. To close before the client does could reset the connection, and so cut it short.
    kClosing,
    kSubscribed,
  };
  struct Client {
    std::unique_ptr<Connection> connection;
    Port port = Port::kHttp;
    Stage stage = Stage::kRequest;
    std::string request;  // while only a part has come
    bool wants_body = true;
    bool input_ended = false;
  };

  void deliver(const std::vector<Delivery>& deliveries) override;
  void send(PeerId id, Batch batch) { deliver({{id, std::move(batch)}}); }
  bool is_busy(PeerId subscriber) const override;
  SnapshotTicket request_snapshot() override;

  void on_input(PeerId id, std::string_view bytes) override;
  void on_input_ended(PeerId id) override;
  void on_drained(PeerId id) override;
  void on_broken(PeerId id) override { drop(id); }

  // In status_server.cpp: who gets a place, and who loses it.
  void admit(Port port, Result<Fd> socket);
  bool make_room(Port port);
  bool has_room_for_subscriber();
  void check_clocks();
  void shed_waiting_bytes();
  void refuse(Refusal refusal, std::string_view what);
  void warn(std::string_view message);
  void drop(PeerId id);

  // In status_server_http.cpp: from a request to its response.
  void read_request(PeerId id, Client& client, std::string_view bytes);
  void handle(PeerId id, Client& client, const HttpRequest& request);
  void subscribe(PeerId id, Client& client, const Subscription& subscription);
  void report(PeerId id, Report wanted);
  void respond(PeerId id, const HttpResponse& response);
  void finish_response(PeerId id, Client& client);

  event_base& base_;
  Settings settings_;
  Picture picture_;
  Audience audience_{picture_, *this};
  Reports reports_;
  SnapshotTicket last_ticket_ = 0;

  WaitingBytes waiting_bytes_;
  std::size_t partial_request_bytes_ = 0;
  std::unordered_map<PeerId, Client> clients_;
  std::uint64_t admitted_ = 0;
  // These are ordered by age.
  std::set<PeerId> unsubscribed_;
  std::set<PeerId> half_closed_;  // subscribers of the stream
  std::map<PeerId, std::pair<Report, SnapshotTicket>> awaiting_snapshot_;

  std::list<Acceptor> acceptors_;
  Owned<event> clock_;
  Owned<event> over_budget_;
  ClientTally tally_;
  TimePoint quiet_until_;
};

}  // namespace sc
