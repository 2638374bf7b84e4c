// Looks for a user's regular expression in a stream of lines. RE2 takes time in line with the text, whatever
// the expression.
#pragma once

#include <memory>
#include <string>

#include "libbase/result.hpp"

namespace re2 {
class RE2;
}

namespace sc {

// A copy shares the expression, and follows a stream of its own.
class LinePattern {
 public:
  // The error continues a sentence about the expression.
  static Result<LinePattern> compile(std::string_view expression);

  // Whether these bytes made a line match. A line ends at \n or \r, and counts once, even before its end.
  bool feed(std::string_view bytes);

 private:
  explicit LinePattern(std::shared_ptr<const re2::RE2> expression) : expression_(std::move(expression)) {}

  std::shared_ptr<const re2::RE2> expression_;
  std::string open_line_;
  bool open_line_counted_ = false;
};

}  // namespace sc
