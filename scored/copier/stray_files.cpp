#include "scored/copier/stray_files.hpp"

#include <algorithm>

#include "libcopy/file_tree.hpp"

namespace sc {

Listing StrayFiles::list_unkept_files() const {
  const pb::FolderSpec& folders = launch_.spec().folders();
  if (!folders.has_sent() || std::ranges::count(folders.kept(), ".") > 0) return {};
  Listing listing;
  // A folder that cannot be read makes the note less complete, which is no reason to fail the job.
  (void)FileTree(launch_.spec().directory(), 0).list(listing);
  std::erase_if(listing, [&](const auto& entry) {
    const std::string_view path = inner_path(entry.first);
    const auto is_below = [&](const std::string& kept) { return path.starts_with(kept + "/"); };
    // Nearly every Python job leaves compiled modules, and nobody wants those back.
    const bool is_cache = parent_of(entry.first).ends_with("/__pycache__");
    return !entry.second.is_file() || is_cache || std::ranges::any_of(folders.kept(), is_below);
  });
  return listing;
}

std::optional<std::string> StrayFiles::describe() const {
  Listing written = list_unkept_files();
  std::erase_if(written, [this](const auto& entry) {
    const auto before = restored_.find(entry.first);
    return before != restored_.end() && before->second == entry.second;
  });
  if (written.empty()) return {};
  const Path first = Path(launch_.spec().directory()) / inner_path(written.begin()->first);
  const std::string others = written.size() > 1 ? " and " + count_of(written.size() - 1, "other file") : "";
  return fmt::format(
      "on {}, the job wrote {}{}. What is outside a --keep folder does not come back, and stays there for "
      "at most a week",
      launch_.node(), printable(first.native()), others);
}

}  // namespace sc
