// Collects what the sanitizers report, since a test may kill or restart a program without reading its stderr.
#pragma once

#include <map>

#include "libbase/os/files.hpp"

namespace sc::test {

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
inline constexpr bool kIsSanitized = true;
#else
inline constexpr bool kIsSanitized = false;
#endif

// Returns the environment variables that send each report to a file in `folder`.
std::map<std::string, std::string> sanitizer_variables(const Path& folder);
// Prints the reports in `folder`. Returns a failure if there are any, and otherwise `exit_code`.
int with_sanitizer_reports(const Path& folder, int exit_code);

}  // namespace sc::test
