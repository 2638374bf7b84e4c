#include "scored/watcher_paths.hpp"

#include <algorithm>

#include "libbase/flight/flight_recorder.hpp"
#include "libbase/log/log.hpp"
#include "libbase/time/clock.hpp"
#include "libcomm/stream/pulse.hpp"

namespace sc {
namespace {

// A path that has never worked is tried this seldom while another works. Most such paths lead to networks that
// the node is not on.
constexpr Duration kRestingPause = 10s;
// Failures are not logged for this long after the start, since addresses with no route fail before others open.
constexpr Duration kQuietStart = 2s;
constexpr std::size_t kMaxOptionalBacklog = 64 * kKiB;

// Returns how to dial. The pauses are short, as a restarted watcher must hear from the node within the timeout.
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
  route.timed_stamp = kNever;
  route.round_trip = {};
  route.logged_trouble.clear();
  route.quiet_until = {};
  route.silence.on_sign_of_life();
  handlers_.on_open();
}

void WatcherPaths::on_message(Route& route, std::string_view bytes) const {
  pb::ToNode message;
  if (!parse_message(bytes, message)) return route.dialer->redial({"the watcher's message is damaged"});
  route.silence.on_sign_of_life();
  if (message.has_answer() && from_stamp(message.answer().echo()) >= route.timed_stamp) {
    record_span(fmt::format("heartbeat {}", route.device), route.timed_stamp);
    route.round_trip = boot_now() - route.timed_stamp;
    route.timed_stamp = kNever;
  }
  // A standby answers no heartbeat, so there is no round trip to time.
  if (message.has_role()) route.timed_stamp = kNever;
  handlers_.on_message(std::move(message));
}

// Logs each kind of trouble once, however long it lasts.
void WatcherPaths::on_trouble(Route& route, const Error& error) {
  const TimePoint now = boot_now();
  if (!is_worth_logging(route, error) || error.message == route.logged_trouble) return;
  if (now < route.quiet_until && !is_mismatch(error)) return;
  route.logged_trouble = error.message;
  route.quiet_until = now + 60s;
  log(is_mismatch(error) ? Level::kError : Level::kWarning, "no contact with the watcher at {}; still trying",
      error.message);
}

bool WatcherPaths::is_worth_logging(const Route& route, const Error& error) const {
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
    const bool was_resting = route.resting;
    route.resting = in_contact && !route.has_worked;
    route.dialer->set_policy(policy_for(timeout_, route.resting));
    if (was_resting && !route.resting) route.dialer->hurry();
  }
}

void WatcherPaths::send(const pb::Heartbeat& heartbeat, Duration timeout) {
  advance_pulse();
  timeout_ = timeout;
  pace_retries();
  const TimePoint now = from_stamp(heartbeat.stamp());
  pb::FromNode message;
  pb::Heartbeat& sent = *message.mutable_heartbeat() = heartbeat;
  for (Route& route : routes_) {
    if (!route.dialer->is_open()) continue;
    sent.set_hears_no_answer(route.silence.awaits_answer());
    if (sent.hears_no_answer()) record_mark("last heartbeat unanswered");
    route.silence.on_heartbeat_sent(now);
    if (route.silence.should_redial(now, timeout)) {
      route.dialer->redial({fmt::format("no answer for {}", format_duration(timeout))});
    }
    route.timed_stamp = std::min(route.timed_stamp, now);
    sent.set_path(route.target.address.text());
    sent.set_device(route.device);
    sent.set_round_trip(route.round_trip.count());
    route.dialer->send_urgent(message);
  }
}

void WatcherPaths::send(const pb::FromNode& message) {
  for (Route& route : routes_) {
    // A small part overtakes the queue, so that one job's barrier does not wait for another job's data.
    if (is_small(message)) {
      route.dialer->send_urgent(message);
    } else {
      route.dialer->send(message);
    }
  }
}

void WatcherPaths::send_if_idle(const pb::FromNode& message) {
  for (Route& route : routes_) {
    if (route.dialer->backlog() < kMaxOptionalBacklog) route.dialer->send(message);
  }
}

bool WatcherPaths::send_stable() const {
  return std::ranges::all_of(routes_, [](const Route& route) { return route.dialer->send_stable(); });
}

}  // namespace sc
