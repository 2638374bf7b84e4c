// How the parts of several nodes become one tree.
#include "libcopy/merge.hpp"

#include <sys/stat.h>

#include <gmock/gmock.h>

namespace sc {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

class MergeTest : public testing::Test {
 protected:
  pb::Entry& add(std::size_t part, const std::string& path, mode_t type, const std::string& content = "",
                 std::int64_t modified = 0) {
    pb::Entry& entry = *parts_[part].add_entries();
    entry.set_path("0/" + path);
    entry.set_mode(type);
    entry.set_content(content);
    entry.set_modified(modified);
    return entry;
  }
  void inherit(std::size_t part, const std::string& path, mode_t type) {
    add(part, path, type, type == S_IFDIR ? "" : "old", 100).set_is_inherited(true);
  }

  static std::string describe(const PartEntry& one) {
    return one.entry->path().substr(2) + "=" + one.entry->content();
  }
  std::vector<std::string> merged() const {
    std::vector<std::string> found;
    for (const auto& entry : merge_parts(parts_).entries) found.push_back(describe(entry.second));
    return found;
  }
  std::vector<std::string> overruled() const {
    std::vector<std::string> found;
    for (const PartEntry& one : merge_parts(parts_).overruled) found.push_back(describe(one));
    return found;
  }

  std::vector<pb::Manifest> parts_{2};
};

TEST_F(MergeTest, AWrittenFileBeatsAnInheritedOneWhateverTheClocksSay) {
  inherit(0, "model", S_IFREG);
  add(1, "model", S_IFREG, "new", 1);
  EXPECT_THAT(merged(), ElementsAre("model=new"));
  EXPECT_THAT(overruled(), IsEmpty());
}

TEST_F(MergeTest, TheLastWriterWinsAndADifferentLoserIsNamed) {
  add(0, "log", S_IFREG, "early", 1);
  add(1, "log", S_IFREG, "late", 2);
  add(0, "same", S_IFREG, "x", 1);
  add(1, "same", S_IFREG, "x", 2);
  EXPECT_THAT(merged(), ElementsAre("log=late", "same=x"));
  EXPECT_THAT(overruled(), ElementsAre("log=early"));
}

TEST_F(MergeTest, WhatOneNodeDeletesIsGoneUnlessAnotherHasWrittenThere) {
  for (const char* path : {"0/a", "0/a/x", "0/b", "0/b/x", "0/c"}) parts_[0].add_deleted(path);
  for (const std::string folder : {"a", "b"}) {
    inherit(1, folder, S_IFDIR);
    inherit(1, folder + "/x", S_IFREG);
  }
  add(1, "b/y", S_IFREG, "new");
  add(1, "c", S_IFREG, "new");
  EXPECT_THAT(merged(), ElementsAre("b=", "b/y=new", "c=new"));
  EXPECT_THAT(overruled(), IsEmpty());
}

TEST_F(MergeTest, NothingEndsUpBelowALink) {
  add(0, "a", S_IFLNK, "/etc", 9);
  add(0, "a/passwd", S_IFREG, "evil");
  add(0, "b", S_IFLNK, "/etc", 9);
  add(1, "b", S_IFDIR);
  add(1, "b/file", S_IFREG, "good");
  EXPECT_THAT(merged(), ElementsAre("a=/etc", "b=", "b/file=good"));
}

TEST_F(MergeTest, AManifestWithAPathThatLeavesItsFolderIsRefused) {
  using namespace std::string_literals;
  pb::Entry& entry = add(0, "a/..b", S_IFREG);
  EXPECT_TRUE(check_manifest(parts_[0]));
  for (const std::string& path :
       {"0/.."s, "0/a/../../b"s, "/etc/passwd"s, "0//a"s, "0/./a"s, "0"s, "0/"s, "0/..\0a"s}) {
    entry.set_path(path);
    EXPECT_FALSE(check_manifest(parts_[0])) << path;
  }
  entry.set_path("0/device");
  entry.set_mode(S_IFBLK);
  EXPECT_FALSE(check_manifest(parts_[0]));
}

}  // namespace
}  // namespace sc
