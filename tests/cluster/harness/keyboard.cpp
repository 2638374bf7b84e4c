#include "tests/cluster/harness/keyboard.hpp"

#include <termios.h>

#include <array>

namespace sc::test {

Keyboard::Keyboard(const Host& host, const Words& argv)
    : process_(host.command(words("env TERM=xterm setsid --wait --ctty") + argv),
               {.in = pty_.slave.get(), .out = pty_.slave.get(), .err = pty_.slave.get()}) {
  set_nonblocking(pty_.master.get());
}

void Keyboard::await_screen(std::string_view text) {
  try {
    await(fmt::format("`{}` on the screen", printable(text)), [&] {
      std::array<char, 4096> buffer{};
      const ssize_t count = read(pty_.master.get(), buffer.data(), buffer.size());
      unseen_.append(buffer.data(), static_cast<std::size_t>(std::max<ssize_t>(count, 0)));
      return unseen_.find(text) != std::string::npos;
    });
  } catch (const std::runtime_error& error) {
    throw std::runtime_error(fmt::format("{}; it shows: {}", error.what(), printable(unseen_)));
  }
  unseen_.erase(0, unseen_.find(text) + text.size());
}

bool Keyboard::is_raw() const {
  termios settings{};
  check_call(tcgetattr(pty_.slave.get(), &settings), "read the terminal's settings");
  return (settings.c_lflag & (ICANON | ECHO)) == 0;
}

}  // namespace sc::test
