// The paths that --keep takes.
#include "score/folders/kept_paths.hpp"

#include <gmock/gmock.h>

namespace sc {
namespace {

TEST(KeptPathsTest, APathMeansTheSameHoweverItIsTyped) {
  pb::FolderSpec folders;
  for (const char* text : {"out", "out/", "./out", "out/.", "x/../out//", "a/b/", "/data/runs/", "../up"})
    EXPECT_TRUE(add_kept_path(folders, text)) << text;
  EXPECT_THAT(folders.kept(), testing::ElementsAre("out", "a/b", "/data/runs", "../up"));
  EXPECT_EQ(fetched_name("a/b"), "a/b");
  EXPECT_EQ(fetched_name("/data/runs"), "runs");
  EXPECT_EQ(fetched_name("../up"), "up");
}

TEST(KeptPathsTest, APathThatWouldCollideOrLeaveTheSentFolderIsRefused) {
  pb::FolderSpec folders;
  ASSERT_TRUE(add_kept_path(folders, "out"));
  const std::map<std::string, std::string> refusals{{"", "is empty"},      {"/", "no name"},
                                                    {"..", "no name"},     {"out/a", "overlaps out"},
                                                    {".", "overlaps out"}, {"/data/out", "same place"},
                                                    {"~/out", "expanded"}};
  for (const auto& [text, cause] : refusals)
    EXPECT_THAT(add_kept_path(folders, text).error().message, testing::HasSubstr(cause)) << text;
  ASSERT_TRUE(add_kept_path(folders, "../up"));
  EXPECT_TRUE(check_kept_paths(folders, false));
  EXPECT_THAT(check_kept_paths(folders, true).error().message, testing::HasSubstr("absolute path"));
}

TEST(KeptPathsTest, PathsFromAForgedJobAreNotFetched) {
  for (const Words& paths : {Words{"a/../../etc"}, Words{"/x/.."}, Words{""}, Words{"/x/"},
                             Words{"a", "a/link"}, Words{".", "/x/link"}}) {
    pb::FolderSpec folders;
    folders.mutable_kept()->Add(paths.begin(), paths.end());
    EXPECT_FALSE(check_fetched_names(folders)) << paths.front();
  }
}

}  // namespace
}  // namespace sc
