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

class StatusServer : private Subscribers::Sink, private Connection::Owner {
 public:
  struct Settings {
    Address http;
    ClientLimits limits;
    std::function<void(SnapshotTicket)> request_snapshot;
    std::function<void(PeerId, const EvidenceRequest&)> request_evidence;
  };

  StatusServer(event_base& base, Settings settings, const AlertCounters& alerts);

  Result<> start(Fd stream_socket, Fd http_socket);
  void on_updates(Updates updates);
  void on_evidence(PeerId id, const HttpResponse& response);

 private:
  enum class Port : std::uint8_t { kStream, kHttp };
  enum class Stage : std::uint8_t {
    kRequest,
    kAwaitingSnapshot,
    kAwaitingEvidence,  // That has a deadline of its own.
    kResponse,
    // The response is written, and we wait for the client to close. Closing first could reset the connection,
    // and cut the response short.
    kClosing,
    kSubscribed,
  };
  struct Client {
    std::unique_ptr<Connection> connection;
    Port port = Port::kHttp;
    Stage stage = Stage::kRequest;
    std::string request;  // The part that has arrived, while the request is incomplete.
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

  // These are in status_server.cpp, and decide which clients are admitted and which are dropped.
  void admit(Port port, Result<Fd> socket);
  bool make_room(Port port);
  bool has_room_for_subscriber();
  void check_timeouts();
  void shed_waiting_bytes();
  void refuse(Refusal refusal, std::string_view what);
  void warn(std::string_view message);
  void drop(PeerId id);

  // These are in status_server_http.cpp, and take a client from its request to its response.
  void read_request(PeerId id, Client& client, std::string_view bytes);
  void handle(PeerId id, Client& client, const HttpRequest& request);
  void subscribe(PeerId id, Client& client, const Subscription& subscription);
  void report(PeerId id, Report wanted);
  void respond(PeerId id, const HttpResponse& response);
  void finish_response(PeerId id, Client& client);

  event_base& base_;
  Settings settings_;
  ClusterView view_;
  Subscribers subscribers_{view_, *this};
  Reports reports_;
  SnapshotTicket last_ticket_ = 0;

  WaitingBytes waiting_bytes_;
  std::size_t partial_request_bytes_ = 0;
  std::unordered_map<PeerId, Client> clients_;
  std::uint64_t admitted_ = 0;
  // These are ordered by age, because a PeerId counts up.
  std::set<PeerId> unsubscribed_;
  std::set<PeerId> half_closed_;  // Subscribers on the stream port whose input has ended.
  std::map<PeerId, std::pair<Report, SnapshotTicket>> awaiting_snapshot_;

  std::list<Acceptor> acceptors_;
  Owned<event> tick_;
  Owned<event> over_budget_;
  ClientCounters counters_;
  TimePoint quiet_until_;
};

}  // namespace sc
