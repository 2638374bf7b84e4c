#include "libcopy/aside.hpp"

#include <fcntl.h>

namespace sc {

Path aside_folder_for(const Path& folder) {
  std::error_code ignored;
  const Path real = std::filesystem::weakly_canonical(folder, ignored);
  struct statx about{};
  statx(AT_FDCWD, real.c_str(), 0, 0, &about);
  const bool is_mount_point = (about.stx_attributes & STATX_ATTR_MOUNT_ROOT) != 0;
  if (is_mount_point || access(real.parent_path().c_str(), W_OK) != 0) return real / kAsideSuffix;
  return real.native() + std::string(kAsideSuffix);
}

Result<> Aside::make() {
  if (is_made_) return {};
  const std::string wanted = folder_.native();
  std::error_code error;
  for (int number = 2; std::filesystem::exists(std::filesystem::symlink_status(folder_, error)); ++number)
    folder_ = fmt::format("{}.{}", wanted, number);
  // It is private, because the folders above the files in it no longer have their modes.
  return make_private_folder(folder_).map([this] { is_made_ = true; });
}

Result<> Aside::take(FileTree& tree, const std::string& path) {
  if (auto made = make(); !made) return made;
  const auto parent = tree.open_parent(path);
  if (!parent) return fail(parent.error());
  const Path target = folder_ / inner_path(path);
  std::error_code ignored;
  std::filesystem::create_directories(target.parent_path(), ignored);
  if (renameat(*parent, std::string(name_of_file(path)).c_str(), AT_FDCWD, target.c_str()) != 0)
    return fail_errno("cannot move {} to {}", tree.shown(path), printable(folder_.native()));
  ++taken_;
  return {};
}

}  // namespace sc
