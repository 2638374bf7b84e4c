#include "scbcast/server/client_loop.hpp"

#include <sys/resource.h>

#include "libbase/log/log.hpp"

namespace sc {
namespace {

// After a shutdown the loop runs on for this long, so that the last events reach the subscribers.
constexpr timeval kShutdownDelay = to_timeval(100ms);

struct MailboxReader {
  event_base& base;
  Mailbox& mailbox;
  WatcherFeed& feed;
  StatusServer& server;

  void deliver() const {
    Updates updates = mailbox.take();
    // The feed is told before the subscribers are served, so that it fetches the next events meanwhile.
    feed.on_mailbox_emptied();
    if (!updates.empty() && std::holds_alternative<ClusterShutDown>(updates.back())) {
      event_base_loopexit(&base, &kShutdownDelay);
    }
    server.on_updates(std::move(updates));
  }
};

struct DeskReader {
  EvidenceDesk& desk;
  StatusServer& server;

  void deliver() const {
    for (const auto& [client, response] : desk.take_answers()) server.on_evidence(client, response);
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

Result<> serve_clients(Ports ports, Mailbox& mailbox, WatcherFeed& feed, EvidenceDesk& desk,
                       const AlertCounters& alerts) {
  // libevent's own logging writes to standard error, which can block.
  event_set_log_callback(
      [](int /*severity*/, const char* text) { log(Level::kWarning, "libevent: {}", text); });
  const Owned<event_base> base(event_base_new());
  if (!base) return fail_errno("cannot start libevent");

  const auto request_snapshot = [&feed](SnapshotTicket ticket) { feed.request_snapshot(ticket); };
  const auto request_evidence = [&desk](PeerId client, const EvidenceRequest& request) {
    desk.request(client, request);
  };
  StatusServer server(*base, {ports.http_address, choose_limits(), request_snapshot, request_evidence}, alerts);
  if (auto started = server.start(std::move(ports.stream), std::move(ports.http)); !started) return started;

  MailboxReader reader{*base, mailbox, feed, server};
  const auto mail = make_event<&MailboxReader::deliver>(*base, mailbox.fd(), EV_READ | EV_PERSIST, &reader);
  DeskReader clerk{desk, server};
  const auto answers = make_event<&DeskReader::deliver>(*base, desk.fd(), EV_READ | EV_PERSIST, &clerk);
  if (!mail || !answers || event_add(mail.get(), nullptr) != 0 || event_add(answers.get(), nullptr) != 0)
    return fail_errno("cannot start libevent");
  if (event_base_dispatch(base.get()) < 0) return fail("libevent's loop failed");
  return {};
}

}  // namespace sc
