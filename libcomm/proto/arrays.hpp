// The arithmetic of arrays: which indexes one has, and how its tasks stand. A task's position is its place
// among the indexes, so `--array 10-30:10` has the index 30 at position 2.
#pragma once

#include <optional>

#include "libbase/result.hpp"
#include "libcomm/proto/status.pb.h"

namespace sc {

inline constexpr std::uint32_t kMaxTasks = 100'000;
inline constexpr int kMaxTaskRanges = 1000;

// The other functions need a spec that has passed this check. An error continues a sentence about the array.
Result<> check_array(const pb::ArraySpec& spec);
std::uint32_t task_count(const pb::ArraySpec& spec);
std::uint32_t index_at(const pb::ArraySpec& spec, std::uint32_t position);
std::optional<std::uint32_t> position_of(const pb::ArraySpec& spec, std::uint32_t index);

// These work on a set of tasks, which has one bit for each position.
bool set_has(std::string_view set, std::uint32_t position);
void add_to_set(std::string& set, std::uint32_t position);

// Returns how many tasks have neither begun nor been cancelled.
std::uint32_t tasks_to_begin(const pb::ArrayView& array);
// Adds those that have begun, and are back in the queue.
std::uint32_t tasks_waiting(const pb::ArrayView& array);
// Returns how a task stands that has no record, because it has not begun or has been forgotten.
pb::JobState state_without_record(const pb::ArrayView& array, std::uint32_t position);

// Returns the failed tasks as --array takes them, as in "3,7-9".
std::string failed_indexes(const pb::ArrayView& array);
// Returns words such as "12 of 20 tasks done, 2 failed (3,7), 4 running, 2 waiting".
std::string describe_tasks(const pb::ArrayView& array);

}  // namespace sc
