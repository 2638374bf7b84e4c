// Peeks at standard input without consuming it. What the job never reads is then still there for the next
// command, as in a `while read` loop. A terminal allows no peeking, so there a peek is a read.
#pragma once

#include <cstdint>
#include <string>

#include "libbase/os/fd.hpp"

namespace sc {

class StandardInput {
 public:
  StandardInput();

  // Returns the first bytes that have not been consumed, or none at the end. It blocks, so call it on a thread.
  Result<std::string> peek(std::size_t most) const;
  // Consumes bytes that peek() has returned. It never blocks.
  void consume(std::size_t count) const;

 private:
  enum class Kind : std::uint8_t { kFile, kPipe, kSocket, kOther };

  ssize_t peek_once(std::string& data) const;

  Kind kind_ = Kind::kOther;
  Pipe copy_;  // tee() copies an input pipe's bytes into this one.
  Fd sink_;
};

}  // namespace sc
