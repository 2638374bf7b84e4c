// Writes a diagram in Graphviz's language. Switches are laid out in tiers, and a ring as a circle.
#include <algorithm>

#include <fmt/core.h>

#include "libtopo/views/captions.hpp"

namespace sc::topo {
namespace {

constexpr std::size_t kLabelDetailWidth = 48;
constexpr std::string_view kInk = "#37474f";

// Escapes text for an HTML-like label, in which Graphviz also expands sequences such as \N.
std::string escape(std::string_view text) {
  // The last two are valid characters in UTF-8, but not in XML.
  static const std::vector<std::pair<std::string_view, std::string_view>> kEscapes{
      {"&", "&amp;"}, {"<", "&lt;"},  {">", "&gt;"},   {"\"", "&quot;"},
      {"]", "&#93;"}, {"\\", "\\\\"}, {"\uFFFE", "?"}, {"\uFFFF", "?"}};
  std::string escaped(text);
  for (const auto& [from, to] : kEscapes) escaped = replace_all(std::move(escaped), from, to);
  return escaped;
}

std::string_view colour_of(const Finding& finding) {
  return finding.severity == Severity::kError ? "#c62828" : "#b26a00";
}

class DotWriter {
 public:
  explicit DotWriter(const Diagram& diagram)
      : diagram_(diagram),
        is_ring_(diagram.boxes.size() > 2 && std::ranges::none_of(diagram.boxes, &Box::is_switch)) {}

  std::string write() const {
    std::string text = fmt::format(
        R"(graph fabric {{
  graph [{}, fontname=Helvetica, fontsize=12, pad=0.3, labelloc=t, label=<{}>];
  node [shape=box, fontname=Helvetica, fontsize=11, margin="0.15,0.08"];
  edge [fontname=Helvetica, fontsize=10];
)",
        is_ring_ ? "layout=circo, mindist=0.3" : "rankdir=LR, ranksep=0.5, nodesep=0.25", heading());
    for (std::size_t box = 0; box < diagram_.boxes.size(); ++box) text += box_statement(box);
    for (std::size_t wire = 0; wire < diagram_.wires.size(); ++wire) text += wire_statement(wire);
    return text + "}\n";
  }

 private:
  // Sets the lines as a table, because Graphviz spaces plain lines unevenly when their fonts differ.
  static std::string label(const Words& lines, std::string_view alignment = "center") {
    std::string rows;
    for (const auto& line : lines) {
      if (!line.empty()) rows += fmt::format(R"(<tr><td align="{}">{}</td></tr>)", alignment, line);
    }
    return rows.empty() ? " "
                        : fmt::format(R"(<table border="0" cellspacing="0" cellpadding="1">{}</table>)", rows);
  }

  static std::string coloured(std::string_view text, std::string_view colour) {
    return fmt::format(R"(<font color="{}">{}</font>)", colour, escape(text));
  }

  std::string_view ink_of(const Marks& marks) const {
    return marks.empty() ? kInk : colour_of(diagram_.findings[*marks.begin()]);
  }
  std::string stroke_of(const Marks& marks) const {
    return fmt::format(R"(color="{}", penwidth={})", ink_of(marks), marks.empty() ? 1 : 3);
  }
  std::string mark_line(const Marks& marks) const {
    return marks.empty() ? "" : coloured(caption_of(marks, diagram_), ink_of(marks));
  }

  std::string heading() const {
    Words lines{"<b>" + escape(diagram_.title) + "</b>"};
    const Words legend = legend_of(diagram_);
    for (std::size_t i = 0; i < legend.size(); ++i)
      lines.push_back(coloured(legend[i], legend[i].starts_with('[') ? colour_of(diagram_.findings[i]) : kInk));
    lines.emplace_back(" ");
    return label(lines, "left");
  }

  std::string box_statement(std::size_t index) const {
    const Box& box = diagram_.boxes[index];
    Words lines{"<b>" + escape(title_of(box)) + "</b>"};
    for (const auto& line : details_of(box, kLabelDetailWidth)) lines.push_back(escape(line));
    lines.push_back(mark_line(box.marks));
    return fmt::format("  box{} [style=\"{}\", fillcolor=\"{}\", {}, label=<{}>];\n", index,
                       box.is_switch ? "filled" : "filled,rounded", box.is_switch ? "#dcedc8" : "#e1f0fb",
                       stroke_of(box.marks), label(lines));
  }

  // The caption is a node on the wire, since no layout keeps an edge's own label clear of the others.
  std::string wire_statement(std::size_t index) const {
    const Wire& wire = diagram_.wires[index];
    const auto end = [&](std::size_t box, const std::string& port) {
      return port.empty() ? "" : escape(title_of(diagram_.boxes[box]) + " " + printable(port));
    };
    Words lines{escape(printable(wire.from_port)), escape(caption_of(wire)), escape(printable(wire.to_port))};
    if (diagram_.boxes[wire.from].is_switch) {
      std::erase(lines, "");
      lines = {join(lines, " · ")};
    } else {
      lines = {end(wire.from, wire.from_port), end(wire.to, wire.to_port), lines[1]};
    }
    lines.push_back(mark_line(wire.marks));
    return fmt::format(
        "  wire{0} [shape=plaintext, height=0, margin=\"0.1,0\", fontsize=10, label=<{1}>];\n  box{2} -- "
        "wire{0} -- box{3} [{4}];\n",
        index, label(lines), wire.from, wire.to, stroke_of(wire.marks));
  }

  const Diagram& diagram_;
  bool is_ring_;
};

}  // namespace

std::string draw_dot(const Diagram& diagram) { return DotWriter(diagram).write(); }

}  // namespace sc::topo
