// What scbcast lets its clients use. Anyone who can reach a port is a client, so each resource has a bound.
#pragma once

#include <algorithm>

#include "libbase/text/units.hpp"

namespace sc {

struct ClientLimits {
  std::size_t connections = 10'256;
  // Fewer, so that a crowd of subscribers leaves room for /metrics and /healthz.
  std::size_t subscribers = 10'000;
  std::size_t request_bytes = 16 * kKiB;
  // Of all the requests that have arrived only in part.
  std::size_t partial_request_bytes = 4 * kMiB;
  // Of all the buffers that wait for slow clients. One that waits for several counts once.
  std::size_t waiting_bytes = 24 * kMiB;
  // To send the request, and again to close after the response.
  Duration request_time = 10s;
  // Without reading, while bytes wait.
  Duration stall_time = 60s;
  Duration keep_alive = 15s;
};

// The limits for a process that may have `descriptors` files open.
constexpr ClientLimits limits_within(std::size_t descriptors) {
  // For the log, the watcher's connections and notify_command, which clients must not crowd out.
  constexpr std::size_t kOwnDescriptors = 48;
  constexpr std::size_t kLeastConnections = 4;
  ClientLimits limits;
  const std::size_t for_requests = limits.connections - limits.subscribers;
  limits.connections =
      std::clamp(descriptors - std::min(descriptors, kOwnDescriptors), kLeastConnections, limits.connections);
  limits.subscribers = limits.connections - std::min(for_requests, limits.connections / 4);
  return limits;
}

}  // namespace sc
