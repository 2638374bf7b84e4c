#include "scored/attempt/spool.hpp"

#include <fcntl.h>
#include <zstd.h>

#include <algorithm>
#include <ranges>

namespace sc {
namespace {

constexpr std::uint64_t kLeastLimit = kMiB;
constexpr std::uint64_t kLargestOwnLimit = 4096 * kMiB;
// A reader decompresses a whole segment for each piece that it wants, so segments are small.
constexpr std::uint64_t kLargestSegment = 2 * kMiB;
// The newest output stays uncompressed, so that a job that writes little pays nothing for compression.
constexpr std::uint64_t kMostPlainBytes = 64 * kMiB;
// A file below this size takes one block of the disk, whether it is compressed or not.
constexpr std::uint64_t kBlockBytes = 4 * kKiB;
constexpr std::string_view kCompressedSuffix = ".zst";

Path file_at(const Path& folder, std::uint64_t start, bool compressed) {
  return folder / fmt::format("{}{}", start, compressed ? kCompressedSuffix : "");
}

// Replaces a segment's file with a compressed one, and returns its size. Returns nothing if that failed, in
// which case the uncompressed file stays.
std::optional<std::uint64_t> compress_segment(const Path& folder, std::uint64_t start) {
  const auto plain = read_file(file_at(folder, start, false));
  if (!plain) return {};
  std::string packed(ZSTD_compressBound(plain->size()), '\0');
  const std::size_t size = ZSTD_compress(packed.data(), packed.size(), plain->data(), plain->size(), 1);
  if (ZSTD_isError(size) != 0) return {};
  packed.resize(size);
  const Path file = file_at(folder, start, true);
  if (!replace_file(file, packed)) {
    unlink((file.native() + ".new").c_str());
    return {};
  }
  unlink(file_at(folder, start, false).c_str());
  return size;
}

// Returns the file's content. A missing or damaged file gives an empty string, which a reader takes for a gap.
std::string decompress(const Path& file) {
  const std::string packed = read_file(file).value_or("");
  const auto size = ZSTD_getFrameContentSize(packed.data(), packed.size());
  if (size > kMostPlainBytes) return {};
  std::string plain(size, '\0');
  if (ZSTD_decompress(plain.data(), plain.size(), packed.data(), packed.size()) != size) return {};
  return plain;
}

std::string read_segment(const Path& folder, std::uint64_t start, std::uint64_t position,
                         std::size_t max_bytes) {
  // The plain file is deleted only once the compressed one is there, so this order cannot miss both.
  const auto file = open_file(file_at(folder, start, false), O_RDONLY);
  if (!file) {
    const std::string plain = decompress(file_at(folder, start, true));
    return position < plain.size() ? plain.substr(position, max_bytes) : "";
  }
  const off_t left = lseek(file->get(), 0, SEEK_END) - static_cast<off_t>(position);
  if (left <= 0) return {};
  std::string data(std::min(max_bytes, static_cast<std::size_t>(left)), '\0');
  const ssize_t count = pread(file->get(), data.data(), data.size(), static_cast<off_t>(position));
  data.resize(static_cast<std::size_t>(std::max<ssize_t>(count, 0)));
  return data;
}

std::vector<std::uint64_t> segment_starts(const Path& folder) {
  std::vector<std::uint64_t> starts;
  for (const auto& name : list_folder(folder)) {
    if (const auto start = parse_number<std::uint64_t>(split(name, '.').front())) starts.push_back(*start);
  }
  std::ranges::sort(starts);
  starts.erase(std::ranges::unique(starts).begin(), starts.end());
  return starts;
}

SpoolPiece read_listed(const Path& folder, std::uint64_t offset, std::size_t max_bytes) {
  const auto starts = segment_starts(folder);
  auto at = std::ranges::upper_bound(starts, offset);
  if (at != starts.begin()) --at;
  SpoolPiece piece{offset, {}};
  for (; at != starts.end() && piece.data.empty(); ++at) {
    piece.offset = std::max(offset, *at);
    piece.data = read_segment(folder, *at, piece.offset - *at, max_bytes);
  }
  return piece;
}

}  // namespace

std::uint64_t SpoolWriter::segment_bytes() const { return std::min(limit_ / 8, kLargestSegment); }

// Fits the limit to the room that others have left on the disk.
void SpoolWriter::update_limit() {
  const std::uint64_t room = free_disk_bytes(folder_) + disk_bytes_;
  if (configured_limit_ == 0) {
    limit_ = std::clamp(room / 8, kLeastLimit, kLargestOwnLimit);
  } else {
    limit_ = std::min(configured_limit_, std::max(room / 3, kLeastLimit));
  }
}

void SpoolWriter::begin_segment() {
  update_limit();
  if (!segments_.empty() && segments_.back().bytes == 0) {
    unlink(file_at(folder_, segments_.back().start, false).c_str());
    segments_.pop_back();
  }
  file_ = open_file(file_at(folder_, end_, false), O_WRONLY | O_CREAT | O_APPEND).value_or(Fd());
  if (file_) segments_.push_back({.start = end_});
}

bool SpoolWriter::write(std::string_view records) {
  if (!file_) return false;
  Segment& last = segments_.back();
  if (!write_all(file_.get(), records)) {
    // A partly written record would be useless and take up room, so it is cut off.
    [[maybe_unused]] const int ignored = ftruncate(file_.get(), static_cast<off_t>(last.bytes));
    return false;
  }
  last.bytes += records.size();
  last.disk_bytes += records.size();
  disk_bytes_ += records.size();
  return true;
}

void SpoolWriter::append(std::uint64_t offset, std::string_view records, std::uint64_t keep_from) {
  const bool leaves_gap = offset != end_;
  has_skipped_ = has_skipped_ || leaves_gap;
  end_ = offset;
  if (!file_ || leaves_gap || segments_.back().bytes >= segment_bytes()) {
    begin_segment();
    compress_old_segments();
    delete_from_middle(keep_from);
  }
  bool written = write(records);
  if (!written) {
    // A new file may work, because a limit on file size refuses only the file that has reached it.
    begin_segment();
    delete_from_middle(keep_from);
    written = write(records);
  }
  end_ += records.size();
  if (written) return;
  // A full disk must not stop the job. An empty file usually still fits, and marks the gap.
  has_skipped_ = true;
  begin_segment();
}

void SpoolWriter::compress_old_segments() {
  const std::uint64_t plain_bytes = std::min(limit_ / 4, kMostPlainBytes);
  for (Segment& segment : std::views::reverse(segments_)) {
    if (segment.compressed) return;
    if (end_ - (segment.start + segment.bytes) < plain_bytes) continue;
    const auto size = compress_segment(folder_, segment.start);
    if (!size) return;
    // Each file is charged a minimum size, which bounds the number of files however well the output compresses.
    const std::uint64_t charge = std::max(*size, segment_bytes() / 16);
    disk_bytes_ = disk_bytes_ - segment.disk_bytes + charge;
    segment.disk_bytes = charge;
    segment.compressed = true;
  }
}

void SpoolWriter::delete_from_middle(std::uint64_t keep_from) {
  // The head, which is always kept, is the first segment and those after it that fit in a quarter of the limit.
  std::size_t middle = 0;
  for (std::uint64_t head_bytes = 0; middle < segments_.size(); ++middle) {
    head_bytes += segments_[middle].disk_bytes;
    if (middle > 0 && head_bytes > limit_ / 4) break;
  }
  while (disk_bytes_ + segment_bytes() > limit_ && middle + 1 < segments_.size()) {
    const Segment& segment = segments_[middle];
    if (segment.start + segment.bytes > keep_from) return;
    unlink(file_at(folder_, segment.start, segment.compressed).c_str());
    disk_bytes_ -= segment.disk_bytes;
    segments_.erase(segments_.begin() + static_cast<std::ptrdiff_t>(middle));
  }
}

std::uint64_t find_spool_tail(const Path& folder, std::uint64_t bytes) {
  const auto starts = segment_starts(folder);
  if (starts.empty()) return 0;
  const auto after = std::ranges::upper_bound(starts, starts.back() - std::min(starts.back(), bytes));
  return after == starts.begin() ? starts.front() : *std::prev(after);
}

SpoolPiece read_spool(const Path& folder, std::uint64_t offset, std::size_t max_bytes) {
  SpoolPiece piece = read_listed(folder, offset, max_bytes);
  // A listing can miss a file that is being made or renamed, so a gap is believed only when it is seen twice.
  if (piece.offset != offset || piece.data.empty()) piece = read_listed(folder, offset, max_bytes);
  return piece;
}

void compress_spool(const Path& folder) {
  for (const std::uint64_t start : segment_starts(folder)) {
    std::error_code missing;
    const auto size = std::filesystem::file_size(file_at(folder, start, false), missing);
    if (!missing && size > kBlockBytes) (void)compress_segment(folder, start);
  }
}

std::uint64_t free_disk_bytes(const Path& folder) {
  std::error_code error;
  const auto space = std::filesystem::space(folder, error);
  return error ? 0 : space.available;
}

}  // namespace sc
