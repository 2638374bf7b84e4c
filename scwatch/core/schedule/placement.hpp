// Chooses nodes for a job's ranks, and writes the choice down as an attempt's plan. One rank takes one slot.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "libbase/result.hpp"
#include "scwatch/core/nodes/nodes.hpp"

namespace sc {

struct Shape {
  std::uint32_t ranks = 0;
  std::uint32_t nodes = 0;           // 0 means as few as will hold the ranks.
  std::uint32_t ranks_per_node = 0;  // 0 means no limit but the slots.
  std::uint32_t max_nodes =
      0;  // If it is set, `ranks` and `nodes` are the smallest size, and this the largest.
};

// Fills in what the user left out. `listed` is the length of the job's node list, if it has one.
Result<Shape> complete_shape(Shape asked, std::uint32_t listed);

// The free slots of one node. Here and in a Place, the name points into the caller's own nodes.
struct Offer {
  std::string_view node;
  std::uint32_t free = 0;
  bool spare = false;
};

struct Place {
  std::string_view node;
  std::uint32_t ranks = 0;

  bool operator==(const Place&) const = default;
};
using Layout = std::vector<Place>;

// Returns where the ranks go, or nothing if they do not fit. It takes the offers in order, and then at most
// `spares` spares. It keeps each node of the `previous` layout in its position if it can, so that a rank finds
// its local files again.
std::optional<Layout> place(const Shape& shape, std::vector<Offer> offers, std::size_t spares,
                            const Layout& previous = {});

// Returns an attempt that has only its plan. This is the one place where ranks get their numbers.
pb::Attempt plan_attempt(const Layout& layout, const Nodes& nodes);

}  // namespace sc
