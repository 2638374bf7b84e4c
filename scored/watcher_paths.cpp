#include "scored/watcher_paths.hpp"

#include <algorithm>

#include "libbase/flight/flight_recorder.hpp"
#include "libbase/log/log.hpp"
#include "libbase/time/clock.hpp"
#include "libcomm/stream/pulse.hpp"

namespace sc {
namespace {

// Between tries of a path that has never worked, while another does: most lead to networks that we are not on.
constexpr Duration kRestingPause = 10s;
// Addresses with no route fail before the others can open.
constexpr Duration kQuietStart = 2s;

// A restarted watcher must hear from us well within the timeout.
DialPolicy policy_for(Duration timeout, bool resting) {
  return {.backoff = {2ms, resting ? kRestingPause : std::min<Duration>(timeout / 4, 500ms)},
          .connect_limit = std::clamp<Duration>(timeout / 2, 250ms, 2s),
          .channel = {.handshake = std::max<Duration>(timeout, 3s)}};
}

}  // namespace

WatcherPaths::WatcherPaths(EventLoop& loop, const Credentials& credentials, const std::vector<Target>& targets,
                           Duration timeout, Handlers handlers)
    : handlers_(std::move(handlers)), timeout_(timeout), started_(boot_now()) {
  for (const auto& target : targets) {
    Route& route = routes_.emplace_back();
    route.target = target;
    Channel::Handlers on{.on_open = [this, &route] { on_open(route); },
                         .on_message = [this, &route](std::string_view bytes) { on_message(route, bytes); },
                         .on_close = [this, &route](const Error& error) { on_trouble(route, error); }};
    route.dialer =
        std::make_unique<Dialer>(loop, credentials, std::vector{target}, std::string(kWatcherIdentity),
                                 policy_for(timeout, false), std::move(on));
  }
}

void WatcherPaths::on_open(Route& route) const {
  const ByteStream& stream = route.dialer->stream();
  log(Level::kInfo, "connected to the watcher at {}",
      stream.transport() == "rdma" ? route.target.text() : route.target.address.text());
  route.has_worked = true;
  route.device = stream.local_device();
  route.timed_beat = kNever;
  route.round_trip = {};
  route.logged_trouble.clear();
  route.quiet_until = {};
  route.unanswered = 0;
  handlers_.on_open();
}

void WatcherPaths::on_message(Route& route, std::string_view bytes) const {
  pb::ToNode message;
  if (!parse_message(bytes, message)) return route.dialer->redial({"the watcher's message is damaged"});
  route.unanswered = 0;
  if (message.has_answer() && from_stamp(message.answer().echo()) >= route.timed_beat) {
    record_span(fmt::format("heartbeat {}", route.device), route.timed_beat);
    route.round_trip = boot_now() - std::exchange(route.timed_beat, kNever);
  }
  handlers_.on_message(std::move(message));
}

// Each kind of trouble is logged once, however long it lasts.
void WatcherPaths::on_trouble(Route& route, const Error& error) {
  const TimePoint now = boot_now();
  if (!is_news(route, error) || error.message == route.logged_trouble) return;
  if (now < route.quiet_until && !is_mismatch(error)) return;
  route.logged_trouble = error.message;
  route.quiet_until = now + 60s;
  log(is_mismatch(error) ? Level::kError : Level::kWarning, "no contact with the watcher at {}; still trying",
      error.message);
}

bool WatcherPaths::is_news(const Route& route, const Error& error) const {
  // A lack of locked memory shows that the path is there, and someone can mend it.
  if (route.has_worked || error.code == ENOMEM) return true;
  const auto is_extra = [](const Route& one) { return one.target.via == Via::kExtraRdma; };
  if (is_extra(route)) return false;
  if (is_mismatch(error)) return true;
  if (std::ranges::any_of(routes_, &Route::has_worked)) return false;
  const bool is_only = std::ranges::count_if(routes_, std::not_fn(is_extra)) == 1;
  return is_only || boot_now() - started_ >= kQuietStart;
}

void WatcherPaths::pace_retries() {
  const bool in_contact = std::ranges::any_of(routes_, [](const Route& one) { return one.dialer->is_open(); });
  for (Route& route : routes_) {
    const bool was_resting = std::exchange(route.resting, in_contact && !route.has_worked);
    route.dialer->set_policy(policy_for(timeout_, route.resting));
    if (was_resting && !route.resting) route.dialer->hurry();
  }
}

void WatcherPaths::send(const pb::Heartbeat& beat, Duration timeout) {
  // Several, so that our own stall is not taken for the path's.
  constexpr unsigned kUnansweredBeats = 3;
  advance_pulse();
  timeout_ = timeout;
  pace_retries();
  const TimePoint now = from_stamp(beat.stamp());
  pb::FromNode message;
  pb::Heartbeat& sent = *message.mutable_heartbeat() = beat;
  for (Route& route : routes_) {
    if (!route.dialer->is_open()) continue;
    if (route.unanswered > 0) record_mark("last heartbeat unanswered");
    if (route.unanswered++ == 0) route.waiting_since = now;
    if (route.unanswered > kUnansweredBeats && now - route.waiting_since > timeout) {
      route.dialer->redial({fmt::format("no answer for {}", format_duration(timeout))});
    }
    route.timed_beat = std::min(route.timed_beat, now);
    sent.set_path(route.target.address.text());
    sent.set_device(route.device);
    sent.set_round_trip(route.round_trip.count());
    route.dialer->send_urgent(message);
  }
}

void WatcherPaths::send(const pb::Exchange& exchange) {
  pb::FromNode message;
  *message.mutable_exchange() = exchange;
  for (Route& route : routes_) {
    // One job's barrier need not wait for another's data.
    if (is_small(message)) {
      route.dialer->send_urgent(message);
    } else {
      route.dialer->send(message);
    }
  }
}

bool WatcherPaths::send_stable() const {
  return std::ranges::all_of(routes_, [](const Route& route) { return route.dialer->send_stable(); });
}

}  // namespace sc
