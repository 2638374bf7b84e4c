#include "scored/supervisor/sweep.hpp"

#include <algorithm>
#include <csignal>

#include "scored/attempt/containment.hpp"

namespace sc {
namespace {

bool has_entry(pid_t pid, std::string_view list, std::string_view entry) {
  const std::string entries = read_file(fmt::format("/proc/{}/{}", pid, list)).value_or("");
  const auto all = split(entries, '\0');
  return std::ranges::find(all, entry) != all.end();
}

bool belongs_to(const SweepTarget& target, pid_t pid, const ProcessInfo& info) {
  if (info.name == kKeeperProgram) return has_entry(pid, "cmdline", target.mark);
  if (is_container_of(target.mark, pid, info)) return true;
  // A dead keeper's orphans fall to us, even those that cleared their environment. A child with our own name is
  // a keeper that has not reached its exec.
  static const std::string own_name = inspect_process(getpid()).value_or(ProcessInfo{}).name;
  if (info.parent == getpid() && info.name != own_name) {
    return std::ranges::find(target.bystanders, pid) == target.bystanders.end();
  }
  return has_entry(pid, "environ", fmt::format("{}={}", kMarkVariable, target.mark));
}

}  // namespace

Pids sweep_once(const SweepTarget& target) {
  const Containment group(target.files.cgroup(), 0);
  Pids found = group.processes();
  // The search below can be slow, and these need none.
  if (!found.empty()) group.kill_all();
  for (const pid_t pid : all_processes()) {
    const auto info = inspect_process(pid);
    if (!info || info->dead() || pid == getpid() || std::ranges::find(found, pid) != found.end()) continue;
    if (belongs_to(target, pid, *info)) found.push_back(pid);
  }
  const Pids below = descendants_of(found);
  found.insert(found.end(), below.begin(), below.end());
  signal_processes(found, SIGKILL);
  if (found.empty()) group.remove_cgroup();
  return found;
}

}  // namespace sc
