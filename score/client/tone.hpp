// What a line of text means, for a terminal that can show it. The words always say the same.
#pragma once

#include <unistd.h>

#include <cstdint>

#include "libbase/os/process.hpp"

namespace sc {

enum class Tone : std::uint8_t { kPlain, kHeading, kWarning, kBad };

// See no-color.org.
inline bool wants_colour() {
  return isatty(STDOUT_FILENO) == 1 && environment_value("NO_COLOR").empty() &&
         environment_value("TERM") != "dumb";
}

}  // namespace sc
