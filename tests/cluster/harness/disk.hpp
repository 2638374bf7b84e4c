// A small file system of the test's own, to hold state folders and to fail in real ways.
#pragma once

#include <cstdint>

#include "libbase/os/files.hpp"

namespace sc::test {

// One at a time. Make it before the Cluster, whose hosts copy the mounts.
class Disk {
 public:
  // A tmpfs fills to the last byte. Only ext4, on a loop device, can be frozen or protected.
  enum class Kind : std::uint8_t { kTmpfs, kExt4 };

  // Holds these folders of `state/`.
  Disk(Kind kind, const Words& folders);
  Disk(const Disk&) = delete;
  Disk& operator=(const Disk&) = delete;
  ~Disk();

  static bool can_make_ext4();

  const Path& path() const { return path_; }
  void fill() const;
  void make_room() const;
  // Fails every write to its files, even those that are open, which a remount would refuse to do.
  void set_protected(bool is_protected) const;
  // Every write blocks, and outlives SIGKILL, until thaw_disk().
  void freeze() const;

 private:
  Path path_;
};

// Harmless if there is no Disk, or it is not frozen. The sandbox calls it too, should a test crash or be
// killed.
void thaw_disk();

}  // namespace sc::test
