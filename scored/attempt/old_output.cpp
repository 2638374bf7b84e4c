#include "scored/attempt/old_output.hpp"

#include <algorithm>
#include <functional>
#include <map>
#include <ranges>

#include "scored/attempt/attempt_files.hpp"
#include "scored/attempt/spool.hpp"

namespace sc {
namespace {

// This many are kept of jobs, and as many again of tasks, so that a sweep pushes out no other job's output.
constexpr std::size_t kKeptAttempts = 1000;
// All old output together may be this many times the configured limit for one attempt.
constexpr std::uint64_t kKeptLimits = 16;

struct OldOutput {
  std::filesystem::file_time_type changed;
  Path folder;
  bool is_of_task = false;
  std::uint64_t bytes = 0;
};

std::vector<OldOutput> find_old_output(const Path& state_folder) {
  std::vector<OldOutput> found;
  std::error_code error;
  for (const auto& attempt : list_folder(state_folder / "output")) {
    if (std::filesystem::exists(state_folder / "attempts" / attempt, error)) continue;
    const Path folder = state_folder / "output" / attempt;
    OldOutput& output = found.emplace_back(OldOutput{std::filesystem::last_write_time(folder, error), folder});
    for (const auto& name : list_folder(folder)) {
      if (name == kTaskMark) output.is_of_task = true;
      const auto size = std::filesystem::file_size(folder / name, error);
      if (!error) output.bytes += size;
    }
  }
  return found;
}

void evict(const Path& state_folder, std::uint64_t free_bytes, std::uint64_t limit) {
  std::vector<OldOutput> outputs = find_old_output(state_folder);
  std::ranges::sort(outputs, std::greater(), &OldOutput::changed);
  std::uint64_t bytes = 0;
  for (const OldOutput& output : outputs) bytes += output.bytes;
  std::uint64_t allowed = (free_bytes + bytes) / 2;
  if (limit != 0) allowed = std::min(allowed, kKeptLimits * limit);
  std::map<bool, std::size_t> counts;
  for (const OldOutput& output : outputs) ++counts[output.is_of_task];
  for (const OldOutput& output : std::views::reverse(outputs)) {
    if (counts[output.is_of_task] <= kKeptAttempts && bytes <= allowed) continue;
    remove_tree(output.folder);
    bytes -= output.bytes;
    --counts[output.is_of_task];
  }
}

}  // namespace

void evict_old_output(const Path& state_folder, std::uint64_t limit) {
  evict(state_folder, free_disk_bytes(state_folder), limit);
}

void halve_old_output(const Path& state_folder) { evict(state_folder, 0, 0); }

}  // namespace sc
