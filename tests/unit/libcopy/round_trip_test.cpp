// Folders go into a part on a real disk, and come out again.
#include <gmock/gmock.h>

#include "libcomm/job/part_names.hpp"
#include "libcopy/part_builder.hpp"
#include "libcopy/tree_writer.hpp"
#include "tests/unit/scratch_folder.hpp"
#include "tests/unit/seeded.hpp"

namespace sc {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::UnorderedElementsAre;
using Contents = std::map<std::string, std::string>;

// Describes every entry of a folder by its mode and its content.
Contents contents_of(const Path& folder) {
  Contents found;
  std::error_code missing;
  for (const auto& entry : fs::recursive_directory_iterator(folder, missing)) {
    std::string& text = found[entry.path().lexically_relative(folder)];
    if (entry.is_symlink()) {
      text = "link to " + fs::read_symlink(entry.path()).native();
    } else {
      text = fmt::format("{:o} {}", static_cast<int>(entry.status().permissions()),
                         entry.is_directory() ? "folder" : read_file(entry.path()).value());
    }
  }
  return found;
}

// Few names are used, so that two random trees collide, and in every way.
void grow_tree(Dice& dice, const Path& root) {
  const Words names{"a", "a b", "a-b", "\xff\n", "b"};
  const std::vector<std::size_t> sizes{0, 1, 100, 5000, 5000, 200 * kKiB};
  std::vector<Path> folders{root};
  fs::create_directory(root);
  for (int count = 0; count < 15; ++count) {
    const Path path = dice.one_of(folders) / dice.one_of(names);
    if (fs::exists(fs::symlink_status(path))) continue;
    const std::size_t kind = dice.up_to(3);
    if (kind == 0) {
      fs::create_directory(folders.emplace_back(path));
    } else if (kind == 1) {
      fs::create_directory_symlink(root.parent_path() / "outside", path);
    } else {
      ASSERT_TRUE(replace_file(path, dice.bytes(dice.one_of(sizes))));
      fs::permissions(path, static_cast<fs::perms>(0600 | dice.up_to(0177)));
      fs::last_write_time(path, fs::file_time_type(std::chrono::seconds(dice.up_to(1'000'000))));
    }
  }
}

class Bench {
 public:
  Path path(const std::string& name) const { return scratch_.path() / name; }
  PartStore& store() { return store_; }

  Result<> read(const std::string& name, const Listing* stale = nullptr) {
    FileTree tree(path("from"), 0);
    Listing listing;
    if (auto listed = tree.list(listing); !listed) return listed;
    if (auto begun = store_.begin(name); !begun) return begun;
    PartBuilder builder([this](const ObjectId& id, std::string_view content) {
      return store_.add_known(id) ? Result<>() : store_.add(id, encode_object(content));
    });
    for (const auto& [entry, state] : stale != nullptr ? *stale : listing) {
      if (const auto done = builder.read(tree, entry, state, Rigour::kAsListed); !done)
        return fail(done.error());
    }
    parts_.Clear();
    parts_.Add()->set_name(name);
    parts_[0].set_root(builder.finish().value());
    return store_.seal();
  }

  // Makes the folder "to" equal to the part that was read last.
  Result<> write() {
    const StoreAccess access{loop_, credentials_, Transport::kTcp, 0, [] { return Result<>(); }};
    const CopyPeers nobody;
    PartReader reader(access, nobody, &store_);
    const auto manifest = reader.read_manifest(parts_[0]);
    if (!manifest) return fail(manifest.error());
    const std::vector manifests{*manifest};
    const EntryMap wanted = merge_parts(manifests).entries;
    FileTree tree(path("to"), 0);
    Listing unwanted;
    if (auto listed = tree.list(unwanted); !listed) return listed;
    std::erase_if(unwanted, [&](const auto& entry) { return wanted.contains(entry.first); });
    Aside aside(path("aside"));
    return write_tree(tree, wanted, unwanted, {reader, parts_, progress}, aside);
  }

  CopyProgress progress;

 private:
  test::ScratchFolder scratch_;
  EventLoop loop_;
  Credentials credentials_ = Credentials::from_ticket({"copies/", "key"}).value();
  PartStore store_{scratch_.path() / "job"};
  google::protobuf::RepeatedPtrField<pb::Part> parts_;
};

TEST(RoundTripTest, AnyFolderBecomesAnyOtherAndLosesNothingOnTheWay) {
  for_each_seed(40, [](Dice& dice) {
    Bench bench;
    fs::create_directory(bench.path("outside"));
    grow_tree(dice, bench.path("from"));
    grow_tree(dice, bench.path("to"));
    const Contents before = contents_of(bench.path("to"));
    ASSERT_TRUE(bench.read("1-1-0"));
    const auto written = bench.write();
    ASSERT_TRUE(written) << written.error().message;

    Contents after = contents_of(bench.path("to"));
    Contents aside = contents_of(bench.path("aside"));
    EXPECT_TRUE(after == contents_of(bench.path("from")));
    EXPECT_THAT(list_folder(bench.path("outside")), IsEmpty());
    // A file whose content stays may get a new mode.
    const auto content = [](const std::string& text) { return text.substr(text.find(' ') + 1); };
    for (const auto& [path, text] : before)
      EXPECT_TRUE(content(after[path]) == content(text) || aside[path] == text) << path;

    bench.progress = {};
    ASSERT_TRUE(bench.write());
    EXPECT_EQ(bench.progress.total, 0U);
    EXPECT_FALSE(fs::exists(bench.path("aside.2")));
  });
}

TEST(RoundTripTest, AFileThatHasChangedSinceItWasListedVoidsThePart) {
  Bench bench;
  fs::create_directory(bench.path("from"));
  ASSERT_TRUE(replace_file(bench.path("from/model"), "whole"));
  Listing listing;
  ASSERT_TRUE(FileTree(bench.path("from"), 0).list(listing));
  ASSERT_TRUE(replace_file(bench.path("from/model"), "other"));
  EXPECT_EQ(bench.read("1-1-0", &listing).error().code, kChangedWhileRead);
  fs::remove(bench.path("from/model"));
  EXPECT_EQ(bench.read("1-2-0", &listing).error().code, kChangedWhileRead);
}

TEST(RoundTripTest, ADamagedObjectLeavesTheFolderAsItWas) {
  Bench bench;
  const std::string piece(kMaxObjectBytes, 'x');
  for (const char* folder : {"from", "to"}) fs::create_directory(bench.path(folder));
  ASSERT_TRUE(replace_file(bench.path("from/model"), piece + "tail"));
  ASSERT_TRUE(replace_file(bench.path("to/model"), "mine"));
  ASSERT_TRUE(bench.read("1-1-0"));
  EXPECT_LT(bench.store().get("1-1-0", id_of(piece)).value().size(), kKiB) << "it is compressed";
  for (const auto& object : fs::directory_iterator(bench.path("job/parts/1-1-0"))) {
    if (read_file(object.path()) == encode_object(piece)) {
      ASSERT_TRUE(replace_file(object.path(), encode_object("rot")));
    }
  }
  EXPECT_THAT(bench.write().error().message, HasSubstr("no node"));
  EXPECT_EQ(contents_of(bench.path("to")), (Contents{{"model", "600 mine"}}));
}

TEST(RoundTripTest, PruningSparesLivePartsAndThoseThatMayYetBeCommitted) {
  Bench bench;
  for (const char* name :
       {"sent", "1-0-0", "1-4-0", "2-0-1", "2-5-0", "2-6-0", "3-0-0", "3-7-0", "3-8-0", "3-9-0", "4-10-0"})
    ASSERT_TRUE(bench.read(name));
  pb::Retention retention;
  retention.set_attempt(3);
  retention.set_closed_round(8);
  for (const auto& [attempt, round] : {std::pair(3U, 7U), std::pair(2U, 5U)}) {
    pb::Generation& live = *retention.add_live();
    live.set_attempt(attempt);
    live.set_round(round);
  }
  bench.store().prune(retention);
  EXPECT_THAT(list_folder(bench.path("job/parts")),
              UnorderedElementsAre("sent", "2-0-1", "2-5-0", "3-0-0", "3-7-0", "3-9-0", "4-10-0"));
  EXPECT_TRUE(bench.write()) << "the object that the parts shared is still there";
}

}  // namespace
}  // namespace sc
