// The log's file, which is renamed to FILE.1 when it is full. Its calls block, so only the log's thread uses
// it.
#pragma once

#include "libbase/os/files.hpp"

namespace sc {

struct Rotation {
  std::uint64_t max_bytes = 64 * kMiB;  // 0 means that the file is never rotated.
  unsigned keep = 4;                    // How many old files to keep.
};

class LogFile {
 public:
  static Result<LogFile> open(const Path& path, Rotation rotation);

  // Rotates if `bytes` more would pass the limit, and reopens the path if someone else has moved the file. Of a
  // run of failures only the first is returned, and fd() stays usable.
  Result<> make_room(std::size_t bytes, TimePoint now);
  int fd() const { return fd_.get(); }

 private:
  LogFile(Path path, Rotation rotation) : path_(std::move(path)), rotation_(rotation) {}

  Result<> reopen();
  Result<> rotate_if_full(std::size_t bytes);
  Path old_file(unsigned number) const;

  Path path_;
  Rotation rotation_;
  Fd fd_;
  bool is_plain_file_ = false;
  bool failing_ = false;
  TimePoint next_try_;
};

}  // namespace sc
