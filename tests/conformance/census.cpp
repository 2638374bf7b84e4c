#include "tests/conformance/census.hpp"

#include <linux/capability.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>

#include "libbase/os/process.hpp"
#include "tests/unit/libbase/checks.hpp"

namespace sc::conformance {
namespace {

using checks::must;

std::ptrdiff_t count_verbs_objects(const std::string& kind) {
  Pipe pipe = must(make_pipe());
  const pid_t tool = must(spawn({"rdma", "resource", "show", kind}, {-1, pipe.write_end.get(), STDERR_FILENO}));
  pipe.write_end.reset();
  const std::string listing = must(read_to_end(pipe.read_end.get(), 16 * kMiB));
  waitpid(tool, nullptr, 0);
  std::ptrdiff_t count = 0;
  // What the tool calls a pid is really the id of the thread that made the object.
  for (const auto& thread : list_folder("/proc/self/task")) {
    const std::string ours = fmt::format(" pid {} ", thread);
    count +=
        std::ranges::count_if(split(listing, '\n'), [&](auto line) { return line.find(ours) != line.npos; });
  }
  return count;
}

std::string pinned_memory() {
  constexpr std::string_view kLabel = "VmPin:";
  const std::string status = must(read_file("/proc/self/status"));
  for (const auto line : split(status, '\n')) {
    if (line.starts_with(kLabel)) return replace_all(std::string(trim(line.substr(kLabel.size()))), " ", "");
  }
  return "unknown";
}

}  // namespace

void drop_locking_privilege() {
  __user_cap_header_struct header{.version = _LINUX_CAPABILITY_VERSION_3};
  std::array<__user_cap_data_struct, _LINUX_CAPABILITY_U32S_3> sets{};
  syscall(SYS_capget, &header, sets.data());
  sets[0].effective &= ~(1U << CAP_IPC_LOCK);
  syscall(SYS_capset, &header, sets.data());
}

std::string take_census(Transport transport) {
  std::string census =
      fmt::format("descriptors={} pinned={}", list_folder("/proc/self/fd").size(), pinned_memory());
  if (transport != Transport::kRdma) return census;
  for (const char* kind : {"qp", "mr", "cm_id"})
    census += fmt::format(" {}={}", kind, count_verbs_objects(kind));
  return census;
}

LockedMemoryLimit::LockedMemoryLimit(std::size_t bytes) {
  getrlimit(RLIMIT_MEMLOCK, &before_);
  const rlimit lowered{std::min<rlim_t>(bytes, before_.rlim_max), before_.rlim_max};
  setrlimit(RLIMIT_MEMLOCK, &lowered);
}

LockedMemoryLimit::~LockedMemoryLimit() { setrlimit(RLIMIT_MEMLOCK, &before_); }

}  // namespace sc::conformance
