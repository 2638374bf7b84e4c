// The terminal at which `score` was typed, while a program on a node has the use of it.
#pragma once

#include <termios.h>

#include <optional>

#include "libcomm/proto/job.pb.h"

namespace sc {

// Returns nothing if none of the standard streams is a terminal that knows its size.
std::optional<pb::WindowSize> window_size();
// Returns that size, or else the one that programs expect of a terminal.
pb::WindowSize window_size_or_usual();

// While it lives, each key is read at once and unchanged, Ctrl-C included. The far terminal does the rest.
class RawTerminal {
 public:
  // Does nothing unless standard input is a terminal that this process may change.
  RawTerminal();
  RawTerminal(const RawTerminal&) = delete;
  RawTerminal& operator=(const RawTerminal&) = delete;
  ~RawTerminal();

  bool is_raw() const { return before_.has_value(); }

 private:
  std::optional<termios> before_;
};

}  // namespace sc
