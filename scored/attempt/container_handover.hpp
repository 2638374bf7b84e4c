// The protocol between a keeper and scentry, the first process of a rank's container. Each step is a packet:
//
//   1. scentry sends its token.
//   2. The keeper sends a Handover with the rank's descriptors, but only while it holds a live lease.
//   3. The keeper sends any number of bytes, each a signal for the rank or an Errand.
//   4. scentry sends a RankReport if the command cannot be run, and another when the rank has ended.
#pragma once

#include <sched.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

namespace sc {

inline constexpr std::string_view kEntryProgram = "scentry";
// `scentry --guard FD COMMAND...` guards a shell on the host.
inline constexpr const char* kGuardOption = "--guard";
inline constexpr std::string_view kDockerProgram = "scdocker";

// A folder of the host is mounted here, and outlasts the container.
inline constexpr const char* kHomeInside = "/.score/home";

// These are the only variables that Docker passes into the container. scentry identifies itself with the token,
// and the keeper with the proof.
inline constexpr const char* kEntryProofVariable = "SCORE_ENTRY_PROOF";
// The keeper gives scdocker the job's kept folders in this variable, quoted as for a shell.
inline constexpr const char* kKeptFoldersVariable = "SCORE_KEPT_FOLDERS";
// This is set, to the same as CUDA_VISIBLE_DEVICES, if the job has been given GPUs. A container gets only
// those.
inline constexpr const char* kGpusVariable = "SCORE_GPUS";
inline constexpr const char* kEntrySocketVariable = "SCORE_ENTRY_SOCKET";
inline constexpr const char* kEntryTokenVariable = "SCORE_ENTRY_TOKEN";

enum class Errand : std::uint8_t {
  kTrace = 254,  // A tracer's socket comes with it.
  // With it come a file of variables, three standard streams, the visitor's connection, and a file of the
  // command's words.
  kShell = 255,
};

// With it come a file of NAME=value entries that each end in a zero byte, the rank's three standard streams,
// and a socket for each of `socket_numbers` that is not 0.
struct Handover {
  std::uint32_t umask = 0;
  std::array<int, 2> socket_numbers{};  // The descriptor numbers at which the rank expects its sockets.
  std::uint64_t proof = 0;
  // The rank's soft limits are raised to at least these values.
  std::uint64_t open_files = 0;
  std::uint64_t stack_bytes = 0;
  cpu_set_t cpus{};  // Empty means that the rank is not bound.
};

struct RankReport {
  int wait_status = 0;
  int exec_error = 0;  // An errno if `program` could not be run; 0 if this reports the rank's exit.
  bool program_exists = false;
  std::array<char, 256> program{};
};

}  // namespace sc
