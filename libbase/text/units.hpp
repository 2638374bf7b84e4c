// Durations and sizes, as people write and read them.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "libbase/result.hpp"
#include "libbase/time/time.hpp"

namespace sc {

inline constexpr std::size_t kKiB = 1024;
inline constexpr std::size_t kMiB = 1024 * kKiB;

// Parses a duration such as "200ms", "1.5 s", "1h30m", "0" or Slurm's "HH:MM:SS". An error's message is meant
// to follow the value, as in `has no unit; write "3s" or "3ms"`.
Result<Duration> parse_duration(std::string_view text);
// Parses a size such as "64MiB", "1G" or "4096". K, M, G and T are powers of 1024, however they are spelled.
Result<std::uint64_t> parse_size(std::string_view text);

std::string format_duration(Duration duration);
std::string format_size(std::uint64_t bytes);

}  // namespace sc
