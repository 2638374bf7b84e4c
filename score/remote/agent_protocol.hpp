// Defines what `score` and its agent on a host send each other over the remote shell's standard streams.
#pragma once

#include <cstdint>

#include "libbase/text/text.hpp"
#include "libbase/time/time.hpp"

namespace sc {

// The agent's first message.
struct AgentHello {
  std::string watcher_host;  // The address by which the agent reaches `score`'s host.
  std::string own_host;      // The agent's own end of that connection.
  std::uint16_t port = 0;    // A free port, which the agent reserves for scored.
  std::string machine;       // Agents on one host send the same, whatever names led to it.

  bool operator==(const AgentHello&) const = default;
  bool is_on_watchers_host() const { return watcher_host == own_host; }
};

// The answer to a hello, with all that the agent needs to start a node.
struct AgentOrders {
  std::string node;
  Duration time_to_stop{};
  Duration away_limit{};  // How long the watcher may be out of reach.
  std::string key;
  std::string config;

  bool operator==(const AgentOrders&) const = default;
};

std::string encode(const AgentHello& hello);
std::string encode(const AgentOrders& orders);
// These return nothing until the text is complete.
std::optional<AgentHello> decode_hello(std::string_view text);
std::optional<AgentOrders> decode_orders(std::string_view text);

}  // namespace sc
