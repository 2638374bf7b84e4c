// `score fabric map` draws a fabric with its faults marked, as text or through Graphviz.
#include <fcntl.h>
#include <sys/mman.h>

#include <algorithm>

#include "libtopo/views/diagram.hpp"
#include "score/client/report.hpp"
#include "score/fabric/commands.hpp"
#include "score/fabric/run_command.hpp"

namespace sc {
namespace {

constexpr Duration kLayoutLimit = 2min;

Result<std::string> format_of(const MapOptions& options) {
  if (options.format == "text" || options.format == "dot" || options.format == "svg") return options.format;
  if (!options.format.empty()) return fail(R"(--format "{}" is not text, dot or svg)", options.format);
  const std::string ending = to_lower(Path(options.out).extension().native());
  if (ending == ".svg") return "svg";
  if (ending == ".dot" || ending == ".gv") return "dot";
  if (ending.empty() || ending == ".txt") return "text";
  return fail(
      "--out {}: end the name in .svg, .dot or .txt; for another kind, pipe --format dot into Graphviz's `dot "
      "-T{}`",
      options.out, ending.substr(1));
}

Result<std::string> lay_out(std::string_view dot) {
  const auto input = std::make_shared<const Fd>(memfd_create("fabric.dot", MFD_CLOEXEC));
  if (!*input || !write_all(input->get(), dot) || lseek(input->get(), 0, SEEK_SET) != 0)
    return fail_errno("cannot hand the drawing to Graphviz");
  CommandOutcome outcome = run_command(
      {.words = {"dot", "-Tsvg"}, .limit = kLayoutLimit, .max_output = kMaxFabricBytes, .input = input});
  if (outcome.result) return std::move(outcome.output);
  return fail(
      "cannot draw with Graphviz's dot: {}. SVG needs the package graphviz; --format dot and text do not",
      outcome.result.error().message);
}

int write_picture(const Path& file, std::string_view picture) {
  // A picture is for sharing, so the umask decides who may read it.
  const Fd out(open(file.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666));
  if (out && write_all(out.get(), picture)) return 0;
  return report(fail_errno("cannot write {}", file.native()).value(), kExitFailure);
}

}  // namespace

int map_fabric(const FabricSource& source, const MapOptions& options) {
  const auto format = format_of(options);
  if (!format) return report(format.error(), kExitUsage);
  const auto is_out = [&](const Path& input) {
    std::error_code ignored;
    return equivalent(input, options.out, ignored);
  };
  if (is_out(options.against) || std::ranges::any_of(source.files, is_out))
    return report({fmt::format("--out {} is also an input; choose another name", options.out)}, kExitUsage);

  return with_checked_fabric(
      source, options.against, [&](const topo::Fabric& fabric, const topo::Report& found) {
        topo::Diagram diagram = topo::make_diagram(fabric, found);
        if (!options.unfolded) topo::fold(diagram);
        Result<std::string> picture = *format == "text" ? topo::draw_text(diagram) : topo::draw_dot(diagram);
        if (*format == "svg") picture = lay_out(*picture);
        if (!picture) return report(picture.error(), kExitFailure);
        for (const auto& gap : fabric.gaps) print_note(gap);
        return options.out.empty() ? print_result(*picture) : write_picture(options.out, *picture);
      });
}

}  // namespace sc
