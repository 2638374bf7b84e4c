// An attempt's output on one node's disk: one stream of records, in files that are named by their offset in it.
//
// Older files are compressed, and are then named OFFSET.zst. To stay within the limit, files are deleted from
// the middle: the start of a run has its settings and its first error, and the end has its last. What the disk
// refuses is skipped. Either way a reader finds a gap in the offsets, and so knows what is missing. Each file
// starts with a record.
#pragma once

#include <deque>

#include "libbase/os/files.hpp"

namespace sc {

class SpoolWriter {
 public:
  // `limit` counts bytes on the disk. It is lowered to a share of the free disk, which alone decides if it is
  // 0.
  SpoolWriter(Path folder, std::uint64_t limit) : folder_(std::move(folder)), configured_limit_(limit) {}

  // Takes whole records. An `offset` past end() leaves a gap. Nothing at or past `keep_from` is deleted.
  void append(std::uint64_t offset, std::string_view records, std::uint64_t keep_from);
  std::uint64_t end() const { return end_; }
  // Whether some output never reached the disk.
  bool has_skipped() const { return has_skipped_; }
  // Whether a reader of the files can tell where the stream ends. After a refusal, that takes an empty file.
  bool shows_end() const { return static_cast<bool>(file_) || end_ == 0; }

 private:
  struct Segment {
    std::uint64_t start = 0;
    std::uint64_t bytes = 0;       // of output
    std::uint64_t disk_bytes = 0;  // counted against the limit
    bool compressed = false;
  };

  std::uint64_t segment_bytes() const;
  void update_limit();
  void begin_segment();
  bool write(std::string_view records);
  void compress_old_segments();
  void delete_from_middle(std::uint64_t keep_from);

  Path folder_;
  std::uint64_t configured_limit_;
  std::uint64_t limit_ = 0;
  std::uint64_t end_ = 0;
  std::uint64_t disk_bytes_ = 0;
  bool has_skipped_ = false;
  std::deque<Segment> segments_;
  Fd file_;  // the last segment
};

struct SpoolPiece {
  std::uint64_t offset = 0;
  std::string data;
};

// Where a record starts, at least `bytes` before the end if that much is kept.
std::uint64_t find_spool_tail(const Path& folder, std::uint64_t bytes);
// The next bytes at or after `offset`; none if the writer has got no further.
SpoolPiece read_spool(const Path& folder, std::uint64_t offset, std::size_t max_bytes);
// Compresses the files of a spool whose writer has ended.
void compress_spool(const Path& folder);
// What this user may still write on the folder's file system.
std::uint64_t free_disk_bytes(const Path& folder);

}  // namespace sc
