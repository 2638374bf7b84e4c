#include "libtopo/names.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include <fmt/core.h>

namespace sc::topo {
namespace {

// These are in the order of PortState.
constexpr std::array kPortStates{"", "down", "init", "armed", "active"};

struct Generation {
  Speed speed;
  std::string_view name;
  double lane_gbps;
};

constexpr std::array kGenerations{Generation{Speed::kUnknown, "", 0},     Generation{Speed::kSdr, "SDR", 2.5},
                                  Generation{Speed::kDdr, "DDR", 5},      Generation{Speed::kQdr, "QDR", 10},
                                  Generation{Speed::kFdr10, "FDR10", 10}, Generation{Speed::kFdr, "FDR", 14},
                                  Generation{Speed::kEdr, "EDR", 25},     Generation{Speed::kHdr, "HDR", 50},
                                  Generation{Speed::kNdr, "NDR", 100},    Generation{Speed::kXdr, "XDR", 200}};

const Generation& generation_of(Speed speed) { return kGenerations.at(static_cast<std::size_t>(speed)); }

template <typename Predicate>
std::optional<Speed> find_speed(Predicate matches) {
  const auto* const found = std::find_if(kGenerations.begin() + 1, kGenerations.end(), std::move(matches));
  return found == kGenerations.end() ? std::nullopt : std::optional(found->speed);
}

}  // namespace

std::string_view speed_name(Speed speed) { return generation_of(speed).name; }

std::optional<Speed> speed_named(std::string_view name) {
  return find_speed([wanted = to_lower(name)](const Generation& one) { return to_lower(one.name) == wanted; });
}

std::optional<Speed> speed_of_lane(double gbps) {
  // Encoding adds up to 6.25% to the round figure.
  return find_speed([gbps](const Generation& one) { return std::abs(gbps / one.lane_gbps - 1) < 0.1; });
}

double rate_gbps(Signalling signalling) { return signalling.width * generation_of(signalling.speed).lane_gbps; }

std::string to_text(Signalling signalling) {
  if (!signalling.is_known()) return {};
  return std::to_string(signalling.width).append("x").append(speed_name(signalling.speed));
}

std::optional<Signalling> parse_signalling(std::string_view text) {
  const auto times = text.find_first_of("xX");
  if (times == std::string_view::npos) return {};
  const auto width = parse_number<unsigned>(text.substr(0, times));
  const auto speed = speed_named(text.substr(times + 1));
  if (!width || !speed) return {};
  return Signalling{*width, *speed};
}

Signalling filled_from(Signalling partial, Signalling rest) {
  return {partial.width != 0 ? partial.width : rest.width,
          partial.speed != Speed::kUnknown ? partial.speed : rest.speed};
}

std::string to_text(Guid guid) { return fmt::format("{:#018x}", static_cast<std::uint64_t>(guid)); }

std::optional<Guid> parse_guid(std::string_view text) {
  if (text.starts_with("0x") || text.starts_with("0X")) text.remove_prefix(2);
  std::string digits(text);
  std::erase(digits, ':');
  std::uint64_t number = 0;
  const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), number, 16);
  if (error != std::errc() || end != digits.data() + digits.size()) return {};
  return Guid{number};
}

std::string_view to_text(PortState state) { return kPortStates.at(static_cast<std::size_t>(state)); }

PortState parse_port_state(std::string_view text) {
  const std::string lower = to_lower(text);
  for (const auto state : {PortState::kDown, PortState::kInit, PortState::kArmed, PortState::kActive}) {
    if (lower.find(to_text(state)) != std::string::npos) return state;
  }
  return PortState::kUnknown;
}

std::string_view to_text(LinkLayer layer) {
  if (layer == LinkLayer::kUnknown) return {};
  return layer == LinkLayer::kInfiniBand ? "infiniband" : "ethernet";
}

LinkLayer parse_link_layer(std::string_view text) {
  const std::string lower = to_lower(trim(text));
  if (lower == "infiniband" || lower == "ib") return LinkLayer::kInfiniBand;
  return lower == "ethernet" ? LinkLayer::kEthernet : LinkLayer::kUnknown;
}

std::string to_text(const HostInterface& where) {
  return where.host.empty() ? where.interface : where.host + ":" + where.interface;
}

}  // namespace sc::topo
