#include "libbase/log/log_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>

namespace sc {
namespace {

constexpr Duration kRetryPause = 10s;

}  // namespace

Result<LogFile> LogFile::open(const Path& path, Rotation rotation) {
  LogFile file(path, rotation);
  return file.reopen().map([&] { return std::move(file); });
}

Result<> LogFile::reopen() {
  Fd opened(::open(path_.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0640));
  if (!opened) return fail_errno("cannot open the log {}", path_.native());
  fd_ = std::move(opened);
  // Only a plain file is rotated. A device, a pipe or a link, such as /dev/stdout, must not be renamed.
  struct stat named{};
  is_plain_file_ = lstat(path_.c_str(), &named) == 0 && S_ISREG(named.st_mode);
  return {};
}

Result<> LogFile::make_room(std::size_t bytes, TimePoint now) {
  if (!is_plain_file_ || now < next_try_) return {};
  auto done = rotate_if_full(bytes);
  if (!done) next_try_ = now + kRetryPause;
  const bool was_failing = failing_;
  failing_ = !done;
  return was_failing ? Result<>() : done;
}

Result<> LogFile::rotate_if_full(std::size_t bytes) {
  struct stat own{};
  struct stat named{};
  if (fstat(fd(), &own) != 0 || stat(path_.c_str(), &named) != 0 || own.st_ino != named.st_ino) return reopen();
  const auto size = static_cast<std::uint64_t>(own.st_size);
  if (rotation_.max_bytes == 0 || size == 0 || size + bytes <= rotation_.max_bytes) return {};
  // Shift files only up to the first free number, so that a rotation that keeps failing deletes no more of
  // them.
  unsigned last = 1;
  while (last < rotation_.keep && access(old_file(last).c_str(), F_OK) == 0) ++last;
  for (; last > 0; --last) {
    if (rename(old_file(last - 1).c_str(), old_file(last).c_str()) != 0)
      return fail_errno("cannot rename {} to {}", old_file(last - 1).native(), old_file(last).native());
  }
  return reopen();
}

Path LogFile::old_file(unsigned number) const {
  return number == 0 ? path_ : Path(fmt::format("{}.{}", path_.native(), number));
}

}  // namespace sc
