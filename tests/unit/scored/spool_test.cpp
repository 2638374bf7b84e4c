// Tests writing, compressing and reading the spool, and its gaps.
#include "scored/attempt/spool.hpp"

#include <random>

#include <gmock/gmock.h>

#include "tests/unit/scratch_folder.hpp"

namespace sc::test {
namespace {

constexpr std::uint64_t kNoReader = std::numeric_limits<std::int64_t>::max();
constexpr std::size_t kRecordBytes = 16 * kKiB;

// Returns random text. The fewer the letters, the better it compresses.
std::string make_text(std::size_t bytes, unsigned letters) {
  std::minstd_rand random(letters);
  std::string text(bytes, '\0');
  for (char& letter : text) letter = static_cast<char>(random() % letters);
  return text;
}

void write_spool(const Path& folder, std::string_view text, std::uint64_t keep_from = kNoReader) {
  SpoolWriter writer(folder, kMiB);
  for (std::size_t at = 0; at < text.size(); at += kRecordBytes)
    writer.append(at, text.substr(at, kRecordBytes), keep_from);
}

// Returns the unbroken ranges of the stream that the spool holds, each under its offset.
std::map<std::uint64_t, std::string> read_all(const Path& folder) {
  std::map<std::uint64_t, std::string> stretches;
  for (std::uint64_t start = 0, offset = 0;;) {
    const SpoolPiece piece = read_spool(folder, offset, 100'000);
    if (piece.data.empty()) return stretches;
    if (piece.offset != offset) start = piece.offset;
    stretches[start] += piece.data;
    offset = piece.offset + piece.data.size();
  }
}

std::uintmax_t disk_bytes(const Path& folder) {
  std::uintmax_t bytes = 0;
  for (const auto& name : list_folder(folder)) bytes += std::filesystem::file_size(folder / name);
  return bytes;
}

TEST(Spool, KeepsTheStartAndTheEndWithOneGapBetween) {
  const ScratchFolder folder;
  const std::string text = make_text(4 * kMiB, 256);
  write_spool(folder.path(), text);
  const auto stretches = read_all(folder.path());
  ASSERT_EQ(stretches.size(), 2);
  const auto& [tail_start, tail] = *stretches.rbegin();
  EXPECT_TRUE(stretches.at(0).size() >= kMiB / 8 && text.starts_with(stretches.at(0)));
  EXPECT_TRUE(tail.size() >= kMiB / 2 && text.substr(tail_start) == tail);
  EXPECT_LE(disk_bytes(folder.path()), kMiB);
  EXPECT_GE(find_spool_tail(folder.path(), 1), tail_start);
}

TEST(Spool, HoldsMoreThanItsLimitOfOutputThatCompresses) {
  const ScratchFolder folder;
  const std::string text = make_text(2 * kMiB, 2);
  write_spool(folder.path(), text);
  EXPECT_TRUE(read_all(folder.path()).at(0) == text);
  const std::uintmax_t while_running = disk_bytes(folder.path());
  compress_spool(folder.path());
  EXPECT_LT(disk_bytes(folder.path()), while_running);
  EXPECT_TRUE(read_all(folder.path()).at(0) == text);
}

TEST(Spool, NeverCutsWhatItsReaderHasNotRead) {
  const ScratchFolder folder;
  const std::string text = make_text(3 * kMiB, 256);
  write_spool(folder.path(), text, kMiB);
  EXPECT_TRUE(read_all(folder.path()).rbegin()->second.ends_with(text.substr(kMiB)));
}

TEST(Spool, WhatTheDiskRefusedOrNeverGotIsAGapToo) {
  const ScratchFolder scratch;
  const Path folder = scratch.path() / "later";
  SpoolWriter writer(folder, kMiB);
  writer.append(0, "lost", kNoReader);
  EXPECT_TRUE(writer.has_skipped());
  EXPECT_FALSE(writer.shows_end());
  ASSERT_TRUE(make_private_folder(folder));
  writer.append(4, "kept", kNoReader);
  writer.append(20, "more", kNoReader);
  EXPECT_THAT(read_all(folder), testing::ElementsAre(testing::Pair(4, "kept"), testing::Pair(20, "more")));
}

TEST(Spool, ADamagedFileIsAGap) {
  const ScratchFolder folder;
  ASSERT_TRUE(replace_file(folder.path() / "0.zst", "no frame"));
  ASSERT_TRUE(replace_file(folder.path() / "90", "kept"));
  EXPECT_THAT(read_all(folder.path()), testing::ElementsAre(testing::Pair(90, "kept")));
}

}  // namespace
}  // namespace sc::test
