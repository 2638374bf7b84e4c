#include "scbcast/server/client_loop.hpp"

#include <sys/resource.h>

#include "libbase/log/log.hpp"

namespace sc {
namespace {

// For the last events to reach the subscribers.
constexpr timeval kFarewell = to_timeval(100ms);

struct Postman {
  event_base& base;
  Mailbox& mailbox;
  WatcherFeed& feed;
  StatusServer& server;

  void deliver() const {
    NewsList news = mailbox.take();
    // Before the subscribers are served, so that the next events are fetched meanwhile.
    feed.on_mailbox_emptied();
    if (!news.empty() && std::holds_alternative<ClusterShutDown>(news.back())) {
      event_base_loopexit(&base, &kFarewell);
    }
    server.on_news(std::move(news));
  }
};

ClientLimits choose_limits() {
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  const ClientLimits limits = limits_within(files.rlim_cur);
  if (limits.subscribers < ClientLimits().subscribers) {
    log(Level::kInfo, "taking at most {} subscribers, as only {} files may be open; `ulimit -Hn` sets that",
        limits.subscribers, files.rlim_cur);
  }
  return limits;
}

}  // namespace

Result<> serve_clients(Ports ports, Mailbox& mailbox, WatcherFeed& feed, const AlertTally& alerts) {
  // libevent's own logging writes to standard error, which can block.
  event_set_log_callback(
      [](int /*severity*/, const char* text) { log(Level::kWarning, "libevent: {}", text); });
  const Owned<event_base> base(event_base_new());
  if (!base) return fail_errno("cannot start libevent");

  const auto request_snapshot = [&feed](SnapshotTicket ticket) { feed.request_snapshot(ticket); };
  StatusServer server(*base, {ports.http_address, choose_limits(), request_snapshot}, alerts);
  if (auto started = server.start(std::move(ports.stream), std::move(ports.http)); !started) return started;

  Postman postman{*base, mailbox, feed, server};
  const auto mail = make_event<&Postman::deliver>(*base, mailbox.fd(), EV_READ | EV_PERSIST, &postman);
  if (!mail || event_add(mail.get(), nullptr) != 0) return fail_errno("cannot start libevent");
  if (event_base_dispatch(base.get()) < 0) return fail("libevent's loop failed");
  return {};
}

}  // namespace sc
