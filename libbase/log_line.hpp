// A log line as a plain value, so that a core can return one without doing I/O.
#pragma once

#include <cstdint>
#include <string>

namespace sc {

enum class Level : std::uint8_t { kInfo, kWarning, kError };

struct LogLine {
  Level level = Level::kInfo;
  std::string node;  // The node that the line is about. Empty means the daemon's own.
  std::string message;
};

}  // namespace sc
