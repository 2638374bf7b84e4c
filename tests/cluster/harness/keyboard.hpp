// Runs a command at a terminal, at which the test types as a person would.
#pragma once

#include "libbase/os/pty.hpp"
#include "tests/cluster/harness/host.hpp"

namespace sc::test {

class Keyboard {
 public:
  // The terminal has 30 rows and 100 columns.
  Keyboard(const Host& host, const Words& argv);

  void type(std::string_view keys) const { must(write_all(pty_.master.get(), keys)); }
  void resize(std::uint32_t rows, std::uint32_t columns) const { resize_pty(pty_.master.get(), rows, columns); }
  // Waits until the text has appeared, after whatever the last call waited for.
  void await_screen(std::string_view text);
  // Returns whether the terminal passes each key on at once, without an echo.
  bool is_raw() const;
  Process& process() { return process_; }

 private:
  Pty pty_ = must(open_pty(30, 100));
  Process process_;
  std::string unseen_;
};

}  // namespace sc::test
