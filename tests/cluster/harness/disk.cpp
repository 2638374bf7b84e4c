#include "tests/cluster/harness/disk.hpp"

#include <fcntl.h>
#include <linux/fs.h>
#include <sys/ioctl.h>
#include <sys/stat.h>

#include <algorithm>

#include "tests/cluster/harness/process.hpp"
#include "tests/cluster/harness/sandbox.hpp"

namespace sc::test {
namespace {

namespace fs = std::filesystem;

Path mount_point() { return sandbox().scratch / "disk"; }

// Opens the root of the mounted Disk. Returns no descriptor if none is mounted, so that no other file system is
// ever frozen or thawed.
Fd open_disk() {
  struct stat inner{};
  struct stat outer{};
  Fd root = open_file(mount_point(), O_RDONLY | O_DIRECTORY).value_or(Fd());
  const bool is_known = fstat(root.get(), &inner) == 0 && stat(sandbox().scratch.c_str(), &outer) == 0;
  return is_known && inner.st_dev != outer.st_dev ? std::move(root) : Fd();
}

}  // namespace

Disk::Disk(Kind kind, const Words& folders, std::size_t mebibytes) : path_(mount_point()) {
  fs::create_directory(path_);
  if (kind == Kind::kTmpfs) {
    must_run(words(fmt::format("mount -t tmpfs -o size={}m tmpfs", std::max<std::size_t>(mebibytes, 8))) +
             Words{path_});
  } else {
    must_run(words(fmt::format("mkfs.ext4 -q disk.img {}m", std::max<std::size_t>(mebibytes, 16))));
    // The loop device goes away with the last mount.
    must_run(words("mount -o loop disk.img") + Words{path_});
  }
  fs::create_directory("state");
  for (const auto& name : folders) {
    fs::create_directory(path_ / name);
    fs::create_directory_symlink(path_ / name, Path("state") / name);
  }
}

Disk::~Disk() {
  thaw_disk();
  run({"umount", "--lazy", path_});
}

bool Disk::can_make_ext4() { return run({"sh", "-c", "command -v mkfs.ext4 && losetup --find"}).code == 0; }

void Disk::fill() const {
  const Fd filler = must(open_file(path_ / "filler", O_WRONLY | O_CREAT | O_APPEND));
  const std::string page(4 * kKiB, 'x');
  while (write_all(filler.get(), page)) {
  }
}

void Disk::make_room() const { fs::remove(path_ / "filler"); }

void Disk::set_protected(bool is_protected) const {
  must_run({"chattr", "-R", is_protected ? "+i" : "-i", path_});
}

void Disk::freeze() const { check_call(ioctl(open_disk().get(), FIFREEZE, 0), "freeze " + path_.native()); }

void thaw_disk() {
  if (const Fd disk = open_disk()) ioctl(disk.get(), FITHAW, 0);
}

}  // namespace sc::test
