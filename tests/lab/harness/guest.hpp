// Handles for a running guest and for the shell commands in it. All their state is in the ring's folder, so any
// process may make one.
#pragma once

#include "tests/cluster/harness/process.hpp"
#include "tests/lab/harness/wiring.hpp"

namespace sc::test {

// Emulated guests are slow. Only a failing test waits this long.
inline constexpr Duration kGuestDeadline = 90s;

class GuestProcess;

class Guest {
 public:
  Guest(Path ring, std::string name) : ring_(std::move(ring)), name_(std::move(name)) {}

  const std::string& name() const { return name_; }

  // These run a script with sh, as root, in the ring's folder. Begin the script with `exec` if signals are to
  // reach the program itself.
  GuestProcess start(std::string_view script) const;
  Outcome run(std::string_view script, Duration limit = kGuestDeadline) const;
  // Runs a script, and returns its standard output. Throws if it fails.
  std::string must_run(std::string_view script) const;

  // These stop and continue the guest's CPU and clock. Its links stay up meanwhile, but nothing answers on
  // them.
  void pause() const;
  void resume() const;
  // Turns the carrier of one interface on or off, at this end only.
  void set_carrier(const Interface& interface, bool on) const;

  // Returns how many times the guest has booted and set up its network, which it does again by itself after a
  // reset.
  std::size_t boots() const;
  void await_boots(std::size_t count) const;

 private:
  Path ring_;
  std::string name_;
};

class GuestProcess {
 public:
  GuestProcess(Guest guest, Path folder) : guest_(std::move(guest)), folder_(std::move(folder)) {}

  pid_t pid() const;
  // Returns whether the command has yet to end. That stays true if the guest is reset while it runs.
  bool running() const;
  void signal(int number) const;
  // Waits for the command to end. As in a shell, the code of a killed command is 128 plus the signal.
  Outcome wait(Duration limit = kGuestDeadline) const;
  // Waits, and returns its standard output. Throws if it fails.
  std::string must_succeed() const;

  // These return what the command has written so far.
  std::string out() const;
  std::string err() const;
  void await_out(std::string_view text) const;

 private:
  std::string description() const;

  Guest guest_;
  Path folder_;
};

}  // namespace sc::test
