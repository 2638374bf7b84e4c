#include "score/folders/kept_paths.hpp"

#include <algorithm>

#include "libcomm/job/part_names.hpp"

namespace sc {
namespace {

bool leads_up(const Path& path) { return !path.empty() && *path.begin() == ".."; }

bool is_within(const Path& inner, const Path& outer) {
  const Path between = inner.lexically_relative(outer);
  return !between.empty() && !leads_up(between);
}

}  // namespace

Path fetched_name(const Path& kept) { return kept.is_absolute() || leads_up(kept) ? kept.filename() : kept; }

Result<> check_fetched_names(const pb::FolderSpec& folders) {
  std::vector<Path> names;
  for (const Path path : folders.kept()) {
    const Path name = fetched_name(path);
    const auto overlaps = [&](const Path& other) { return is_within(name, other) || is_within(other, name); };
    if (name.empty() || name.native() != name.lexically_normal().native() || leads_up(name) ||
        std::ranges::any_of(names, overlaps))
      return fail(R"(its kept folder "{}" has no place of its own to go to)", printable(path.native(), 200));
    names.push_back(name);
  }
  return {};
}

Result<> add_kept_path(pb::FolderSpec& folders, std::string_view text) {
  if (text.empty()) return fail("is empty; give the folder that the job saves to");
  if (text.starts_with("~/"))
    return fail("starts with a ~ that the shell has not expanded; write --keep ~/DIR");
  Path path = Path(text).lexically_normal();
  if (!path.has_filename()) path = path.parent_path();
  if (!path.has_filename() || path.filename() == "..")
    return fail("has no name of its own; give a folder below it");
  std::error_code ignored;
  const Path whole = std::filesystem::absolute(path, ignored).lexically_normal();
  for (const std::string& other : folders.kept()) {
    if (other == path) return {};
    const Path other_whole = std::filesystem::absolute(other, ignored).lexically_normal();
    if (is_within(whole, other_whole) || is_within(other_whole, whole))
      return fail("overlaps {}; give only the outer one", printable(other));
    if (is_within(fetched_name(path), fetched_name(other)) ||
        is_within(fetched_name(other), fetched_name(path)))
      return fail("would be fetched to the same place as {}; rename one", printable(other));
  }
  if (folders.kept_size() >= kMaxKeptFolders)
    return fail("is one too many, as a job may keep {}; keep a folder that holds them", kMaxKeptFolders);
  folders.add_kept(path.native());
  return {};
}

Result<> check_kept_paths(const pb::FolderSpec& folders, bool sends) {
  namespace fs = std::filesystem;
  for (const Path path : folders.kept()) {
    const std::string shown = printable(path.native());
    std::error_code ignored;
    if (fs::exists(path, ignored) && !fs::is_directory(path, ignored))
      return fail("--keep {} is not a folder; give the folder that the job saves to", shown);
    if (!sends || path.is_absolute()) continue;
    if (leads_up(path))
      return fail("--keep {} is outside the folder that --send takes; give its absolute path", shown);
    for (Path above = path; !above.empty(); above = above.parent_path()) {
      if (!fs::is_symlink(above, ignored)) continue;
      return fail(
          "--keep {} leads through the link {}, out of the sent folder; give the absolute path of its target",
          shown, printable(above.native()));
    }
  }
  return {};
}

}  // namespace sc
