// A small private file system that holds state folders, and that a test can make fail in real ways.
#pragma once

#include <cstdint>

#include "libbase/os/files.hpp"

namespace sc::test {

// Only one Disk may exist at a time. Make it before the Cluster, because each host copies the mounts when it is
// made.
class Disk {
 public:
  // A tmpfs can be filled to the last byte. Only ext4, on a loop device, can be frozen or write-protected.
  enum class Kind : std::uint8_t { kTmpfs, kExt4 };

  // Mounts the disk, and puts these subfolders of `state/` on it. With no size, it is as small as can be.
  Disk(Kind kind, const Words& folders, std::size_t mebibytes = 0);
  Disk(const Disk&) = delete;
  Disk& operator=(const Disk&) = delete;
  ~Disk();

  static bool can_make_ext4();

  const Path& path() const { return path_; }
  void fill() const;
  void make_room() const;
  // Makes every write to the disk's files fail, even to files that are open. A read-only remount would be
  // refused while any are open.
  void set_protected(bool is_protected) const;
  // Makes every write block until thaw_disk(). A blocked writer survives SIGKILL.
  void freeze() const;

 private:
  Path path_;
};

// Undoes Disk::freeze(), and does nothing if no Disk is frozen. The sandbox calls it too, in case a test
// crashes or is killed.
void thaw_disk();

}  // namespace sc::test
