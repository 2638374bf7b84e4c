#include "libbase/text/line_pattern.hpp"

#include <re2/re2.h>

#include "libbase/text/text.hpp"

namespace sc {
namespace {

// This much of an unfinished line is kept, so that a match can span two calls of feed().
constexpr std::size_t kKeptBytes = 4096;

}  // namespace

Result<LinePattern> LinePattern::compile(std::string_view expression) {
  if (expression.empty()) return fail("is empty; leave the option out to count any output");
  auto compiled = std::make_shared<const RE2>(std::string(expression), RE2::Quiet);
  if (!compiled->ok())
    return fail("is not a regular expression that RE2 reads: {}", printable(compiled->error()));
  return LinePattern(std::move(compiled));
}

bool LinePattern::feed(std::string_view bytes) {
  bool matched = false;
  while (!bytes.empty()) {
    // After a match, only the last line is still of interest.
    const auto end = matched ? bytes.find_last_of("\r\n") : bytes.find_first_of("\r\n");
    const bool is_open = end == std::string_view::npos;
    if (!open_line_counted_ && (is_open || !matched)) {
      open_line_ += bytes.substr(0, end);
      open_line_counted_ = RE2::PartialMatch(open_line_, *expression_);
      matched = matched || open_line_counted_;
    }
    if (is_open) break;
    open_line_.clear();
    open_line_counted_ = false;
    bytes.remove_prefix(end + 1);
  }
  open_line_.erase(0, open_line_.size() - std::min(open_line_.size(), kKeptBytes));
  return matched;
}

}  // namespace sc
