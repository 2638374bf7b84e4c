// Tests the search for a regular expression in a stream of lines.
#include "libbase/text/line_pattern.hpp"

#include <gmock/gmock.h>

namespace sc {
namespace {

TEST(LinePattern, AnchorsToLinesThatEndInEitherWay) {
  LinePattern pattern = *LinePattern::compile(R"(^step \d+$)");
  EXPECT_FALSE(pattern.feed("no step 1\nstep one\n"));
  EXPECT_TRUE(pattern.feed("noise\nstep 2\r\nnoise\n"));
  EXPECT_TRUE(pattern.feed("50%\rstep 3\r"));
}

TEST(LinePattern, JoinsThePiecesOfALineAndCountsItOnce) {
  LinePattern pattern = *LinePattern::compile("loss=[0-9]");
  EXPECT_FALSE(pattern.feed("lo"));
  EXPECT_TRUE(pattern.feed("ss=1"));
  EXPECT_FALSE(pattern.feed("..."));
  EXPECT_FALSE(pattern.feed("\nlo\nss=1\n"));
  EXPECT_TRUE(pattern.feed("loss=2\nnoise\nlos"));
  EXPECT_TRUE(pattern.feed("s=3\n"));
}

TEST(LinePattern, CopesWithStrayBytesAndAnExpressionThatWouldBacktrack) {
  EXPECT_TRUE(LinePattern::compile("step")->feed("\xff\xfe step\n"));
  EXPECT_FALSE(LinePattern::compile("^(a+)+$")->feed(std::string(60'000, 'a') + "b\n"));
}

TEST(LinePattern, SaysWhatIsWrongWithAnExpression) {
  EXPECT_THAT(LinePattern::compile("step (").error().message, testing::HasSubstr("missing )"));
}

}  // namespace
}  // namespace sc
