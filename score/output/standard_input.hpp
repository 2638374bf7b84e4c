// Looks at standard input without taking from it. What the job never reads is then still there for the next
// command, as in a `while read` loop. A terminal allows no such look, so there a look is a read.
#pragma once

#include <cstdint>
#include <string>

#include "libbase/os/fd.hpp"

namespace sc {

class StandardInput {
 public:
  StandardInput();

  // The first bytes that have not been consumed, or none at the end. It waits for them, so call it on a thread.
  Result<std::string> peek(std::size_t most) const;
  // Takes bytes that peek() has returned. It never waits.
  void consume(std::size_t count) const;

 private:
  enum class Kind : std::uint8_t { kFile, kPipe, kSocket, kOther };

  ssize_t peek_once(std::string& data) const;

  Kind kind_ = Kind::kOther;
  Pipe copy_;  // takes a copy of what is in a pipe
  Fd sink_;
};

}  // namespace sc
