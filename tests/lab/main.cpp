// Runs the lab's tests inside the sandbox, or skips them if this machine cannot run guests.
#include "libbase/exit_codes.hpp"
#include "libbase/os/process.hpp"
#include "tests/lab/fixture.hpp"
#include "tests/lab/harness/qemu.hpp"

int main(int argc, char** argv) {
  constexpr int kExitSkipped = 77;  // CMakeLists.txt tells CTest that this code means a skip.
  testing::InitGoogleMock(&argc, argv);
  if (GTEST_FLAG_GET(list_tests)) return RUN_ALL_TESTS();
  const std::string missing = sc::test::missing_for_guests();
  if (missing.empty()) return sc::test::run_in_sandbox(sc::test::run_on_ring);
  const bool in_ci = sc::environment_value("CI") == "true";
  fmt::print("The lab needs {}, {}.\n", missing, in_ci ? "and CI may not skip it" : "so its tests are skipped");
  return in_ci ? sc::kExitFailure : kExitSkipped;
}
