#include "scored/attempt/main_process.hpp"

#include <algorithm>
#include <array>
#include <string_view>

#include "libbase/os/process_tree.hpp"
#include "scored/attempt/container_handover.hpp"

namespace sc {
namespace {

constexpr int kMaxWrappers = 16;
// These are known by name because many of them wait on a pipe, and because a frozen process shows no wait.
constexpr auto kWrappers = std::to_array<std::string_view>(
    {"sh",     "bash",     "dash",       "zsh",        "ksh",        "fish", "busybox", "timeout",
     "time",   "flock",    "make",       "conda",      "micromamba", "uv",   "pixi",    "mamba",
     "poetry", "torchrun", "pt_elastic", "accelerate", "nsys",       "sudo", "scentry"});

std::uint64_t cpu_ticks_below(pid_t top) {
  Pids family = descendants_of({top});
  family.push_back(top);
  std::uint64_t ticks = 0;
  for (const pid_t pid : family) ticks += inspect_process(pid).value_or(ProcessInfo{}).cpu_ticks;
  return ticks;
}

}  // namespace

pid_t main_process_of(pid_t rank) {
  pid_t process = rank;
  for (int depth = 0; depth < kMaxWrappers; ++depth) {
    const ProcessInfo info = inspect_process(process).value_or(ProcessInfo{});
    const bool is_known =
        std::ranges::count(kWrappers, info.name) > 0 || std::ranges::count(kWrappers, program_of(process)) > 0;
    if (!is_known && kernel_wait_of(process) != "do_wait") break;
    Pids children = children_of(process);
    std::erase_if(children, [](pid_t child) { return inspect_process(child).value_or(ProcessInfo{}).dead(); });
    if (children.empty()) break;
    // The first child in a container is the rank. Any other is the guard of a shell, or an orphan.
    if (info.name == kEntryProgram) children.resize(1);
    // In `python train.py | tee log`, the one that matters has done the most work.
    const pid_t busiest = std::ranges::max(children, {}, cpu_ticks_below);
    // A program that waits for a short command of its own is no wrapper.
    if (!is_known && cpu_ticks_below(busiest) < info.cpu_ticks) break;
    process = busiest;
  }
  return process;
}

}  // namespace sc
