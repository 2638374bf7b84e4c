#include "score/terminal/raw_terminal.hpp"

#include <sys/ioctl.h>
#include <unistd.h>

namespace sc {
namespace {

pb::WindowSize make_size(std::uint32_t rows, std::uint32_t columns) {
  pb::WindowSize size;
  size.set_rows(rows);
  size.set_columns(columns);
  return size;
}

}  // namespace

std::optional<pb::WindowSize> window_size() {
  for (const int stream : {STDOUT_FILENO, STDIN_FILENO, STDERR_FILENO}) {
    winsize size{};
    if (ioctl(stream, TIOCGWINSZ, &size) == 0 && size.ws_col > 0) return make_size(size.ws_row, size.ws_col);
  }
  return {};
}

pb::WindowSize window_size_or_usual() { return window_size().value_or(make_size(24, 80)); }

RawTerminal::RawTerminal() {
  // A process in the background would be stopped for trying.
  const pid_t foreground = tcgetpgrp(STDIN_FILENO);
  termios settings{};
  if ((foreground > 0 && foreground != getpgrp()) || tcgetattr(STDIN_FILENO, &settings) != 0) return;
  before_ = settings;
  cfmakeraw(&settings);
  tcsetattr(STDIN_FILENO, TCSANOW, &settings);
}

RawTerminal::~RawTerminal() {
  if (before_) tcsetattr(STDIN_FILENO, TCSANOW, &*before_);
}

}  // namespace sc
