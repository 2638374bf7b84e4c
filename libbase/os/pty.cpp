#include "libbase/os/pty.hpp"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <termios.h>

#include <cstdlib>

namespace sc {

Result<Pty> open_pty(std::uint32_t rows, std::uint32_t columns) {
  constexpr int kFlags = O_RDWR | O_NOCTTY | O_CLOEXEC;
  Pty pty{Fd(posix_openpt(kFlags))};
  if (pty.master && unlockpt(pty.master.get()) == 0)
    pty.slave.reset(ioctl(pty.master.get(), TIOCGPTPEER, kFlags));
  termios settings{};
  if (!pty.slave || tcgetattr(pty.slave.get(), &settings) != 0) return fail_errno("cannot make a terminal");
  // Backspace must erase a whole character, and not its last byte.
  settings.c_iflag |= IUTF8;
  tcsetattr(pty.slave.get(), TCSANOW, &settings);
  resize_pty(pty.master.get(), rows, columns);
  return pty;
}

void resize_pty(int master, std::uint32_t rows, std::uint32_t columns) {
  const winsize size{static_cast<unsigned short>(rows), static_cast<unsigned short>(columns)};
  ioctl(master, TIOCSWINSZ, &size);
}

}  // namespace sc
