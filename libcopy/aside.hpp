// A place for the files that are in the way of a restore or a fetch, since none may be deleted.
#pragma once

#include "libcopy/file_tree.hpp"

namespace sc {

inline constexpr std::string_view kAsideSuffix = ".score-aside";

// Returns where the files from `folder` go: beside it, where its program will not find them, or else hidden in
// it, if it is a mount point or its parent is not the user's to write.
Path aside_folder_for(const Path& folder);

class Aside {
 public:
  // The folder is made only when it is needed, and gets a number if its name is taken.
  explicit Aside(Path folder) : folder_(std::move(folder)) {}

  // Moves a file, or a folder with all that it holds.
  Result<> take(FileTree& tree, const std::string& path);
  Result<> make();
  const Path& folder() const { return folder_; }
  std::size_t taken() const { return taken_; }

 private:
  Path folder_;
  bool is_made_ = false;
  std::size_t taken_ = 0;
};

}  // namespace sc
