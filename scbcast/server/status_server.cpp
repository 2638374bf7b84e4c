#include "scbcast/server/status_server.hpp"

#include <algorithm>

#include "libbase/log/log.hpp"
#include "libbase/time/clock.hpp"
#include "scbcast/server/parallel.hpp"

namespace sc {
namespace {

// Warnings are rate-limited, because anyone can connect and must not be able to fill the log.
constexpr Duration kWarningInterval = 10s;
// This is a comment in a server-sent event stream. It keeps a proxy from closing a quiet stream, and reveals a
// client that has vanished.
constexpr std::string_view kKeepAlive = ": keep-alive\n\n";

}  // namespace

StatusServer::StatusServer(event_base& base, Settings settings, const AlertCounters& alerts)
    : base_(base),
      settings_(std::move(settings)),
      reports_(view_, alerts, boot_now()),
      tick_(make_event<&StatusServer::check_timeouts>(base, -1, EV_PERSIST, this)),
      over_budget_(make_event<&StatusServer::shed_waiting_bytes>(base, -1, 0, this)) {}

Result<> StatusServer::start(Fd stream_socket, Fd http_socket) {
  const auto listen = [this](Port port, Fd socket) {
    const auto on_client = [this, port](Result<Fd> client) { admit(port, std::move(client)); };
    return acceptors_.emplace_back(base_, std::move(socket), on_client).start();
  };
  const ClientLimits& limits = settings_.limits;
  const timeval tick = to_timeval(std::min({limits.request_time, limits.stall_time, limits.keep_alive}) / 10);
  if (listen(Port::kStream, std::move(stream_socket)) && listen(Port::kHttp, std::move(http_socket)) && tick_ &&
      over_budget_ && event_add(tick_.get(), &tick) == 0) {
    return {};
  }
  return fail_errno("cannot start libevent");
}

void StatusServer::on_updates(Updates updates) {
  for (Update& update : updates) {
    subscribers_.on_update(update);
    reports_.on_update(update, boot_now());
    view_.on_update(std::move(update));
  }
  subscribers_.serve_all();
  for (const auto& [id, wanted] : std::exchange(awaiting_snapshot_, {})) {
    if (view_.is_stale() || view_.answers(wanted.second)) {
      report(id, wanted.first);
    } else {
      awaiting_snapshot_.emplace(id, wanted);
    }
  }
}

void StatusServer::deliver(const std::vector<Delivery>& deliveries) {
  std::vector<std::size_t> written(deliveries.size());
  for_each_in_parallel(deliveries.size(), [&](std::size_t index) {
    written[index] = clients_.at(deliveries[index].to).connection->begin_send(deliveries[index].batch);
  });
  for (std::size_t index = 0; const Delivery& one : deliveries) {
    clients_.at(one.to).connection->finish_send(one.batch, written[index++]);
  }
  // Clients are dropped later, from the loop, because the caller may be iterating over them.
  if (waiting_bytes_.total() > settings_.limits.waiting_bytes) event_active(over_budget_.get(), 0, 0);
}

bool StatusServer::is_busy(PeerId subscriber) const { return clients_.at(subscriber).connection->is_busy(); }

SnapshotTicket StatusServer::request_snapshot() {
  settings_.request_snapshot(++last_ticket_);
  return last_ticket_;
}

void StatusServer::on_input(PeerId id, std::string_view bytes) {
  Client& client = clients_.at(id);
  if (client.stage == Stage::kRequest) read_request(id, client, bytes);
}

// Handles the end of a client's input. The client may still be there: `nc < /dev/null` closes its sending side
// and reads on.
void StatusServer::on_input_ended(PeerId id) {
  Client& client = clients_.at(id);
  client.input_ended = true;
  if (client.port == Port::kStream) {
    half_closed_.insert(id);
  } else if (client.stage == Stage::kRequest || client.stage == Stage::kClosing ||
             client.stage == Stage::kSubscribed) {
    drop(id);
  }
}

void StatusServer::on_drained(PeerId id) {
  Client& client = clients_.at(id);
  if (client.stage == Stage::kResponse) return finish_response(id, client);
  subscribers_.on_drained(id);
}

void StatusServer::admit(Port port, Result<Fd> socket) {
  if (!socket) return warn(socket.error().message);
  if (!make_room(port)) return;
  const PeerId id{++admitted_};
  Connection::Owner& owner = *this;
  auto connection = std::make_unique<Connection>(base_, std::move(*socket), id, owner, waiting_bytes_);
  if (!connection->start()) return refuse(Refusal::kMemory, "turned a client away: out of memory");
  Client& client = clients_[id] = {.connection = std::move(connection), .port = port};
  if (port == Port::kStream) {
    client.stage = Stage::kSubscribed;
    subscribers_.join(id, Framing::kLine);
  } else {
    unsubscribed_.insert(id);
  }
}

// Returns whether a new client can be admitted, and closes the oldest request if that makes room. An ordinary
// request is over in a moment, so the oldest is the likeliest to be idle.
bool StatusServer::make_room(Port port) {
  if (port == Port::kStream && !has_room_for_subscriber()) return false;
  if (clients_.size() < settings_.limits.connections) return true;
  refuse(Refusal::kFull, fmt::format("closed the oldest request: there are {} connections", clients_.size()));
  if (unsubscribed_.empty()) return false;
  drop(*unsubscribed_.begin());
  return true;
}

// Returns whether another subscriber fits, and drops the oldest half-closed one if that makes room. Until the
// next write, a subscriber that has left looks like one that has only closed its sending side, and on a quiet
// cluster those would fill every place.
bool StatusServer::has_room_for_subscriber() {
  if (subscribers_.size() < settings_.limits.subscribers) return true;
  if (half_closed_.empty()) {
    refuse(Refusal::kFull, fmt::format("turned a subscriber away: there are already {}", subscribers_.size()));
    return false;
  }
  drop(*half_closed_.begin());
  return true;
}

void StatusServer::check_timeouts() {
  const ClientLimits& limits = settings_.limits;
  const TimePoint now = boot_now();
  std::vector<PeerId> late;
  std::vector<PeerId> done;
  for (auto& [id, client] : clients_) {
    // Input does not count as progress, or a client could trickle in a request for ever.
    const Duration idle = now - client.connection->last_progress();
    if (client.connection->is_busy()) {
      if (idle < limits.stall_time) continue;
      refuse(Refusal::kStalled, "dropped a client that read nothing for " + format_duration(limits.stall_time));
      done.push_back(id);
    } else if (client.stage == Stage::kSubscribed) {
      if (client.port == Port::kHttp && idle >= limits.keep_alive) send(id, {SharedBytes{kKeepAlive}});
    } else if (idle >= limits.request_time && client.stage == Stage::kClosing) {
      done.push_back(id);
    } else if (idle >= limits.request_time && client.stage != Stage::kAwaitingEvidence) {
      late.push_back(id);
    }
  }
  for (const PeerId id : done) drop(id);
  for (const PeerId id : late) {
    if (const auto waiting = awaiting_snapshot_.extract(id)) {
      report(id, waiting.mapped().first);
      continue;
    }
    // Browsers open connections ahead of need, so this is not worth a warning.
    ++counters_.refusals[raw(Refusal::kSlowRequest)];
    respond(id, text_response(HttpStatus::kRequestTimeout,
                              "send the whole request within " + format_duration(limits.request_time)));
  }
}

// Drops the clients that have waited longest, until the waiting bytes fit their limit. Clients that stalled at
// different times each keep a different snapshot in memory.
void StatusServer::shed_waiting_bytes() {
  std::vector<std::pair<TimePoint, PeerId>> busy;
  for (const auto& [id, client] : clients_) {
    if (client.connection->is_busy()) busy.emplace_back(client.connection->busy_since(), id);
  }
  std::ranges::sort(busy);
  // The newest stays, or a snapshot that is larger than the limit could never be served.
  for (std::size_t index = 0; index + 1 < busy.size(); ++index) {
    if (waiting_bytes_.total() <= settings_.limits.waiting_bytes) return;
    refuse(Refusal::kMemory, fmt::format("dropped the slowest client: over {} waited for slow ones",
                                         format_size(settings_.limits.waiting_bytes)));
    drop(busy[index].second);
  }
}

void StatusServer::refuse(Refusal refusal, std::string_view what) {
  ++counters_.refusals[raw(refusal)];
  warn(what);
}

void StatusServer::warn(std::string_view message) {
  const TimePoint now = boot_now();
  if (now < quiet_until_) return;
  quiet_until_ = now + kWarningInterval;
  log(Level::kWarning, "{}", message);
}

void StatusServer::drop(PeerId id) {
  subscribers_.leave(id);
  unsubscribed_.erase(id);
  half_closed_.erase(id);
  awaiting_snapshot_.erase(id);
  partial_request_bytes_ -= clients_.at(id).request.size();
  clients_.erase(id);
}

}  // namespace sc
