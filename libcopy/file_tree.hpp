// Looks into one folder without ever following a link out of it. All calls block.
#pragma once

#include <optional>

#include "libbase/os/files.hpp"
#include "libcopy/listing.hpp"

namespace sc {

inline constexpr std::size_t kMaxListedEntries = 1'000'000;
// Scorewatch's own files at the top of a folder have names that start like this, and are never listed.
inline constexpr std::string_view kOwnFilePrefix = ".score-";

// Returns nothing for a device, a socket or a pipe, which cannot be copied.
std::optional<FileState> state_from(const struct stat& info);

class FileTree {
 public:
  // Every path that the tree takes or gives starts with `index`. The root itself may be a link.
  FileTree(Path root, std::size_t index) : root_(std::move(root)), prefix_(std::to_string(index)) {}

  const Path& root() const { return root_; }
  std::string path_for(std::string_view inner) const { return fmt::format("{}/{}", prefix_, inner); }
  bool holds(std::string_view path) const { return path.substr(0, path.find('/')) == prefix_; }
  // Returns the path as the user knows it, for a message.
  std::string shown(std::string_view path) const;

  // Adds all that the folder holds. A folder that is missing holds nothing.
  Result<> list(Listing& listing);
  // Returns the folder that holds `path`, for calls such as openat(). It is valid until the next call.
  Result<int> open_parent(std::string_view path);
  Result<Fd> open(std::string_view path);
  // Returns nothing if the path is missing, or is of a kind that cannot be copied.
  std::optional<FileState> state_of(std::string_view path);

 private:
  Result<> list_below(Fd folder, const std::string& path, Listing& listing) const;

  Path root_;
  std::string prefix_;
  // The parent that was opened last. Paths come in order, so it usually serves the next one too.
  std::string parent_path_;
  Fd parent_;
};

}  // namespace sc
