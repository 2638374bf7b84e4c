// What passes between a keeper and scentry, the first process of a rank's container, one packet at a time:
//
//   scentry   the token
//   keeper    a Handover, with the rank's descriptors, and only under a live lease
//   keeper    the number of a signal for the rank, as one byte, any number of times
//   scentry   a RankNews when the command cannot be run, and one when the rank has ended
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

namespace sc {

inline constexpr std::string_view kEntryProgram = "scentry";
inline constexpr std::string_view kDockerProgram = "scdocker";

// Where the folder that outlasts the container is mounted.
inline constexpr const char* kHomeInside = "/.score/home";

// The only variables that Docker gets to see. scentry shows the token, and the keeper the proof.
inline constexpr const char* kEntryProofVariable = "SCORE_ENTRY_PROOF";
inline constexpr const char* kEntrySocketVariable = "SCORE_ENTRY_SOCKET";
inline constexpr const char* kEntryTokenVariable = "SCORE_ENTRY_TOKEN";

// A file of NAME=value entries, each ended by a zero byte; the rank's three streams; perhaps its PMI socket.
inline constexpr std::size_t kMaxHandedDescriptors = 5;

struct Handover {
  std::uint32_t umask = 0;
  int pmi_number = 0;  // the descriptor that the rank expects
  std::uint64_t proof = 0;
  std::uint64_t open_files = 0;  // the least for the soft limit, like the next
  std::uint64_t stack_bytes = 0;
};

struct RankNews {
  int wait_status = 0;
  int exec_error = 0;  // if not 0, this is about `program`, and the rank has not yet ended
  bool program_exists = false;
  std::array<char, 256> program{};
};

}  // namespace sc
