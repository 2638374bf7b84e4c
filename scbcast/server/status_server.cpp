#include "scbcast/server/status_server.hpp"

#include <algorithm>

#include "libbase/log/log.hpp"
#include "libbase/time/clock.hpp"
#include "scbcast/server/parallel.hpp"

namespace sc {
namespace {

// Anyone can connect, and so must not be able to fill the log.
constexpr Duration kWarningInterval = 10s;
// A comment, which keeps a proxy from closing a quiet stream, and shows up a client that has vanished.
constexpr std::string_view kKeepAlive = ": keep-alive\n\n";

}  // namespace

StatusServer::StatusServer(event_base& base, Settings settings, const AlertTally& alerts)
    : base_(base),
      settings_(std::move(settings)),
      reports_(picture_, alerts, boot_now()),
      clock_(make_event<&StatusServer::check_clocks>(base, -1, EV_PERSIST, this)),
      over_budget_(make_event<&StatusServer::shed_waiting_bytes>(base, -1, 0, this)) {}

Result<> StatusServer::start(Fd stream_socket, Fd http_socket) {
  const auto listen = [this](Port port, Fd socket) {
    const auto on_client = [this, port](Result<Fd> client) { admit(port, std::move(client)); };
    return acceptors_.emplace_back(base_, std::move(socket), on_client).start();
  };
  const ClientLimits& limits = settings_.limits;
  const timeval tick = to_timeval(std::min({limits.request_time, limits.stall_time, limits.keep_alive}) / 10);
  if (listen(Port::kStream, std::move(stream_socket)) && listen(Port::kHttp, std::move(http_socket)) &&
      clock_ && over_budget_ && event_add(clock_.get(), &tick) == 0) {
    return {};
  }
  return fail_errno("cannot start libevent");
}

void StatusServer::on_news(NewsList news) {
  for (News& item : news) {
    audience_.on_news(item);
    reports_.on_news(item, boot_now());
    picture_.on_news(std::move(item));
  }
  audience_.serve_all();
  for (const auto& [id, wanted] : std::exchange(awaiting_snapshot_, {})) {
    if (picture_.is_stale() || picture_.answers(wanted.second)) {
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
  // Not here: the caller may be in the middle of the clients.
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

// `nc < /dev/null` closes its sending side and reads on, so the end of input need not mean that it has left.
void StatusServer::on_input_ended(PeerId id) {
  Client& client = clients_.at(id);
  client.input_ended = true;
  if (client.port == Port::kStream) {
    half_closed_.insert(id);
  } else if (client.stage != Stage::kAwaitingSnapshot && client.stage != Stage::kResponse) {
    drop(id);
  }
}

void StatusServer::on_drained(PeerId id) {
  Client& client = clients_.at(id);
  if (client.stage == Stage::kResponse) return finish_response(id, client);
  audience_.on_drained(id);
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
    audience_.join(id, Framing::kLine);
  } else {
    unsubscribed_.insert(id);
  }
}

// An ordinary request is over in a moment, so the oldest is the likeliest to be idle.
bool StatusServer::make_room(Port port) {
  if (port == Port::kStream && !has_room_for_subscriber()) return false;
  if (clients_.size() < settings_.limits.connections) return true;
  refuse(Refusal::kFull, fmt::format("closed the oldest request: there are {} connections", clients_.size()));
  if (unsubscribed_.empty()) return false;
  drop(*unsubscribed_.begin());
  return true;
}

// A subscriber of the stream that has left looks like one that has only closed its sending side, until the next
// write. On a quiet cluster those would take every place, so the oldest of them gives way.
bool StatusServer::has_room_for_subscriber() {
  if (audience_.size() < settings_.limits.subscribers) return true;
  if (half_closed_.empty()) {
    refuse(Refusal::kFull, fmt::format("turned a subscriber away: there are already {}", audience_.size()));
    return false;
  }
  drop(*half_closed_.begin());
  return true;
}

void StatusServer::check_clocks() {
  const ClientLimits& limits = settings_.limits;
  const TimePoint now = boot_now();
  std::vector<PeerId> late;
  std::vector<PeerId> done;
  for (auto& [id, client] : clients_) {
    // Input is no progress, or a request could be dripped in for ever.
    const Duration idle = now - client.connection->last_progress();
    if (client.connection->is_busy()) {
      if (idle < limits.stall_time) continue;
      refuse(Refusal::kStalled, "dropped a client that read nothing for " + format_duration(limits.stall_time));
      done.push_back(id);
    } else if (client.stage == Stage::kSubscribed) {
      if (client.port == Port::kHttp && idle >= limits.keep_alive) send(id, {SharedBytes{kKeepAlive}});
    } else if (idle >= limits.request_time) {
      (client.stage == Stage::kClosing ? done : late).push_back(id);
    }
  }
  for (const PeerId id : done) drop(id);
  for (const PeerId id : late) {
    if (const auto waiting = awaiting_snapshot_.extract(id)) {
      report(id, waiting.mapped().first);
      continue;
    }
    // Browsers open connections ahead of need, so this is not worth a warning.
    ++tally_.refusals[raw(Refusal::kSlowRequest)];
    respond(id, text_response(HttpStatus::kRequestTimeout,
                              "send the whole request within " + format_duration(limits.request_time)));
  }
}

// Clients that stalled at different times each hold a different snapshot. Those that have waited longest go.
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
  ++tally_.refusals[raw(refusal)];
  warn(what);
}

void StatusServer::warn(std::string_view message) {
  const TimePoint now = boot_now();
  if (now < quiet_until_) return;
  quiet_until_ = now + kWarningInterval;
  log(Level::kWarning, "{}", message);
}

void StatusServer::drop(PeerId id) {
  audience_.leave(id);
  unsubscribed_.erase(id);
  half_closed_.erase(id);
  awaiting_snapshot_.erase(id);
  partial_request_bytes_ -= clients_.at(id).request.size();
  clients_.erase(id);
}

}  // namespace sc
