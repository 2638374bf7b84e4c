// Runs the thread that serves clients. Its libevent loop passes updates from the mailbox to the StatusServer.
#pragma once

#include "scbcast/feed/watcher_feed.hpp"
#include "scbcast/http/evidence_desk.hpp"
#include "scbcast/server/status_server.hpp"

namespace sc {

struct Ports {
  Fd stream;
  Fd http;
  Address http_address;
};

// Serves clients until the cluster has shut down.
Result<> serve_clients(Ports ports, Mailbox& mailbox, WatcherFeed& feed, EvidenceDesk& desk,
                       const AlertCounters& alerts);

}  // namespace sc
