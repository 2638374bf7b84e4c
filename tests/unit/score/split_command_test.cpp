#include "score/split_command.hpp"

#include <gtest/gtest.h>

namespace sc {
namespace {

// Returns the options and the command, with " | " between them.
std::string divide(Words arguments) {
  const Words command = take_command(arguments, {"-N", "--name"});
  return join(arguments, " ") + " | " + join(command, " ");
}

TEST(SplitCommand, DashesAreOptional) {
  EXPECT_EQ(divide({"run", "-N", "2", "--", "ls", "-l"}), "run -N 2 | ls -l");
  EXPECT_EQ(divide({"run", "-N", "2", "ls", "-l"}), "run -N 2 | ls -l");
}

TEST(SplitCommand, KnowsWhichOptionsTakeTheNextWord) {
  EXPECT_EQ(divide({"run", "--label", "ls"}), "run --label | ls");
  EXPECT_EQ(divide({"run", "--name", "x", "ls"}), "run --name x | ls");
  EXPECT_EQ(divide({"run", "--name=x", "-N2", "ls"}), "run --name=x -N2 | ls");
  EXPECT_EQ(divide({"run", "-vN", "2", "ls"}), "run -vN 2 | ls");
}

TEST(SplitCommand, LeavesTheCommandAlone) {
  EXPECT_EQ(divide({"run", "echo", "--", "[a,b]", "--help"}), "run | echo -- [a,b] --help");
}

TEST(SplitCommand, AMissingValueIsLeftForTheParser) {
  EXPECT_EQ(divide({"run", "-N"}), "run -N | ");
  EXPECT_EQ(divide({"run", "-N", "--", "ls"}), "run -N | ls");
}

}  // namespace
}  // namespace sc
