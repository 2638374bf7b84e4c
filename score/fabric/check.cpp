// `score fabric show` prints a fabric, and `score fabric check` prints what is wrong with it.
#include <algorithm>

#include "libtopo/json.hpp"
#include "libtopo/views/text.hpp"
#include "score/client/report.hpp"
#include "score/fabric/commands.hpp"

namespace sc {
namespace {

// Refuses a file that holds anything but a saved fabric, since `check --save ibstat.txt` is an easy slip.
Result<> check_replaceable(const Path& file) {
  std::error_code ignored;
  if (!exists(file, ignored)) return {};
  const bool is_ours = is_regular_file(file, ignored) &&
                       (is_empty(file, ignored) || read_file(file, kMaxFabricBytes).and_then(topo::from_json));
  if (is_ours) return {};
  return fail("--save {}: it exists, and is not a saved fabric; choose another name, or remove it",
              file.native());
}

}  // namespace

int show_fabric(const FabricSource& source, bool json) {
  return with_fabric(source, [json](const topo::Fabric& fabric) {
    return print_result(json ? topo::to_json(fabric) + "\n" : topo::fabric_tables(fabric));
  });
}

int check_fabric(const FabricSource& source, const CheckOptions& options) {
  if (const auto free = check_replaceable(options.save); !free) return report(free.error(), kExitUsage);
  return with_checked_fabric(
      source, options.against, [&](const topo::Fabric& fabric, const topo::Report& found) {
        const bool has_error =
            std::ranges::count(found.findings, topo::Severity::kError, &topo::Finding::severity) > 0;
        const int printed =
            print_result(options.json ? topo::to_json(found) + "\n" : topo::report_text(fabric, found));
        if (!options.save.empty()) {
          if (const auto saved = replace_file(options.save, topo::to_json(fabric) + "\n"); !saved)
            return report(saved.error(), kExitFailure);
          print_note(fmt::format("saved the wiring{} for `score fabric check --against {}`",
                                 has_error ? ", errors and all," : "", shell_quote(options.save)));
        }
        return printed == 0 && has_error ? kExitFailure : printed;
      });
}

}  // namespace sc
