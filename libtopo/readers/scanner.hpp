// Takes one line apart from left to right, whatever its spacing. After a mismatch it stays failed, so a
// reader describes the whole line and asks once, at the end.
#pragma once

#include <initializer_list>

#include "libtopo/fabric.hpp"

namespace sc::topo::readers {

class Scanner {
 public:
  explicit Scanner(std::string_view line) : rest_(trim(line)) {}

  // Steps over `text` if it comes next. A space in it stands for any number of blanks.
  bool skip(std::string_view text);
  bool skip_any(std::initializer_list<std::string_view> texts);
  void expect(std::string_view text) { require(skip(text)); }
  void require(bool condition) { ok_ = ok_ && condition; }

  bool at_digit() const;
  // Reads a decimal number, or a hexadecimal one after "0x".
  unsigned number();
  unsigned port_number();
  double decimal();
  Guid guid();
  std::string_view word();
  // Each returns the trimmed text before the first, or the last, `mark`, and steps over the mark too.
  std::string_view until(std::string_view mark) { return cut(rest_.find(mark), mark.size()); }
  std::string_view until_last(std::string_view mark) { return cut(rest_.rfind(mark), mark.size()); }

  std::string_view rest() const { return rest_; }
  bool ok() const { return ok_; }

 private:
  std::string_view cut(std::size_t length, std::size_t gap = 0);
  std::string_view run_of(std::string_view letters);

  std::string_view rest_;
  bool ok_ = true;
};

inline bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

// Drops a remark that someone has added to the end of a line, after " #".
inline std::string_view without_remark(std::string_view line) { return line.substr(0, line.find(" #")); }

inline bool begins_with_any(std::string_view line, std::initializer_list<std::string_view> texts) {
  return Scanner(line).skip_any(texts);
}

}  // namespace sc::topo::readers
