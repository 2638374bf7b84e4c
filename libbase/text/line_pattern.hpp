// Looks for a user's regular expression in a stream of lines. It uses RE2, whose time is linear in the text for
// any expression.
#pragma once

#include <memory>
#include <string>

#include "libbase/result.hpp"

namespace re2 {
class RE2;
}

namespace sc {

// A copy shares the compiled expression, but follows a stream of its own.
class LinePattern {
 public:
  // Compiles an expression. An error's message is meant to follow the expression.
  static Result<LinePattern> compile(std::string_view expression);

  // Returns whether these bytes made a line match. A line ends at \n or \r, may match sooner, and counts once.
  bool feed(std::string_view bytes);

 private:
  explicit LinePattern(std::shared_ptr<const re2::RE2> expression) : expression_(std::move(expression)) {}

  std::shared_ptr<const re2::RE2> expression_;
  std::string open_line_;
  bool open_line_counted_ = false;
};

}  // namespace sc
