// What `score` and its agent on a host say to each other, over the remote shell's standard streams.
#pragma once

#include <cstdint>

#include "libbase/text/text.hpp"
#include "libbase/time/time.hpp"

namespace sc {

// The agent speaks first.
struct AgentHello {
  std::string watcher_host;  // the address by which it reaches `score`'s host
  std::string own_host;      // its own end of that connection
  std::uint16_t port = 0;    // free, and held for scored
  std::string machine;       // equal for agents on one host, whatever names led to it

  bool operator==(const AgentHello&) const = default;
  bool is_on_watchers_host() const { return watcher_host == own_host; }
};

struct AgentOrders {
  std::string node;
  Duration time_to_stop{};
  Duration away_limit{};  // how long the watcher may be out of reach
  std::string key;
  std::string config;

  bool operator==(const AgentOrders&) const = default;
};

std::string encode(const AgentHello& hello);
std::string encode(const AgentOrders& orders);
// Nothing until the text is complete.
std::optional<AgentHello> decode_hello(std::string_view text);
std::optional<AgentOrders> decode_orders(std::string_view text);

}  // namespace sc
