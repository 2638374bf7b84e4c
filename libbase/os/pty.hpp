// Pseudo-terminals, for ranks and shells that must believe that a person is at the keyboard.
#pragma once

#include <cstdint>
#include <string>

#include "libbase/os/fd.hpp"

namespace sc {

struct Pty {
  Fd master;
  Fd slave;
};

Result<Pty> open_pty(std::uint32_t rows, std::uint32_t columns);
// The kernel sends SIGWINCH to the terminal's programs if the size is new.
void resize_pty(int master, std::uint32_t rows, std::uint32_t columns);
// A terminal's input cannot be closed, so its end is typed as Ctrl-D.
inline constexpr char kEndOfInputKey = 4;
// In the middle of a line, the first Ctrl-D only passes that line on.
inline std::string end_of_input_after(char last) {
  return std::string(last == '\n' || last == '\r' ? 1 : 2, kEndOfInputKey);
}

}  // namespace sc
