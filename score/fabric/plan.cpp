// `score fabric plan` writes the files of a plan into a folder.
#include <fcntl.h>

#include <set>

#include "libtopo/plan/plan_files.hpp"
#include "score/client/report.hpp"
#include "score/fabric/commands.hpp"

namespace sc {
namespace {

namespace fs = std::filesystem;
using Files = std::vector<topo::PlanFile>;

// Checks that every file can be written before any is, so that a refusal never leaves half of a plan.
Result<> check_room(const Path& out, const Files& files, bool force) {
  std::error_code ignored;
  if (out.empty() || (exists(out, ignored) && !is_directory(out, ignored)))
    return fail(R"(--out "{}" is not a folder; name one, or a new one)", out.native());
  std::set<Path> names;
  for (const auto& file : files) {
    const Path folder = Path(file.path).parent_path();
    if (names.contains(folder))
      return fail("a node cannot be named {}, as one of the plan's files is", folder.native());
    names.insert(file.path);
    // A link would lead out of the output folder.
    if (const auto found = symlink_status(out / folder, ignored);
        !folder.empty() && exists(found) && !is_directory(found))
      return fail("{} is in the way of a folder; remove it, or choose another --out", (out / folder).native());
    const auto found = symlink_status(out / file.path, ignored);
    if (is_directory(found))
      return fail("{} is a folder; remove it, or choose another --out", (out / file.path).native());
    if (exists(found) && !force)
      return fail("{} exists, so nothing was written; choose another --out, or replace the plan with --force",
                  (out / file.path).native());
  }
  return {};
}

Result<> write_private_file(const Path& path, std::string_view content, bool force) {
  std::error_code error;
  fs::create_directories(path.parent_path(), error);
  if (error) return fail("cannot make the folder {}: {}", path.parent_path().native(), error.message());
  // A new file has mode 0600, whatever the old one had or pointed to.
  if (force) fs::remove(path, error);
  const auto file = open_file(path, O_WRONLY | O_CREAT | O_EXCL);
  if (!file) return fail(file.error());
  if (const auto written = write_all(file->get(), content); !written)
    return fail("cannot write {}: {}", path.native(), errno_text(written.error().code));
  return {};
}

}  // namespace

int plan_fabric(const PlanOptions& options) {
  const auto plan = topo::make_plan(options.request);
  if (!plan) return report(plan.error(), kExitUsage);
  std::string out = options.out;
  while (out.size() > 1 && out.ends_with('/')) out.pop_back();
  const Files files = topo::plan_files(*plan);
  if (const auto room = check_room(out, files, options.force); !room) return report(room.error(), kExitUsage);
  for (const auto& file : files) {
    if (const auto written = write_private_file(Path(out) / file.path, file.content, options.force); !written)
      return report(written.error(), kExitFailure);
  }
  return print_result(topo::plan_instructions(*plan, out));
}

}  // namespace sc
