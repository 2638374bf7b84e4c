// The part of StatusServer that takes an HTTP client from its request to its response.
#include "libbase/overloaded.hpp"
#include "libbase/time/clock.hpp"
#include "scbcast/server/status_server.hpp"

namespace sc {
namespace {

HttpResponse event_stream() { return {.type = "text/event-stream"}; }

}  // namespace

void StatusServer::read_request(PeerId id, Client& client, std::string_view bytes) {
  const ClientLimits& limits = settings_.limits;
  partial_request_bytes_ -= client.request.size();
  std::string received = std::exchange(client.request, {}).append(bytes);
  const auto end = find_end_of_head(received);
  if (end.value_or(received.size()) > limits.request_bytes) {
    return respond(id, text_response(HttpStatus::kHeadersTooLarge,
                                     "keep the URL and headers within " + format_size(limits.request_bytes)));
  }
  if (end) {
    if (const auto request = parse_request({received.data(), *end})) return handle(id, client, *request);
    return respond(id, text_response(HttpStatus::kBadRequest, "this port speaks plain HTTP/1.1"));
  }
  if (partial_request_bytes_ + received.size() > limits.partial_request_bytes) {
    refuse(Refusal::kMemory, "turned a client away: too many requests have arrived only in part");
    return respond(id, text_response(HttpStatus::kUnavailable, "too many unfinished requests; try again"));
  }
  partial_request_bytes_ += received.size();
  client.request = std::move(received);
}

void StatusServer::handle(PeerId id, Client& client, const HttpRequest& request) {
  client.wants_body = request.method != "HEAD";
  std::visit(Overloaded{[&](const HttpResponse& response) { respond(id, response); },
                        [&](const Subscription& subscription) { subscribe(id, client, subscription); },
                        [&](const EvidenceRequest& wanted) {
                          client.stage = Stage::kAwaitingEvidence;
                          settings_.request_evidence(id, wanted);
                        },
                        [&](Report wanted) {
                          if (view_.is_current() || view_.is_stale()) return report(id, wanted);
                          // The answer must reflect every event that was sent, so it waits for a snapshot.
                          client.stage = Stage::kAwaitingSnapshot;
                          awaiting_snapshot_[id] = {wanted, request_snapshot()};
                        }},
             route(request, settings_.http));
}

void StatusServer::on_evidence(PeerId id, const HttpResponse& response) {
  if (clients_.contains(id)) respond(id, response);
}

void StatusServer::subscribe(PeerId id, Client& client, const Subscription& subscription) {
  if (!client.wants_body) return respond(id, event_stream());
  if (!has_room_for_subscriber()) {
    return respond(id, text_response(HttpStatus::kUnavailable, "too many subscribers; try again later"));
  }
  client.stage = Stage::kSubscribed;
  unsubscribed_.erase(id);
  static const SharedBytes kHead = make_shared_bytes(format_head(event_stream()));
  send(id, {kHead});
  subscribers_.join(id, Framing::kServerSent, subscription.after);
}

void StatusServer::report(PeerId id, Report wanted) {
  counters_.connections = clients_.size();
  counters_.subscribers = subscribers_.size();
  counters_.waiting_bytes = waiting_bytes_.total();
  respond(id, reports_.make(wanted, counters_, boot_now()));
}

void StatusServer::respond(PeerId id, const HttpResponse& response) {
  Client& client = clients_.at(id);
  client.stage = Stage::kResponse;
  partial_request_bytes_ -= std::exchange(client.request, {}).size();
  Batch batch{make_shared_bytes(format_head(response))};
  if (client.wants_body) batch.insert(batch.end(), response.body.begin(), response.body.end());
  send(id, std::move(batch));
  if (!client.connection->is_busy()) finish_response(id, client);
}

void StatusServer::finish_response(PeerId id, Client& client) {
  if (client.input_ended) return drop(id);
  client.stage = Stage::kClosing;
  client.connection->end_output();
}

}  // namespace sc
