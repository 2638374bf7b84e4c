#include "scored/supervisor/sweep.hpp"

#include <algorithm>
#include <csignal>

#include "scored/attempt/containment.hpp"
#include "scored/attempt/rank_target.hpp"

namespace sc {
namespace {

bool has_entry(pid_t pid, std::string_view list, std::string_view entry) {
  const std::string entries = read_file(fmt::format("/proc/{}/{}", pid, list)).value_or("");
  const auto all = split(entries, '\0');
  return std::ranges::find(all, entry) != all.end();
}

bool belongs_to(const SweepTarget& target, pid_t pid, const ProcessInfo& info) {
  if (info.name == kKeeperProgram) {
    const std::string spare_mark = target.files.spare_mark();
    return has_entry(pid, "cmdline", target.mark) ||
           (!spare_mark.empty() && has_entry(pid, "cmdline", spare_mark));
  }
  if (info.name == kHardwareProgram || info.name == kStackProgram) return false;
  if (is_container_of(target.mark, pid, info)) return true;
  // A dead keeper's orphans become scored's children, so they are found even if they cleared their environment.
  // A child with scored's own name is no orphan, but a new keeper that has not reached its exec.
  static const std::string own_name = inspect_process(getpid()).value_or(ProcessInfo{}).name;
  if (info.parent == getpid() && info.name != own_name) {
    return std::ranges::find(target.bystanders, pid) == target.bystanders.end();
  }
  return has_entry(pid, "environ", fmt::format("{}={}", kMarkVariable, target.mark));
}

}  // namespace

std::string sweep_once(const SweepTarget& target) {
  // The lock is tried first: once it is free, no keeper can add to what the search finds.
  const bool is_locked = target.files.is_locked();
  const Containment group(target.files.cgroup(), 0);
  Pids found = group.processes();
  // The processes in the cgroup are killed at once, since the search for the others can be slow.
  if (!found.empty()) group.kill_all();
  for (const pid_t pid : all_processes()) {
    const auto info = inspect_process(pid);
    if (!info || info->dead() || pid == getpid() || std::ranges::find(found, pid) != found.end()) continue;
    if (belongs_to(target, pid, *info)) found.push_back(pid);
  }
  const Pids below = descendants_of(found);
  found.insert(found.end(), below.begin(), below.end());
  signal_processes(found, SIGKILL);
  if (!found.empty()) return describe_processes(found);
  group.remove_cgroup();
  return is_locked ? "the process that holds its lock" : "";
}

}  // namespace sc
