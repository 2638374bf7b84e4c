// Limits what scbcast's clients may use. Anyone who can reach a port is a client, so each resource is bounded.
#pragma once

#include <algorithm>

#include "libbase/text/units.hpp"

namespace sc {

struct ClientLimits {
  std::size_t connections = 10'256;
  // This is lower, so that a crowd of subscribers leaves room for /metrics and /healthz.
  std::size_t subscribers = 10'000;
  std::size_t request_bytes = 16 * kKiB;
  // This bounds the total of all requests that have arrived only in part.
  std::size_t partial_request_bytes = 4 * kMiB;
  // This bounds the total of all buffers that wait for slow clients. One that waits for several counts once.
  std::size_t waiting_bytes = 24 * kMiB;
  // A client has this long to send its request, and as long again to close after the response.
  Duration request_time = 10s;
  // A client is dropped if it reads nothing for this long while bytes wait for it.
  Duration stall_time = 60s;
  Duration keep_alive = 15s;
};

// Returns the limits for a process that may have `descriptors` files open.
constexpr ClientLimits limits_within(std::size_t descriptors) {
  // These are reserved for the log, the connections to the watcher and notify_command.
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
