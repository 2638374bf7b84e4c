#include "score/why/advice.hpp"

#include <gmock/gmock.h>

#include "score/why/report.hpp"

namespace sc::test {
namespace {

TEST(Advice, NamesTheNcclThatARingNeeds) {
  const Diagnosis found{.attempt = pb::Attempt(), .witness = Witness{"n1", 0}};
  for (const char* line :
       {"NCCL WARN Call to ibv_modify_qp failed with 110 Connection timed out, on dev rocep1s0f0:1",
        "Call to ibv_modify_qp failed with error Connection timed out errno 110"})
    EXPECT_THAT(why_text(found, Words{"Last error:", line}), testing::HasSubstr("2.30.7"));
}

TEST(Advice, IsSilentOnOtherFailures) {
  EXPECT_FALSE(
      advice_for({"Call to ibv_modify_qp failed with error Invalid argument", "Connection timed out"}));
}

}  // namespace
}  // namespace sc::test
