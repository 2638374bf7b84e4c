// Identifiers with types of their own, so that the compiler refuses one in place of another.
#pragma once

#include <cstdint>
#include <string>
#include <type_traits>

#include <fmt/core.h>

namespace sc {

// Jobs are numbered from 1. A task of an array is a job too, with an id that task_id() makes.
enum class JobId : std::uint64_t {};
// An attempt's id is random, so that it cannot repeat after the watcher's store is lost.
enum class AttemptId : std::uint64_t {};
// A peer's id names one connection. The same peer gets a new id when it reconnects.
enum class PeerId : std::uint64_t {};

template <typename Id>
constexpr std::underlying_type_t<Id> raw(Id id) {
  return static_cast<std::underlying_type_t<Id>>(id);
}

inline std::string to_string(AttemptId id) { return fmt::format("{:016x}", raw(id)); }

// The low bits of a task's id are its array's number, and the bits above them are its index plus 1.
inline constexpr int kJobNumberBits = 40;
inline constexpr std::uint64_t kMaxJobNumber = (std::uint64_t{1} << kJobNumberBits) - 1;
inline constexpr std::uint32_t kMaxTaskIndex = 4'000'000;

constexpr JobId task_id(JobId array, std::uint32_t index) {
  return JobId{raw(array) | ((std::uint64_t{index} + 1) << kJobNumberBits)};
}
constexpr bool is_task(JobId id) { return raw(id) > kMaxJobNumber; }
// Returns a task's array, or else the job itself.
constexpr JobId whole_job(JobId id) { return JobId{raw(id) & kMaxJobNumber}; }
// The id must be a task's.
constexpr std::uint32_t task_index(JobId id) {
  return static_cast<std::uint32_t>(raw(id) >> kJobNumberBits) - 1;
}

// Orders jobs as they were submitted, with an array's tasks straight after it.
struct BySubmission {
  bool operator()(JobId left, JobId right) const {
    return whole_job(left) != whole_job(right) ? whole_job(left) < whole_job(right) : left < right;
  }
};

// Returns "12" for a job, and "12.3" for a task.
inline std::string to_string(JobId id) {
  return is_task(id) ? fmt::format("{}.{}", raw(whole_job(id)), task_index(id)) : std::to_string(raw(id));
}

}  // namespace sc

template <>
struct fmt::formatter<sc::JobId> : fmt::formatter<fmt::string_view> {
  static auto format(sc::JobId id, fmt::format_context& context) {
    return fmt::format_to(context.out(), "{}", sc::to_string(id));
  }
};
