#include "scwatch/watcher_links.hpp"

#include <algorithm>

#include "libbase/log/log.hpp"
#include "libbase/time/clock.hpp"

namespace sc {

WatcherLinks::WatcherLinks(EventLoop& loop, const Config& config, const std::string& own_name,
                           const Credentials& credentials, OnReport on_answer)
    : timeout_(config.watch.timeout), on_answer_(std::move(on_answer)) {
  const DialPolicy policy{.backoff = {2ms, std::min<Duration>(timeout_ / 4, 500ms)},
                          .connect_limit = std::clamp<Duration>(timeout_ / 2, 250ms, 2s)};
  for (const WatcherConfig& watcher : config.watchers) {
    if (watcher.name == own_name) continue;
    for (const Address& address : watcher.addresses) {
      Link& link = links_.emplace_back();
      link.watcher = watcher.name;
      const auto on_open = [this, &link] {
        link.heard_at = boot_now();
        link.has_complained = false;
        if (latest_.run() != 0) link.dialer->send_urgent(latest_);
      };
      // A watcher that is merely away is reported as an event.
      const auto on_close = [&link](const Error& error) {
        if (!is_mismatch(error) || link.has_complained) return;
        link.has_complained = true;
        log(Level::kError, "cannot talk to the watcher {} at {}", link.watcher, error.message);
      };
      // etcd needs TCP between the watchers in any case, but a watcher may listen on RDMA alone.
      const Transport transport = config.transport == Transport::kRdma ? Transport::kRdma : Transport::kTcp;
      link.dialer = std::make_unique<Dialer>(
          loop, credentials, targets_for({address}, transport), std::string(kWatcherIdentity), policy,
          Channel::Handlers{on_open, [this, &link](std::string_view bytes) { on_message(link, bytes); },
                            on_close});
    }
  }
}

void WatcherLinks::on_message(Link& link, std::string_view bytes) {
  pb::WatcherReport report;
  if (!parse_message(bytes, report)) return link.dialer->redial({"the watcher's message is damaged"});
  link.heard_at = boot_now();
  // The other's config is not ours then, and may give it another name or none.
  if (report.disowns()) report.set_name(link.watcher);
  on_answer_(report);
}

void WatcherLinks::send(const pb::WatcherReport& report) {
  latest_ = report;
  const TimePoint now = boot_now();
  for (Link& link : links_) {
    if (!link.dialer->is_open()) continue;
    // After a cut, TCP may wait long before it sends again. A new connection is quicker.
    if (now > link.heard_at + timeout_) link.dialer->redial({"no answer"});
    link.dialer->send_urgent(report);
  }
}

bool WatcherLinks::send_stable() const {
  const TimePoint silent_since = boot_now() - timeout_ / 4;
  return std::ranges::all_of(
      links_, [&](const Link& link) { return link.heard_at < silent_since || link.dialer->send_stable(); });
}

}  // namespace sc
