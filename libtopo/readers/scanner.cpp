#include "libtopo/readers/scanner.hpp"

#include <algorithm>

#include "libtopo/names.hpp"

namespace sc::topo::readers {

bool Scanner::skip(std::string_view text) {
  std::size_t at = 0;
  for (const char wanted : text) {
    if (wanted == ' ') {
      while (at < rest_.size() && rest_[at] == ' ') ++at;
    } else if (at < rest_.size() && rest_[at] == wanted) {
      ++at;
    } else {
      return false;
    }
  }
  cut(at);
  return true;
}

bool Scanner::skip_any(std::initializer_list<std::string_view> texts) {
  return std::ranges::any_of(texts, [this](std::string_view text) { return skip(text); });
}

bool Scanner::at_digit() const { return !rest_.empty() && rest_.front() >= '0' && rest_.front() <= '9'; }

unsigned Scanner::number() {
  if (rest_.starts_with("0x")) return static_cast<unsigned>(guid());
  const auto value = parse_number<unsigned>(run_of("0123456789"));
  require(value.has_value());
  return value.value_or(0);
}

unsigned Scanner::port_number() {
  const unsigned port = number();
  require(port <= 255);
  return port;
}

double Scanner::decimal() {
  const auto value = parse_number<double>(run_of("0123456789."));
  require(value.has_value());
  return value.value_or(0);
}

Guid Scanner::guid() {
  skip("0x");
  const auto value = parse_guid(run_of("0123456789abcdefABCDEF"));
  require(value.has_value());
  return value.value_or(Guid{});
}

std::string_view Scanner::word() { return cut(std::min(rest_.find(' '), rest_.size())); }

std::string_view Scanner::run_of(std::string_view letters) {
  return cut(std::min(rest_.find_first_not_of(letters), rest_.size()));
}

std::string_view Scanner::cut(std::size_t length, std::size_t gap) {
  if (length == std::string_view::npos) {
    ok_ = false;
    return {};
  }
  const std::string_view taken = trim(rest_.substr(0, length));
  rest_ = trim(rest_.substr(length + gap));
  return taken;
}

}  // namespace sc::topo::readers
