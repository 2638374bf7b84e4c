// The clients' thread: libevent's loop, with the server and the mailbox on it.
#pragma once

#include "scbcast/feed/watcher_feed.hpp"
#include "scbcast/server/status_server.hpp"

namespace sc {

struct Ports {
  Fd stream;
  Fd http;
  Address http_address;
};

// Returns when the cluster has shut down.
Result<> serve_clients(Ports ports, Mailbox& mailbox, WatcherFeed& feed, const AlertTally& alerts);

}  // namespace sc
