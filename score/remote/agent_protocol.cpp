#include "score/remote/agent_protocol.hpp"

#include "libbase/text/address.hpp"

namespace sc {

std::string encode(const AgentHello& hello) {
  return fmt::format("{} {} {} {}\n", hello.watcher_host, hello.own_host, hello.port, hello.machine);
}

std::string encode(const AgentOrders& orders) {
  return fmt::format("{} {} {} {} {}\n{}", orders.node, orders.time_to_stop.count(), orders.away_limit.count(),
                     orders.key, orders.config.size(), orders.config);
}

std::optional<AgentHello> decode_hello(std::string_view text) {
  const auto end = text.find('\n');
  const auto words = split(text.substr(0, end), ' ');
  if (end == std::string_view::npos || words.size() != 4) return {};
  AgentHello hello{std::string(words[0]), std::string(words[1]),
                   parse_number<std::uint16_t>(words[2]).value_or(0), std::string(words[3])};
  if (!Address{hello.watcher_host}.is_numeric() || !Address{hello.own_host}.is_numeric()) return {};
  return hello;
}

std::optional<AgentOrders> decode_orders(std::string_view text) {
  const auto end = text.find('\n');
  const auto words = split(text.substr(0, end), ' ');
  if (end == std::string_view::npos || words.size() != 5) return {};
  const auto grace = parse_number<std::int64_t>(words[1]);
  const auto away = parse_number<std::int64_t>(words[2]);
  const std::string_view config = text.substr(end + 1);
  if (!grace || !away || parse_number<std::size_t>(words[4]) != config.size()) return {};
  return AgentOrders{std::string(words[0]), Duration(*grace), Duration(*away), std::string(words[3]),
                     std::string(config)};
}

}  // namespace sc
