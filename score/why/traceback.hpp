// Finds a crash's traceback in the last lines of a rank, and tells a cause from a peer's broken connection.
#pragma once

#include "libbase/text/text.hpp"
#include "score/output/last_lines.hpp"

namespace sc {

struct Traceback {
  Words lines;    // It is empty if there is none.
  WallTime time;  // When it began, by its node's clock.

  // Returns whether all that it says is that another rank has gone.
  bool blames_a_peer() const;
};

// Returns the line without its end and its colours.
std::string plain_text(const OutputLine& line);
// Returns the traceback with which the lines end, with those that it is chained to.
Traceback find_traceback(const std::deque<OutputLine>& lines);

}  // namespace sc
