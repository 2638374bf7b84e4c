#include "libcopy/file_tree.hpp"

#include <dirent.h>
#include <fcntl.h>

#include <climits>
#include <memory>

namespace sc {
namespace {

std::int64_t nanoseconds_of(const timespec& time) {
  // The arithmetic is unsigned, so that a file dated after 2262 wraps round and is no overflow.
  return static_cast<std::int64_t>((static_cast<std::uint64_t>(time.tv_sec) * std::nano::den) +
                                   static_cast<std::uint64_t>(time.tv_nsec));
}

// A job may remove or replace a file at any moment while we look.
bool has_just_gone() { return errno == ENOENT || errno == ENOTDIR || errno == ELOOP; }

bool is_never_listed(std::string_view name, bool is_at_top) {
  return name == "." || name == ".." || (is_at_top && name.starts_with(kOwnFilePrefix));
}

}  // namespace

std::optional<FileState> state_from(const struct stat& info) {
  if (S_ISDIR(info.st_mode)) return FileState{.mode = info.st_mode};
  if (!S_ISREG(info.st_mode) && !S_ISLNK(info.st_mode)) return {};
  return FileState{info.st_mode,
                   static_cast<std::uint64_t>(info.st_size),
                   nanoseconds_of(info.st_mtim),
                   nanoseconds_of(info.st_ctim),
                   {info.st_dev, info.st_ino}};
}

std::string FileTree::shown(std::string_view path) const {
  return printable((path == prefix_ ? root_ : root_ / inner_path(path)).native(), 500);
}

Result<> FileTree::list(Listing& listing) {
  parent_.reset();
  Fd root(::open(root_.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (!root && errno == ENOENT) return {};
  if (!root) return fail_errno("cannot read the folder {}", shown(prefix_));
  return list_below(std::move(root), prefix_, listing);
}

// NOLINTNEXTLINE(misc-no-recursion): The limit on a path's length bounds the depth.
Result<> FileTree::list_below(Fd folder, const std::string& path, Listing& listing) const {
  const int at = folder.get();
  const std::unique_ptr<DIR, int (*)(DIR*)> names(fdopendir(folder.release()), closedir);
  if (!names) return fail_errno("cannot read the folder {}", shown(path));
  while (const dirent* found = readdir(names.get())) {
    const std::string_view name = found->d_name;
    if (is_never_listed(name, path == prefix_)) continue;
    const std::string below = fmt::format("{}/{}", path, name);
    if (below.size() > PATH_MAX) return fail("the path {} is over {} bytes long", shown(below), PATH_MAX);
    struct stat info{};
    if (fstatat(at, found->d_name, &info, AT_SYMLINK_NOFOLLOW) != 0) {
      if (has_just_gone()) continue;
      return fail_errno("cannot look at {}", shown(below));
    }
    const auto state = state_from(info);
    if (!state) continue;
    if (listing.size() >= kMaxListedEntries)
      return fail("{} has over {} files; pack them into archives", shown(prefix_), kMaxListedEntries);
    listing[below] = *state;
    if (!state->is_folder()) continue;
    Fd inner(openat(at, found->d_name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
    if (!inner && has_just_gone()) continue;
    if (!inner) return fail_errno("cannot read the folder {}", shown(below));
    if (auto listed = list_below(std::move(inner), below, listing); !listed) return listed;
  }
  return {};
}

Result<int> FileTree::open_parent(std::string_view path) {
  const std::string_view wanted = parent_of(path);
  if (parent_ && wanted == parent_path_) return parent_.get();
  parent_.reset();
  Fd folder(::open(root_.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
  if (!folder) return fail_errno("cannot enter the folder {}", shown(prefix_));
  const auto names = split(wanted, '/');
  for (std::size_t level = 1; level < names.size(); ++level) {
    const std::string name(names[level]);
    const int inner = openat(folder.get(), name.c_str(), O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (inner < 0) return fail_errno("cannot enter the folder {}", shown(wanted));
    folder.reset(inner);
  }
  parent_path_ = wanted;
  parent_ = std::move(folder);
  return parent_.get();
}

Result<Fd> FileTree::open(std::string_view path) {
  const auto parent = open_parent(path);
  if (!parent) return fail(parent.error());
  // Without O_NONBLOCK, a pipe that has taken the file's place would hold us up for ever.
  Fd file(
      openat(*parent, std::string(name_of_file(path)).c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC));
  if (!file) return fail_errno("cannot read {}", shown(path));
  return file;
}

std::optional<FileState> FileTree::state_of(std::string_view path) {
  const auto parent = open_parent(path);
  struct stat info{};
  if (!parent || fstatat(*parent, std::string(name_of_file(path)).c_str(), &info, AT_SYMLINK_NOFOLLOW) != 0)
    return {};
  return state_from(info);
}

}  // namespace sc
