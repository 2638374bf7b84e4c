#include "libtopo/views/captions.hpp"

#include <algorithm>

#include "libbase/text/hostlist.hpp"
#include "libbase/text/table.hpp"
#include "libtopo/views/labels.hpp"

namespace sc::topo {
namespace {

constexpr std::size_t kMaxNameBytes = 64;
constexpr std::size_t kMaxNameLines = 6;
constexpr std::size_t kMaxNotes = 16;
constexpr std::size_t kMaxMarks = 3;
constexpr std::size_t kMaxLegendLines = 20;
constexpr std::size_t kMaxPlaceBytes = 140;

std::size_t size_of(const Box& box) { return box.names.size() + box.nameless; }

void shorten(Words& lines, std::size_t limit, const std::string& ending) {
  if (lines.size() <= limit) return;
  lines.resize(limit - 1);
  lines.push_back(ending);
}

// Returns a text such as "n[1-3,7], gpu2".
std::string folded_names(Words names) {
  std::ranges::sort(names, in_natural_order);
  names.erase(std::ranges::unique(names).begin(), names.end());
  std::string text;
  bool in_range = false;
  for (const char letter : printable(fold_hostlist(names))) {
    if (letter == '[' || letter == ']') in_range = letter == '[';
    text += letter;
    if (letter == ',' && !in_range) text += ' ';
  }
  return text;
}

std::string mark_name(std::size_t mark, const Diagram& diagram) {
  return fmt::format("{} {}", to_text(diagram.findings[mark].severity), mark + 1);
}

}  // namespace

std::string title_of(const Box& box) {
  if (size_of(box) == 1) return box.names.empty() ? "unnamed adapter" : printable(box.names[0], kMaxNameBytes);
  if (box.is_switch) return fmt::format("{} switches", size_of(box));
  Words parts;
  if (!box.names.empty()) parts.push_back(count_of(box.names.size(), "host"));
  if (box.nameless > 0) parts.push_back(count_of(box.nameless, "unnamed adapter"));
  return join(parts, ", ");
}

Words details_of(const Box& box, std::size_t width) {
  Words lines = size_of(box) > 1 ? wrap(folded_names(box.names), width) : Words{};
  shorten(lines, kMaxNameLines, "and others");
  Words notes;
  for (const auto& note : box.notes) notes.push_back(printable(note, 2 * kMaxNameBytes));
  std::ranges::sort(notes, in_natural_order);
  shorten(notes, kMaxNotes, "and more");
  lines.insert(lines.end(), notes.begin(), notes.end());
  return lines;
}

std::string caption_of(const Wire& wire) {
  if (wire.count == 1) return printable(wire.rate + wire.subnets, 2 * kMaxNameBytes);
  return wire.rate.empty() ? count_of(wire.count, "cable") : fmt::format("{} × {}", wire.count, wire.rate);
}

std::string caption_of(const Marks& marks, const Diagram& diagram) {
  Words names;
  for (const auto mark : marks) names.push_back(mark_name(mark, diagram));
  shorten(names, kMaxMarks, fmt::format("{} more", marks.size() + 1 - kMaxMarks));
  return names.empty() ? "" : fmt::format("[{}]", join(names, ", "));
}

Words legend_of(const Diagram& diagram) {
  Words lines;
  for (const auto& finding : diagram.findings) {
    lines.push_back(fmt::format("[{}] {}{}{}", mark_name(lines.size(), diagram), finding.code,
                                finding.where.empty() ? "" : ": ",
                                printable(join(finding.where, ", "), kMaxPlaceBytes)));
  }
  shorten(lines, kMaxLegendLines, fmt::format("and {} more", lines.size() + 1 - kMaxLegendLines));
  if (!lines.empty()) lines.emplace_back("`score fabric check` gives the evidence and the fixes.");
  return lines;
}

}  // namespace sc::topo
