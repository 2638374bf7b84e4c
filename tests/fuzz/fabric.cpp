// Fuzzes fabric files of every kind. Whatever is read must survive being checked, shown, drawn, saved and read
// again.
#include "libtopo/checks/check.hpp"
#include "libtopo/json.hpp"
#include "libtopo/readers/read.hpp"
#include "libtopo/views/diagram.hpp"
#include "libtopo/views/text.hpp"
#include "tests/fuzz/target.hpp"

namespace sc::fuzz {
namespace {

// This line divides an input into the current fabric and the one that --against names.
constexpr std::string_view kDivider = "\n--against\n";

std::optional<topo::Fabric> read_fabric(std::string_view bytes) {
  auto fabric = topo::read_saved({{"saved.txt", std::string(bytes)}});
  if (fabric) return std::move(*fabric);
  require_fit_error(fabric.error().message, "saved.txt");
  return {};
}

void check_saving(const topo::Fabric& fabric) {
  const std::string json = topo::to_json(fabric);
  const auto again = topo::from_json(json);
  require(again.has_value(), "a saved fabric can be read", again ? "" : again.error().message);
  // Bytes that were not UTF-8 are saved as this character.
  const bool was_mended = json.find("\ufffd") != std::string::npos;
  require(was_mended || *again == fabric, "a saved fabric reads back the same", json);
}

void check_report(const topo::Fabric& fabric, const topo::Report& report) {
  require(std::ranges::is_sorted(report.findings, std::greater(), &topo::Finding::severity),
          "errors come first");
  for (const topo::Finding& finding : report.findings) {
    require(!finding.code.empty() && !finding.message.empty() && !finding.fix.empty(),
            "a finding says what is wrong and what to do", finding.code);
  }
  require_harmless_lines(topo::report_text(fabric, report), "a report is harmless to a terminal");
  require(topo::to_json(report).find('\n') == std::string::npos, "a report in JSON is one line");

  topo::Diagram diagram = topo::make_diagram(fabric, report);
  topo::fold(diagram);
  require_harmless_lines(topo::draw_text(diagram), "a map is harmless to a terminal");
  require_harmless_lines(topo::draw_dot(diagram), "a map for Graphviz is harmless to a terminal");
}

void check_fabric(std::string_view input) {
  const std::size_t divider = input.find(kDivider);
  const auto fabric = read_fabric(input.substr(0, divider));
  if (!fabric) return;
  const auto known_good =
      divider == std::string_view::npos ? std::nullopt : read_fabric(input.substr(divider + kDivider.size()));
  require_harmless_lines(topo::fabric_tables(*fabric), "tables are harmless to a terminal");
  check_report(*fabric, topo::check(*fabric, known_good ? &*known_good : nullptr));
  check_saving(*fabric);
}

}  // namespace
}  // namespace sc::fuzz

int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  sc::fuzz::check_fabric(sc::fuzz::as_text(data, size));
  return 0;
}
