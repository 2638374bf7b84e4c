// Takes over the terminal with ncurses, whose header is full of macros and so stays in terminal.cpp.
#pragma once

#include <cstdio>
#include <memory>

#include "score/top/screen.hpp"

struct screen;

namespace sc {

class Terminal {
 public:
  // Returns null unless standard output is a terminal that can move its cursor. ncurses handles each signal
  // that has no handler yet, so install yours first, and leave it SIGTSTP.
  static std::unique_ptr<Terminal> open();
  Terminal(std::FILE* input, screen* handle);
  Terminal(const Terminal&) = delete;
  Terminal& operator=(const Terminal&) = delete;
  ~Terminal();

  // Returns the descriptor for keys. No other process has it, so it may be made non-blocking.
  int input_fd() const { return fileno(input_); }
  // Returns the keys pressed since the last call, or kQuit if the terminal has gone.
  std::vector<TopKey> read_keys() const;
  // Returns the number of rows, after adapting to any change of the window's size.
  static std::size_t height();
  void show(const Lines& lines) const;

 private:
  std::FILE* input_;
  screen* handle_;
  bool colour_;
};

}  // namespace sc
