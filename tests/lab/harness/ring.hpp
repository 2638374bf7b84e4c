// Three QEMU guests with Soft-RoCE, cabled as wiring.hpp says. They share one folder with the host:
//   bin/        a copy of the programs under test, first in a guest's $PATH
//   logs/       the consoles, and whatever else a failing test should print
//   guests/     each guest's sockets and settings
//   commands/   the script, output and exit code of each command
#pragma once

#include "tests/lab/harness/guest.hpp"

namespace sc::test {

class Ring {
 public:
  // The folder's path must be absolute, and short enough for the name of a socket.
  explicit Ring(Path folder) : folder_(std::move(folder)) {}

  // Boots the guests, and returns once each has its network. Call it in a sandbox, which kills them when it
  // ends.
  void boot() const;
  Guest guest(const std::string& name) const { return {folder_, name}; }

  // These pull and plug the cable between two guests, which affects both twins at both ends. A guest notices up
  // to a second later.
  void pull(const std::string& one, const std::string& other) const { set_cable(one, other, false); }
  void plug(const std::string& one, const std::string& other) const { set_cable(one, other, true); }
  // Brings one twin of a cable up or down, at both ends.
  void set_link(const Interface& end, bool up) const;
  // Moves each of a guest's two cables to its other port, with no loss of carrier. Call it at most once in a
  // test.
  void swap_cables(const std::string& name) const;
  // Lets spark1 reach the others whatever the fabric's state, at the addresses of their management interfaces.
  void connect_management() const;

  // Undoes what a test did: kills its commands, empties /run/local, disarms softdog, and ends every fault.
  void restore() const;

 private:
  void set_cable(const std::string& one, const std::string& other, bool up) const;
  void exchange_cables(const std::string& name) const;
  void prepare(const std::string& name) const;

  Path folder_;
};

}  // namespace sc::test
