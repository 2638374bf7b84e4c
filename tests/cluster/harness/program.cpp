#include "tests/cluster/harness/program.hpp"

#include <cstdio>

#include "libbase/exit_codes.hpp"
#include "libbase/os/process.hpp"
#include "tests/cluster/harness/sandbox.hpp"
#include "tests/cluster/harness/workspace.hpp"

namespace sc::test {

int run_on_hosts(std::string_view program, const std::vector<std::function<int()>>& parts) {
  constexpr int kExitSkipped = 77;
  (void)setvbuf(stdout, nullptr, _IOLBF, 0);
  const auto confined = [&]() -> int {
    if (sandbox().cgroup.empty()) {
      fmt::print(stderr, "{} needs root and cgroup2, to make its hosts\n", program);
      return environment_value("CI") == "true" ? kExitFailure : kExitSkipped;
    }
    for (const auto& part : parts) {
      const Workspace workspace;
      try {
        if (const int code = part(); code != 0) return code;
      } catch (const std::exception& error) {
        fmt::print(stderr, "{}{}: {}\n", workspace.logs(), program, error.what());
        return kExitFailure;
      }
    }
    return 0;
  };
  return run_in_sandbox(confined, Scratch::kOnDisk);
}

}  // namespace sc::test
