// The log's file, which is set aside as FILE.1 when it is full. It blocks, so only the log's thread writes it.
#pragma once

#include "libbase/os/files.hpp"

namespace sc {

struct Rotation {
  std::uint64_t max_bytes = 64 * kMiB;  // 0: never
  unsigned keep = 4;                    // old files
};

class LogFile {
 public:
  static Result<LogFile> open(const Path& path, Rotation rotation);

  // Rotates if `bytes` more would pass the limit, and follows a file that someone else has moved. After a
  // failure, which is returned once, fd() stays as it was.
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
