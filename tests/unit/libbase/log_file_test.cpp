// Tests the rotation of the log's file.
#include "libbase/log/log_file.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "tests/unit/scratch_folder.hpp"

namespace sc {
namespace {

class LogFileTest : public testing::Test {
 protected:
  Path path(const char* name) const { return folder.path() / name; }
  std::string contents(const char* name) const { return read_file(path(name)).value_or("(none)"); }

  // Writes the lines, and returns how many failures were reported.
  int write(LogFile& file, const Words& lines) {
    int failures = 0;
    for (const auto& line : lines) {
      failures += file.make_room(line.size(), now += 1min) ? 0 : 1;
      EXPECT_TRUE(write_all(file.fd(), line));
    }
    return failures;
  }

  test::ScratchFolder folder;
  TimePoint now;
};

TEST_F(LogFileTest, RotatesBetweenLinesAndKeepsAsManyAsAsked) {
  ASSERT_TRUE(replace_file(path("log"), "a\n"));
  LogFile file = LogFile::open(path("log"), {.max_bytes = 4, .keep = 2}).value();
  EXPECT_EQ(write(file, {"b\n", "c\n", "d\n", "too long\n", "e\n"}), 0);
  EXPECT_THAT((Words{contents("log"), contents("log.1"), contents("log.2"), contents("log.3")}),
              testing::ElementsAre("e\n", "too long\n", "c\nd\n", "(none)"));
}

TEST_F(LogFileTest, AFailedRotationIsReportedOnceAndLosesNoLine) {
  std::filesystem::create_directories(path("log.1") / "in the way");
  LogFile file = LogFile::open(path("log"), {.max_bytes = 2, .keep = 1}).value();
  EXPECT_EQ(write(file, {"a\n", "b\n", "c\n"}), 1);
  remove_tree(path("log.1"));
  EXPECT_EQ(write(file, {"d\n"}), 0);
  EXPECT_EQ(contents("log.1"), "a\nb\nc\n");
  EXPECT_EQ(contents("log"), "d\n");
}

TEST_F(LogFileTest, FollowsAFileThatWasMovedAndLeavesALinkAlone) {
  LogFile file = LogFile::open(path("log"), {}).value();
  std::filesystem::rename(path("log"), path("moved"));
  write(file, {"a\n"});
  EXPECT_EQ(contents("log"), "a\n");

  std::filesystem::create_symlink(path("moved"), path("link"));
  LogFile linked = LogFile::open(path("link"), {.max_bytes = 2}).value();
  write(linked, {"b\n", "c\n"});
  EXPECT_EQ(contents("moved"), "b\nc\n");
}

}  // namespace
}  // namespace sc
