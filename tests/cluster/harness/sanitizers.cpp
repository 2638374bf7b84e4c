#include "tests/cluster/harness/sanitizers.hpp"

#include "libbase/exit_codes.hpp"
#include "libbase/os/process.hpp"
#include "tests/cluster/harness/workspace.hpp"

namespace sc::test {

std::map<std::string, std::string> sanitizer_variables(const Path& folder) {
  std::map<std::string, std::string> variables;
  for (const char* name : {"ASAN_OPTIONS", "TSAN_OPTIONS", "UBSAN_OPTIONS"})
    variables[name] = fmt::format("{}:log_path={}/report", environment_value(name), folder.native());
  return variables;
}

int with_sanitizer_reports(const Path& folder, int exit_code) {
  for (const auto& name : list_folder(folder)) {
    // Not every file is a report. A sanitizer also writes notes, such as that a kill cut its leak check short.
    const std::string report = contents(folder / name);
    if (!contains(report, "SUMMARY: ") && !contains(report, "runtime error: ")) continue;
    fmt::print("{}", report);
    exit_code = kExitFailure;
  }
  return exit_code;
}

}  // namespace sc::test
