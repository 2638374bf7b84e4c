// Small functions on a job's messages that several programs need.
#pragma once

#include <cstdint>
#include <limits>
#include <optional>

#include "libcomm/proto/job.pb.h"

namespace sc {

inline constexpr std::uint32_t kRestartAlways = std::numeric_limits<std::uint32_t>::max();
inline constexpr std::uint32_t kMaxRestartsInWindow = 1000;
inline constexpr std::uint32_t kMaxDevicesPerRank = 1024;
inline constexpr std::int32_t kMaxPriority = 1000;  // The lowest priority is its negative.
inline constexpr int kMaxAwaitedJobs = 64;

inline bool is_elastic(const pb::JobSpec& spec) { return spec.max_nodes() > 0; }

// Returns whether the job may start again after a failure.
inline bool may_recover(const pb::JobSpec& spec) { return spec.max_restarts() > 0 || is_elastic(spec); }
// Returns whether the job can ever have a second attempt.
inline bool may_restart(const pb::JobSpec& spec) { return may_recover(spec) || spec.preemptible(); }

// Returns how many cores each rank holds, which no other job is given.
inline std::uint32_t cores_per_rank(const pb::JobSpec& spec) {
  return spec.cpus_per_rank() == 0 && spec.bind() == pb::JobSpec::BIND_CORE ? 1 : spec.cpus_per_rank();
}

// Returns whether the ranks are given GPUs or CPUs of their own.
inline bool has_devices(const pb::JobSpec& spec) {
  return spec.gpus_per_rank() > 0 || cores_per_rank(spec) > 0 || spec.bind() == pb::JobSpec::BIND_NUMA;
}

inline bool watches_progress(const pb::JobSpec& spec) {
  return spec.hang_timeout() > 0 || spec.startup_timeout() > 0;
}

// Returns how long the job may take to show its first progress, in nanoseconds.
inline std::int64_t startup_limit(const pb::JobSpec& spec) {
  return spec.startup_timeout() > 0 ? spec.startup_timeout() : spec.hang_timeout();
}

// Says that the job's command is missing on a node, and what may help.
inline std::string describe_missing_command(const pb::JobSpec& spec) {
  if (spec.folders().has_sent())
    return "command not found; --send brings only what is in the current folder and is not ignored";
  return "command not found; install it there, or if it is in the current folder, add --send";
}

inline pb::Failure make_failure(pb::Failure::Kind kind, int exit_code, std::string text, std::int64_t stamp,
                                std::optional<std::uint32_t> rank = {}) {
  pb::Failure failure;
  if (rank) failure.set_rank(*rank);
  failure.set_kind(kind);
  failure.set_exit_code(exit_code);
  failure.set_text(std::move(text));
  failure.set_stamp(stamp);
  return failure;
}

// Compares two messages, which Protobuf's lite runtime cannot do by itself.
template <typename Message>
bool same_message(const Message& left, const Message& right) {
  return left.SerializeAsString() == right.SerializeAsString();
}

inline bool takes_input(const pb::JobSpec& spec) { return !spec.no_input() && !spec.has_array(); }

}  // namespace sc
