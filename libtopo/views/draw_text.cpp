// Draws a diagram in a terminal: a few hosts as boxes with a line for each cable, anything else as a tree.
#include <algorithm>

#include <fmt/core.h>

#include "libbase/text/table.hpp"
#include "libtopo/views/captions.hpp"

namespace sc::topo {
namespace {

constexpr std::size_t kMaxLanes = 12;
constexpr std::size_t kMaxDepth = 6;
constexpr std::size_t kDetailWidth = 72;

std::string repeat(std::string_view piece, std::size_t times) {
  std::string text;
  for (std::size_t done = 0; done < times; ++done) text += piece;
  return text;
}

std::string words_of(Words parts) {
  std::erase(parts, "");
  return join(parts, "  ");
}

// Draws the boxes one above the other. Each cable leaves to the right, and runs down a lane of its own.
class Stack {
 public:
  explicit Stack(const Diagram& diagram) : diagram_(diagram), spans_(diagram.wires.size()) {
    for (std::size_t box = 0; box < diagram.boxes.size(); ++box) add_box(box);
  }

  std::string draw() const {
    std::size_t width = 0;
    for (const auto& row : rows_) width = std::max(width, width_of(row.text) + 1);
    std::string text;
    for (std::size_t index = 0; index < rows_.size(); ++index) {
      const Row& row = rows_[index];
      std::string line =
          fmt::format("{}{}{}{}{} {}", row.left, row.text, repeat(row.fill, width - width_of(row.text)),
                      row.right, lanes_at(index), row.caption);
      text.append(trim(line)).append("\n");
    }
    return text;
  }

 private:
  struct Row {
    std::string_view left = "│ ";
    std::string text;
    std::string_view fill = " ";
    std::string_view right = "│";
    std::optional<std::size_t> wire;
    std::string caption;
  };
  struct Span {
    std::size_t top = 0;
    std::size_t bottom = 0;
  };

  void add_box(std::size_t index) {
    const Box& box = diagram_.boxes[index];
    const std::string title = words_of({title_of(box), caption_of(box.marks, diagram_)});
    rows_.push_back({.left = "┌─", .text = " " + title + " ", .fill = "─", .right = "┐"});
    std::multimap<std::string, std::size_t> ports;
    for (std::size_t wire = 0; wire < spans_.size(); ++wire) {
      if (diagram_.wires[wire].from == index) ports.emplace(diagram_.wires[wire].from_port, wire);
      if (diagram_.wires[wire].to == index) ports.emplace(diagram_.wires[wire].to_port, wire);
    }
    for (const auto& [port, wire] : ports) add_port(port, wire);
    for (auto& line : details_of(box, kDetailWidth)) rows_.push_back({.text = std::move(line)});
    rows_.push_back({.left = "└─", .fill = "─", .right = "┘"});
  }

  void add_port(const std::string& port, std::size_t index) {
    const Wire& wire = diagram_.wires[index];
    const bool is_first = spans_[index].top == 0;
    std::size_t& end = is_first ? spans_[index].top : spans_[index].bottom;
    end = rows_.size();
    rows_.push_back(
        {.text = printable(port, kDetailWidth),
         .right = "├",
         .wire = index,
         .caption = words_of({is_first ? caption_of(wire) : "", caption_of(wire.marks, diagram_)})});
  }

  std::string lanes_at(std::size_t row) const {
    const auto own = rows_[row].wire;
    std::string text;
    for (std::size_t lane = 0; lane < spans_.size(); ++lane) {
      const std::string_view fill = own && lane <= *own ? "─" : " ";
      const auto [top, bottom] = spans_[lane];
      text += repeat(fill, 2);
      if (row == top) {
        text += "╮";
      } else if (row == bottom) {
        text += "╯";
      } else {
        text += top < row && row < bottom ? "│" : fill;
      }
    }
    return text;
  }

  const Diagram& diagram_;
  std::vector<Row> rows_;
  std::vector<Span> spans_;  // The rows at which each wire begins and ends.
};

// Draws a tree from the top tier down. Each wire is one branch, and a box is spelled out where it first
// appears.
class Tree {
 public:
  explicit Tree(const Diagram& diagram)
      : diagram_(diagram), branches_(diagram.boxes.size()), drawn_(diagram.boxes.size()) {
    for (const auto& wire : diagram.wires) branches_[wire.from].push_back(&wire);
  }

  std::string draw() {
    for (std::size_t box = 0; box < drawn_.size(); ++box) {
      if (drawn_[box]) continue;
      if (!text_.empty()) text_ += "\n";
      add_box(box, "", 0);
    }
    return text_;
  }

 private:
  // Draws a box and its branches. The recursion goes no deeper than kMaxDepth.
  void add_box(std::size_t index, const std::string& indent, std::size_t depth) {
    const Box& box = diagram_.boxes[index];
    drawn_[index] = true;
    text_ += words_of({title_of(box), caption_of(box.marks, diagram_)}) + "\n";
    for (const auto& line : details_of(box, kDetailWidth))
      text_ += fmt::format("{}{} {}\n", indent, branches_[index].empty() ? " " : "│", line);
    for (const Wire* wire : branches_[index]) {
      const bool is_last = wire == branches_[index].back();
      text_ += fmt::format("{}{}─ {} ── ", indent, is_last ? "└" : "├",
                           words_of({printable(wire->from_port), caption_of(*wire), printable(wire->to_port),
                                     caption_of(wire->marks, diagram_)}));
      const Box& far = diagram_.boxes[wire->to];
      if (!drawn_[wire->to] && far.tier < box.tier && depth < kMaxDepth) {
        add_box(wire->to, indent + (is_last ? "    " : "│   "), depth + 1);
      } else {
        text_ += (wire->to == index ? "itself" : reference_to(wire->to)) + "\n";
      }
    }
  }

  std::string reference_to(std::size_t index) const {
    const Box& box = diagram_.boxes[index];
    std::string example = box.names.size() > 1 ? printable(box.names[0]) + " and others, " : "";
    if (box.notes.size() == 1 && box.notes[0].starts_with("0x")) example = printable(box.notes[0]) + ", ";
    return fmt::format("{} ({}see {})", title_of(box), example, drawn_[index] ? "above" : "below");
  }

  const Diagram& diagram_;
  std::vector<std::vector<const Wire*>> branches_;
  std::vector<bool> drawn_;
  std::string text_;
};

}  // namespace

std::string draw_text(const Diagram& diagram) {
  const bool fits_lanes =
      diagram.wires.size() <= kMaxLanes && std::ranges::none_of(diagram.boxes, &Box::is_switch);
  std::string text =
      fmt::format("{}\n\n{}", diagram.title, fits_lanes ? Stack(diagram).draw() : Tree(diagram).draw());
  if (!diagram.findings.empty()) text += fmt::format("\n{}\n", join(legend_of(diagram), "\n"));
  return text;
}

}  // namespace sc::topo
