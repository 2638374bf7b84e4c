// A table of transitions lists every change of state that is allowed. docs/design/states.md draws the tables.
#pragma once

#include <algorithm>
#include <string_view>

namespace sc {

template <typename State>
struct Transition {
  State from;
  State to;
  std::string_view cause;  // The label of its arrow in the drawing.
};

template <typename Table, typename State>
constexpr bool has_transition(const Table& table, State from, State to) {
  return std::ranges::any_of(table,
                             [&](const Transition<State>& row) { return row.from == from && row.to == to; });
}

}  // namespace sc
