#include "libbase/os/process_tree.hpp"

#include <csignal>
#include <ranges>
#include <set>

#include "libbase/os/files.hpp"

namespace sc {
namespace {

// Finds children by reading every process, which is the only way on a kernel without CONFIG_PROC_CHILDREN.
Pids scan_for_children(pid_t parent) {
  Pids children = all_processes();
  std::erase_if(children,
                [&](pid_t pid) { return inspect_process(pid).value_or(ProcessInfo{}).parent != parent; });
  return children;
}

std::optional<ProcessInfo> read_stat(const Path& file) {
  const std::string stat = read_file(file).value_or("");
  const auto open = stat.find('(');
  const auto close = stat.rfind(") ");  // The name itself may contain parentheses.
  if (open == std::string::npos || close == std::string::npos) return {};
  const auto fields = split(std::string_view(stat).substr(close + 2), ' ');
  if (fields.size() < 18) return {};
  return ProcessInfo{stat.substr(open + 1, close - open - 1),
                     fields[0][0],
                     parse_number<pid_t>(fields[1]).value_or(0),
                     parse_number<long>(fields[17]).value_or(1),
                     parse_number<pid_t>(fields[3]).value_or(0),
                     parse_number<std::uint64_t>(fields[11]).value_or(0) +
                         parse_number<std::uint64_t>(fields[12]).value_or(0)};
}

}  // namespace

std::optional<ProcessInfo> inspect_process(pid_t pid) { return read_stat(fmt::format("/proc/{}/stat", pid)); }

std::optional<ProcessInfo> inspect_thread(pid_t process, pid_t thread) {
  return read_stat(fmt::format("/proc/{}/task/{}/stat", process, thread));
}

std::string kernel_wait_of(pid_t thread) {
  const std::string function = read_file(fmt::format("/proc/{}/wchan", thread)).value_or("");
  // The file reads "0" for a thread that is not waiting.
  return function == "0" ? "" : function;
}

std::string program_of(pid_t pid) { return link_target(fmt::format("/proc/{}/exe", pid)).filename(); }

Pids parse_pids(std::string_view text) {
  Pids pids;
  for (const auto line : split(text, '\n')) {
    for (const auto word : split(line, ' ')) {
      // Only positive numbers are kept, because kill() takes the others for whole groups.
      if (const auto pid = parse_number<pid_t>(word); pid && *pid > 0) pids.push_back(*pid);
    }
  }
  return pids;
}

Pids all_processes() { return parse_pids(join(list_folder("/proc"), " ")); }

Pids children_of(pid_t parent) {
  static const bool kernel_lists_children = access("/proc/thread-self/children", R_OK) == 0;
  if (!kernel_lists_children) return scan_for_children(parent);
  const Path threads = fmt::format("/proc/{}/task", parent);
  std::string listed;
  for (const auto& thread : list_folder(threads))
    listed += read_file(threads / thread / "children").value_or("");
  return parse_pids(listed);
}

Pids descendants_of(const Pids& roots) {
  Pids found = roots;
  std::set<pid_t> seen(roots.begin(), roots.end());
  for (std::size_t next = 0; next < found.size(); ++next) {
    for (const pid_t child : children_of(found[next])) {
      if (!seen.contains(child)) found.push_back(child);
      seen.insert(child);
    }
  }
  return {found.begin() + std::ssize(roots), found.end()};
}

void signal_processes(const Pids& parents_first, int signal) {
  for (const pid_t pid : std::views::reverse(parents_first)) kill(pid, signal);
}

std::string describe_processes(const Pids& pids) {
  constexpr std::size_t kNamed = 5;
  Words parts;
  for (const pid_t pid : pids | std::views::take(kNamed)) {
    const ProcessInfo info = inspect_process(pid).value_or(ProcessInfo{});
    const std::string channel = kernel_wait_of(pid);
    parts.push_back(fmt::format("pid {} ({}, state {}{})", pid, printable(info.name), info.state,
                                channel.empty() ? "" : ", in " + printable(channel)));
  }
  if (pids.size() > kNamed) parts.push_back(fmt::format("and {} more", pids.size() - kNamed));
  return join(parts, ", ");
}

}  // namespace sc
