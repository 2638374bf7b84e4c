#include "libbase/text/units.hpp"

#include <array>
#include <cctype>
#include <charconv>
#include <cmath>
#include <optional>

#include "libbase/text/text.hpp"

namespace sc {
namespace {

// This limit keeps sums of durations, and waits of ten times one, far from overflow.
constexpr Duration kLongest = std::chrono::days(3650);

struct Quantity {
  double number = 0;
  std::string unit;
};

// Takes a number and the letters after it from the front of `text`.
std::optional<Quantity> take_quantity(std::string_view& text) {
  Quantity quantity;
  if (text.empty() || (std::isdigit(static_cast<unsigned char>(text[0])) == 0 && text[0] != '.')) return {};
  const auto [end, error] =
      std::from_chars(text.data(), text.data() + text.size(), quantity.number, std::chars_format::fixed);
  if (error != std::errc()) return {};
  text = trim(text.substr(static_cast<std::size_t>(end - text.data())));
  std::size_t letters = 0;
  while (letters < text.size() && std::isalpha(static_cast<unsigned char>(text[letters])) != 0) ++letters;
  quantity.unit = to_lower(text.substr(0, letters));
  text = trim(text.substr(letters));
  return quantity;
}

std::optional<Duration> duration_unit(std::string_view name) {
  static constexpr std::array<std::pair<std::string_view, Duration>, 5> kUnits{{
      {"ms msec millisecond milliseconds", 1ms},
      {"s sec secs second seconds", 1s},
      {"m min mins minute minutes", 1min},
      {"h hr hrs hour hours", 1h},
      {"d day days", 24h},
  }};
  for (const auto& [spellings, length] : kUnits) {
    for (const auto spelling : split(spellings, ' ')) {
      if (spelling == name) return length;
    }
  }
  return {};
}

}  // namespace

Result<Duration> parse_duration(std::string_view text) {
  text = trim(text);
  if (const auto clock = split(text, ':'); clock.size() == 3 && parse_number<double>(clock[2])) {
    return parse_duration(fmt::format("{}h{}m{}s", clock[0], clock[1], clock[2]));
  }
  const std::string_view whole = text;
  double nanoseconds = 0;
  do {
    const auto quantity = take_quantity(text);
    if (quantity && quantity->unit.empty() && parse_number<double>(whole)) {
      if (quantity->number == 0) return Duration::zero();
      return fail(R"(has no unit; write "{0}s" or "{0}ms")", whole);
    }
    const auto unit = quantity ? duration_unit(quantity->unit) : std::nullopt;
    if (!quantity || !unit) return fail(R"(is not a duration; write it like "200ms", "3s", "5m" or "1h30m")");
    nanoseconds += quantity->number * static_cast<double>(unit->count());
  } while (!text.empty());
  if (nanoseconds > static_cast<double>(kLongest.count())) return fail("is too long; the most is 3650d");
  return Duration(std::llround(nanoseconds));
}

Result<std::uint64_t> parse_size(std::string_view text) {
  text = trim(text);
  if (const auto quantity = take_quantity(text); quantity && text.empty()) {
    double bytes = quantity->number;
    for (const std::string prefix : {"", "k", "m", "g", "t"}) {
      const std::string& unit = quantity->unit;
      if (bytes < 1e18 && (unit == prefix || unit == prefix + "b" || unit == prefix + "ib")) {
        return static_cast<std::uint64_t>(bytes);
      }
      bytes *= 1024;
    }
  }
  return fail(R"(is not a size; write it like "64MiB" or "2GiB")");
}

std::string format_duration(Duration duration) {
  const auto ms = std::chrono::round<std::chrono::milliseconds>(duration).count();
  const auto seconds = (ms + 500) / 1000;
  if (ms < 1000) return fmt::format("{} ms", ms);
  if (seconds < 60) return fmt::format("{:.1f} s", static_cast<double>(ms) / 1000);
  if (seconds < 3600) return fmt::format("{} min {} s", seconds / 60, seconds % 60);
  return fmt::format("{} h {} min", seconds / 3600, seconds % 3600 / 60);
}

std::string format_size(std::uint64_t bytes) {
  if (bytes < kKiB) return fmt::format("{} bytes", bytes);
  if (bytes < kMiB) return fmt::format("{:.1f} KiB", static_cast<double>(bytes) / kKiB);
  return fmt::format("{:.1f} MiB", static_cast<double>(bytes) / kMiB);
}

}  // namespace sc
