#include "scbcast/feed/watcher_feed.hpp"

#include "libbase/log/log.hpp"
#include "libbase/time/clock.hpp"
#include "scbcast/state/event_history.hpp"

namespace sc {
namespace {

constexpr Duration kSilenceLimit = 1s;
// A takeover should not make the data stale. But HTTP clients wait meanwhile, and the dashboard for only 5 s.
constexpr Duration kLongestSilenceLimit = 3s;
// Snapshots are polled, because load and heartbeat delay change without events, and because only a request
// reveals a watcher that has hung.
constexpr Duration kRefreshInterval = 1s;
constexpr Duration kSnapshotSpacing = 250ms;
// This pause follows a useless reply, so that a watcher that keeps giving it is not asked in a tight loop.
constexpr Duration kRetryPause = 250ms;

}  // namespace

WatcherFeed::WatcherFeed(EventLoop& loop, const Credentials& credentials, const Config& config,
                         Mailbox& mailbox, Notifier& notifier)
    : loop_(loop),
      mailbox_(mailbox),
      notifier_(notifier),
      takeover_time_(takeover_time(config)),
      silence_limit_(std::min(kSilenceLimit + takeover_time_, kLongestSilenceLimit)),
      sequencer_(EventHistory::kLeastEvents),
      complaint_(loop),
      silence_(loop),
      refresh_(loop),
      spacing_(loop),
      pause_(loop),
      watcher_(loop, credentials, config,
               {.on_contact = [this] { on_contact(); },
                .on_trouble = [this](const Error& error) { on_trouble(error); },
                .on_cluster_shutdown = [this] { on_cluster_shutdown(); }}) {
  advance();
}

void WatcherFeed::request_snapshot(SnapshotTicket ticket) {
  loop_.post([this, ticket] {
    ticket_ = ticket;
    wants_snapshot_ = true;
    advance();
  });
}

void WatcherFeed::on_mailbox_emptied() {
  loop_.post([this] { advance(); });
}

void WatcherFeed::publish(Updates updates) {
  if (shut_down_) return;
  notifier_.on_updates(updates);
  mailbox_.put(std::move(updates));
}

void WatcherFeed::advance() {
  if (!mailbox_.empty() || pause_.pending() || shut_down_) return;
  const auto cursor = sequencer_.cursor();
  if ((wants_snapshot_ || !cursor) && !asking_for_snapshot_ && !spacing_.pending()) ask_for_snapshot();
  if (cursor && cursor != asking_after_) ask_for_events(*cursor);
}

void WatcherFeed::ask_for_snapshot() {
  wants_snapshot_ = false;
  asking_for_snapshot_ = true;
  spacing_.after(kSnapshotSpacing, [this] { advance(); });
  refresh_.after(kRefreshInterval, [this] {
    wants_snapshot_ = true;
    advance();
  });
  if (!silence_.pending()) silence_.after(silence_limit_, [this] { on_silence(); });
  pb::Request request;
  notifier_.add_offer(*request.mutable_get_status());
  watcher_.ask(std::move(request),
               [this, ticket = ticket_](const pb::Reply& reply) { on_snapshot(ticket, reply); });
}

// Reports the watcher as away, unless a large snapshot is still arriving.
void WatcherFeed::on_silence() {
  const TimePoint due = watcher_.last_progress() + silence_limit_;
  if (boot_now() < due) return silence_.at(due, [this] { on_silence(); });
  publish({WatcherAway{}});
}

void WatcherFeed::on_snapshot(SnapshotTicket ticket, const pb::Reply& reply) {
  asking_for_snapshot_ = false;
  if (reply.outcome() == pb::Reply::OK) {
    silence_.cancel();
    interrupted_ = false;
    publish(sequencer_.on_snapshot({reply.status(), ticket}));
    if (reply.has_alert_duty()) notifier_.on_duty(reply.alert_duty());
  } else {
    wants_snapshot_ = true;
  }
  advance();
}

void WatcherFeed::ask_for_events(std::uint64_t after) {
  asking_after_ = after;
  pb::Request request;
  request.mutable_get_events()->set_after(after);
  request.mutable_get_events()->set_wait(true);
  watcher_.ask(std::move(request), [this, after](const pb::Reply& reply) { on_events(after, reply); });
}

void WatcherFeed::on_events(std::uint64_t after, const pb::Reply& reply) {
  if (asking_after_ == after) asking_after_.reset();
  publish(sequencer_.on_events(after, reply));
  if (reply.events().empty()) pause_.after(kRetryPause, [this] { advance(); });
  advance();
}

void WatcherFeed::on_contact() {
  logged_mismatch_.reset();
  complaint_.cancel();
  log(Level::kInfo, "connected to the watcher on {}", watcher_.leader()->name);
}

void WatcherFeed::on_trouble(const Error& error) {
  // After a shutdown the watcher is expected to go away.
  if (shut_down_) return;
  // A wrong key is worth a line even if the watcher was already logged as unreachable.
  if (logged_mismatch_ != is_mismatch(error)) {
    logged_mismatch_ = is_mismatch(error);
    complaint_.after(takeover_time_, [this] {
      log(Level::kWarning, "snapshots are stale until a watcher answers: {}", watcher_.outage().message);
    });
  }
  // The interruption is published once, however often the connection breaks before the next snapshot.
  if (interrupted_) return;
  interrupted_ = true;
  publish({WatcherInterrupted{}});
  wants_snapshot_ = true;
  advance();
}

void WatcherFeed::on_cluster_shutdown() {
  shut_down_ = true;
  notifier_.finish([this] { mailbox_.put({ClusterShutDown{}}); });
}

}  // namespace sc
