// The names by which `score` and a node's sccopy find each other's sockets and probes.
#pragma once

#include <string>

#include <fmt/core.h>

namespace sc {

// Returns the abstract socket at which `score keep` calls. `mark` is the value of SCORE_ATTEMPT. The answer is
// one packet: kKeepSucceeded, or else the reason for the failure.
inline std::string keep_socket_name(std::string_view mark) { return fmt::format("@scorewatch-keep-{}", mark); }
inline constexpr std::string_view kKeepSucceeded = "ok";

// A probe is an empty file in a kept folder. Its name ends in a row's number, or in kSubmitterProbe.
inline std::string probe_name(std::uint64_t key, std::string_view whose) {
  return fmt::format(".score-probe-{:016x}-{}", key, whose);
}
inline constexpr std::string_view kSubmitterProbe = "submitter";

}  // namespace sc
