// The main function of a program that makes hosts but does not use GoogleTest, such as a benchmark.
#pragma once

#include <functional>
#include <string_view>
#include <vector>

namespace sc::test {

// Runs each of `parts` in a fresh workspace on the real disk. Stops at the first that does not return 0, and
// returns its exit code. If a part throws, the daemons' logs are printed. Without root it returns 77, which
// CTest reads as a skip, or it fails where CI=true.
int run_on_hosts(std::string_view program, const std::vector<std::function<int()>>& parts);

}  // namespace sc::test
