// Simulated hosts on one switch, made of Linux namespaces.
//
// A host has its own network, name, mounts, /run, boot id and cgroup. All hosts share the other files and the
// pid namespace, so a test sees every process. `on-NAME COMMAND...` runs a command on a host, and `on-host NAME
// COMMAND...` does so in place of ssh. `enter_host` is a quicker replacement for ssh, which leaves the command
// outside the host's cgroup.
#pragma once

#include <cstdint>

#include "libbase/os/process_tree.hpp"
#include "tests/cluster/harness/process.hpp"

namespace sc::test {

// Makes the switch, and the /etc/hosts in which `names[i]` has the address of Host number i.
void make_network(const Words& names);

// An untidy host is like those that people really own: its name resolves to 127.0.1.1, it has the same docker0
// as every other host, and its address is on the bridge br0, over eth0. A tidy host has only an address on
// eth0.
enum class Upkeep : std::uint8_t { kUntidy, kTidy };

class Host {
 public:
  // Makes the host, and powers it on.
  Host(std::string name, int number, Upkeep upkeep = Upkeep::kUntidy);

  const std::string& name() const { return name_; }
  // Returns a command line that runs `argv` on this host, without a further fork.
  Words command(const Words& argv) const;
  // Calls `body` in this host's namespaces, so that what it starts runs here with no program in between.
  void within(const std::function<void()>& body) const;
  Pids processes() const;
  Pids processes_but_spare() const;

  // Gives the host its own `folder`, which starts empty and survives reboots as a disk does.
  void add_own_folder(const Path& folder) {
    add_own_folder(folder, Path("disks") / name_ / folder.relative_path());
  }
  // Does the same, and keeps its files in `disk`.
  void add_own_folder(const Path& folder, const Path& disk);

  // Makes the host's packets vanish silently, while its interface keeps its carrier. Returns the time just
  // before the cut.
  TimePoint cut_off();
  void reconnect();
  // Makes this host drop the packets that `peer` sends it through the switch, until hear_all() or a reboot.
  void ignore(const Host& peer) const;
  void hear_all() const;
  // Runs `ip ARGUMENTS`, split at blanks, on this host.
  void ip(std::string_view arguments) const;
  // Connects this host directly to `peer`. Both ends get the same device name, and addresses in the /30 subnet
  // whose index is `subnet`.
  void add_cable(const Host& peer, const std::string& device, int subnet = 0) const;
  // Kills everything on the host, in such a way that no peer is told of a closed connection.
  void power_off();
  // Boots the host, with a new boot id and no memory of any connection.
  void power_on();

  // Opens a TCP connection from this host. Returns no descriptor if it is refused.
  Fd connect(const Host& peer, std::uint16_t port) const;
  Fd listen(std::uint16_t port) const;

 private:
  struct Namespaces {
    Fd net, uts, mnt;

    static Namespaces current();
    void enter() const;
  };

  void make_namespaces();
  void make_interfaces() const;
  void install_entry_script() const;
  Fd make_socket() const;
  std::string switch_port() const { return "to-" + name_; }
  Path cgroup() const;

  std::string name_;
  int number_;
  Upkeep upkeep_;
  std::vector<std::pair<Path, Path>> own_folders_;  // Each folder, after the one that has its files.
  int boots_ = 0;
  bool connected_ = false;
  Namespaces namespaces_;
};

}  // namespace sc::test
