#include "scored/attempt/containment.hpp"

#include <fcntl.h>

#include <algorithm>
#include <csignal>
#include <ranges>
#include <set>

#include "scored/attempt/container_handover.hpp"

namespace sc {
namespace {

// Returns the cgroup `top` and those that ranks have made inside it, parents first.
std::vector<Path> groups_from(const Path& top) {
  std::vector<Path> groups;
  if (top.empty()) return groups;
  groups.push_back(top);
  std::error_code error;
  for (std::filesystem::recursive_directory_iterator at(top, error), end; !error && at != end;
       at.increment(error)) {
    if (at->is_directory(error)) groups.push_back(at->path());
  }
  return groups;
}

}  // namespace

bool is_container_of(std::string_view mark, pid_t pid, const ProcessInfo& info) {
  if (info.name != kEntryProgram) return false;
  const std::string command = read_file(fmt::format("/proc/{}/cmdline", pid)).value_or("");
  const auto words = split(command, '\0');
  return words.size() > 1 && words[1] == mark;
}

Pids find_containers(std::string_view mark) {
  Pids pids = all_processes();
  std::erase_if(pids, [&](pid_t pid) {
    return !is_container_of(mark, pid, inspect_process(pid).value_or(ProcessInfo{}));
  });
  return pids;
}

Pids Containment::trees(bool containers_only) const {
  Pids roots = containers_;
  if (keeper_ > 0 && !containers_only) roots.push_back(keeper_);
  Pids pids = descendants_of(roots);
  pids.insert(pids.begin(), containers_.begin(), containers_.end());
  return pids;
}

bool Containment::write_cgroup(const char* file, std::string_view value) const {
  if (cgroup_.empty()) return false;
  const auto control = open_file(cgroup_ / file, O_WRONLY);
  return control && write_all(control->get(), value);
}

Pids Containment::processes() const {
  Pids pids = trees();
  std::set<pid_t> seen(pids.begin(), pids.end());
  for (const Path& group : groups_from(cgroup_)) {
    for (const pid_t pid : parse_pids(read_file(group / "cgroup.procs").value_or(""))) {
      if (seen.insert(pid).second) pids.push_back(pid);
    }
  }
  std::erase_if(pids, [](pid_t pid) {
    const auto info = inspect_process(pid);
    return !info || info->dead();
  });
  return pids;
}

void Containment::freeze() const {
  const bool cgroup_is_frozen = write_cgroup("cgroup.freeze", "1");
  // Parents are stopped first, so that none sees its child stop. This repeats until no new process is found.
  constexpr int kMaxRounds = 100;
  std::set<pid_t> stopped;
  for (int round = 0; round < kMaxRounds; ++round) {
    const std::size_t before = stopped.size();
    for (const pid_t pid : trees(cgroup_is_frozen)) {
      if (stopped.insert(pid).second) kill(pid, SIGSTOP);
    }
    if (stopped.size() == before) break;
  }
}

bool Containment::is_at_rest() const {
  const std::string events = cgroup_.empty() ? "" : read_file(cgroup_ / "cgroup.events").value_or("");
  if (events.find("frozen 0") != std::string::npos) return false;
  return std::ranges::all_of(trees(events.find("frozen 1") != std::string::npos), [](pid_t pid) {
    const auto info = inspect_process(pid);
    return !info || info->state == 'T' || info->state == 't' || info->state == 'Z';
  });
}

void Containment::thaw() const {
  const bool cgroup_is_thawed = write_cgroup("cgroup.freeze", "0");
  signal_processes(trees(cgroup_is_thawed), SIGCONT);
}

void Containment::signal_all(int signal, const Pids& except) const {
  // A container's first process is spared, because it would forward the signal and the rank would get it twice.
  // The same holds for Podman's conmon, which is the parent of that process.
  std::set<pid_t> spared(containers_.begin(), containers_.end());
  spared.insert(except.begin(), except.end());
  for (const pid_t pid : containers_) spared.insert(inspect_process(pid).value_or(ProcessInfo{}).parent);
  // Parents get the signal first, because a shell whose child has died would go on to its next command.
  for (const pid_t pid : processes()) {
    if (!spared.contains(pid)) kill(pid, signal);
  }
}

void Containment::kill_all() const {
  // cgroup.kill alone is not enough: it needs Linux 5.14, and misses a process that left the cgroup.
  const Pids pids = processes();
  write_cgroup("cgroup.kill", "1");
  signal_processes(pids, SIGKILL);
}

void Containment::remove_cgroup() const {
  // Few ranks make cgroups of their own, so it is rarely necessary to search for them.
  if (rmdir(cgroup_.c_str()) == 0) return;
  const auto groups = groups_from(cgroup_);
  for (const Path& group : std::views::reverse(groups)) rmdir(group.c_str());
}

}  // namespace sc
