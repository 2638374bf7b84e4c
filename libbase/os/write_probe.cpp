#include "libbase/os/write_probe.hpp"

#include <fcntl.h>

namespace sc {

Result<> probe_write(const Path& folder) {
  const Path path = folder / "probe";
  const Fd file(open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600));
  // The content is too large for the inode, so the write needs a free block.
  const bool written = file && write_all(file.get(), std::string(4 * kKiB, '\n'));
  const int cause = errno;
  unlink(path.c_str());
  if (written) return {};
  return fail(Error{fmt::format("cannot write in {}: {}", folder.native(), errno_text(cause)), cause});
}

}  // namespace sc
