// Runs the cluster tests inside the sandbox.
#include <gmock/gmock.h>

#include "tests/cluster/harness/sandbox.hpp"

int main(int argc, char** argv) {
  testing::InitGoogleMock(&argc, argv);
  if (GTEST_FLAG_GET(list_tests)) return RUN_ALL_TESTS();
  return sc::test::run_in_sandbox(RUN_ALL_TESTS);
}
