// The spool stores an attempt's output on one node's disk. It is one stream of records, cut into segment files
// that are named by their offset in the stream. Each file starts with a record.
//
// Older files are compressed, and are then named OFFSET.zst. To stay within the limit, files are deleted from
// the middle, because the start of a run shows its settings and first error, and the end shows its last error.
// Output that the disk refuses is skipped. In both cases a reader finds a gap in the offsets, and so knows what
// is missing.
#pragma once

#include <deque>

#include "libbase/os/files.hpp"

namespace sc {

class SpoolWriter {
 public:
  // `limit` counts bytes on the disk, and is lowered to a fraction of the free space. If it is 0, the free
  // space alone sets the limit.
  SpoolWriter(Path folder, std::uint64_t limit) : folder_(std::move(folder)), configured_limit_(limit) {}

  // Appends whole records, with a gap if `offset` is past end(). It deletes nothing at or past `keep_from`.
  void append(std::uint64_t offset, std::string_view records, std::uint64_t keep_from);
  std::uint64_t end() const { return end_; }
  // Returns whether some output never reached the disk.
  bool has_skipped() const { return has_skipped_; }
  // Returns whether a reader of the files can tell where the stream ends. If the disk refused the last write,
  // that depends on whether it still took an empty file to mark the end.
  bool shows_end() const { return static_cast<bool>(file_) || end_ == 0; }

 private:
  struct Segment {
    std::uint64_t start = 0;
    std::uint64_t bytes = 0;       // Of output, before compression.
    std::uint64_t disk_bytes = 0;  // What counts against the limit.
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
  Fd file_;  // The last segment's file.
};

struct SpoolPiece {
  std::uint64_t offset = 0;
  std::string data;
};

// Returns an offset at which a record starts, at least `bytes` before the end if that much is kept.
std::uint64_t find_spool_tail(const Path& folder, std::uint64_t bytes);
// Returns the next bytes at or after `offset`, or none if the writer has got no further.
SpoolPiece read_spool(const Path& folder, std::uint64_t offset, std::size_t max_bytes);
// Compresses the files of a spool whose writer has ended.
void compress_spool(const Path& folder);
// Returns how many bytes this user may still write on the folder's file system.
std::uint64_t free_disk_bytes(const Path& folder);

}  // namespace sc
