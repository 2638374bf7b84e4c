// Machines on one switch, made of namespaces.
//
// A host has its own network, name, mounts, /run, boot id and cgroup. All share the other files and the pid
// namespace, so a test sees every process. `on-NAME COMMAND...` runs a command on one, and `on-host NAME
// COMMAND...` stands for ssh. So does `enter_host`, which is as quick as can be, and leaves the command outside
// the host's cgroup.
#pragma once

#include <cstdint>

#include "libbase/os/process_tree.hpp"
#include "tests/cluster/harness/process.hpp"

namespace sc::test {

// Makes the switch, and the /etc/hosts in which `names[i]` has the address of Host number i.
void make_network(const Words& names);

// An untidy host is what people own: its name resolves to 127.0.1.1, it has the docker0 that every other has,
// and its address is on the bridge br0, over eth0. A tidy one has its address on eth0, and no more.
enum class Upkeep : std::uint8_t { kUntidy, kTidy };

class Host {
 public:
  // Powers it on.
  Host(std::string name, int number, Upkeep upkeep = Upkeep::kUntidy);

  const std::string& name() const { return name_; }
  // The command line that runs `argv` here, under the same pid.
  Words command(const Words& argv) const;
  // Calls `body` in this host's namespaces, so that what it starts runs here with no program in between.
  void within(const std::function<void()>& body) const;
  Pids processes() const;

  // Gives it its own `folder`, which lasts across reboots as a disk does.
  void add_own_folder(const Path& folder);

  // Silently: packets vanish, and the host's interface keeps its carrier. Returns the time just before the cut.
  TimePoint cut_off();
  void reconnect();
  // `ip ARGUMENTS`, split at blanks.
  void ip(std::string_view arguments) const;
  // A direct cable, with the same device name at both ends, and the `subnet`th /30 to itself.
  void add_cable(const Host& peer, const std::string& device, int subnet = 0) const;
  // Nothing on the host gets to say goodbye.
  void power_off();
  // With a new boot id, and no memory of any connection.
  void power_on();

  // A TCP connection from this host, or no descriptor if it is refused.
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
  void mount_own_folder(const Path& folder) const;
  void install_entry_script() const;
  Fd make_socket() const;
  std::string switch_port() const { return "to-" + name_; }
  Path cgroup() const;

  std::string name_;
  int number_;
  Upkeep upkeep_;
  std::vector<Path> own_folders_;
  int boots_ = 0;
  bool connected_ = false;
  Namespaces namespaces_;
};

}  // namespace sc::test
