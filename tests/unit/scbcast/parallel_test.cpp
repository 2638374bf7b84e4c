// Tests the loop that spreads work over threads.
#include "scbcast/server/parallel.hpp"

#include <gtest/gtest.h>

namespace sc {
namespace {

TEST(Parallel, DoesEachPieceOfWorkOnce) {
  for (const std::size_t count : {0U, 1U, 100'000U}) {
    std::vector<int> calls(count);
    for_each_in_parallel(count, [&](std::size_t index) { ++calls[index]; });
    EXPECT_EQ(calls, std::vector<int>(count, 1));
  }
}

}  // namespace
}  // namespace sc
