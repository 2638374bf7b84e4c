// The words on a diagram, which are the same in every drawing of it. All of them are safe to print.
#pragma once

#include "libtopo/views/diagram.hpp"

namespace sc::topo {

// Returns a title such as "spark1" or "18 hosts".
std::string title_of(const Box& box);
// Returns the names in a folded box and the notes of any box, in short lines.
Words details_of(const Box& box, std::size_t width);
// Returns a caption such as "72 × 4xNDR", or the subnets of a single cable.
std::string caption_of(const Wire& wire);
// Returns a caption such as "[error 1, warning 3]", or "" if there are no marks.
std::string caption_of(const Marks& marks, const Diagram& diagram);
// Returns a line for each finding, which says what its mark stands for. A long list ends in a count of the
// rest.
Words legend_of(const Diagram& diagram);

}  // namespace sc::topo
