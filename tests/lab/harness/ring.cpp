#include "tests/lab/harness/ring.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <cstdio>

#include "tests/cluster/harness/sandbox.hpp"
#include "tests/cluster/harness/sanitizers.hpp"
#include "tests/cluster/harness/workspace.hpp"
#include "tests/lab/harness/qemu.hpp"

namespace sc::test {
namespace {

namespace fs = std::filesystem;

// Returns the script that sets up a guest's network. It runs at each boot and between tests, so it creates only
// what is missing. The kernel numbers the interfaces in the order of QEMU's options.
std::string network_script(const std::string& guest) {
  std::string script = "ip link set lo up\n";
  for (int number = 0; const auto& interface : interfaces_of(guest)) {
    script += fmt::format(R"(if [ -e /sys/class/net/eth{0} ]; then
  echo 1 >/proc/sys/net/ipv6/conf/eth{0}/disable_ipv6
  ip link set eth{0} name {1} mtu 9000 up
  ip address add {2}/24 dev {1}
fi
read -r flags </sys/class/net/{1}/flags
read -r mtu </sys/class/net/{1}/mtu
[ $((flags & 1)) = 1 ] && [ "$mtu" = 9000 ] || ip link set {1} mtu 9000 up
[ -e /sys/class/infiniband/{3} ] || rdma link add {3} type rxe netdev {1}
)",
                          number++, interface.name, interface.address, interface.rdma_device);
  }
  return script;
}

std::string clean_script(const std::string& guest) {
  return fmt::format(R"(set -e
cd /sys/fs/cgroup
echo 0 >cgroup.procs
echo 1 >commands/cgroup.kill
until read -r _ populated <commands/cgroup.events && [ "$populated" = 0 ]; do sleep 0.05; done
read -r softdog </sys/class/watchdog/watchdog0/state
[ "$softdog" = inactive ] || printf V >/dev/watchdog
find commands -mindepth 1 -type d -delete
if [ -e /run/local/managed ]; then
  while read -r name; do ip address flush dev "$name"; ip link set "$name" down; done </run/local/managed
fi
[ ! -e /run/local/recabled ] || ip neighbour flush all
find /run/local -mindepth 1 -delete
{}
for port in /sys/class/infiniband/*/ports/1/state; do
  until read -r _ state <"$port" && [ "$state" = ACTIVE ]; do sleep 0.05; done
done
)",
                     network_script(guest));
}

// Copies the programs for the guests. A guest caches what it reads, so a program that was rebuilt in place
// would be half old and half new.
void copy_programs(const Path& target) {
  for (const char* name : {"score", "scored", "scwatch", "scbcast", "sckeeper", "scfabric", "scstack"}) {
    if (const Path built = sandbox().scratch / "bin" / name; fs::exists(built))
      fs::copy_file(built, target / name);
  }
}

}  // namespace

void Ring::prepare(const std::string& name) const {
  const Path own = guest_folder(folder_, name);
  fs::create_directories(own);
  for (const char* pipe : {"commands.in", "commands.out"})
    check_call(mkfifo((own / pipe).c_str(), 0600), "make a pipe");
  const Words path{folder_ / "bin", sandbox().scratch / "bin", sandbox().scratch / "programs",
                   "/usr/sbin:/usr/bin:/sbin:/bin"};
  std::string environment =
      fmt::format("export PATH={} HOME=/run/local TMPDIR=/run/local SCORE_CONFIG=/run/share/cluster.toml\n",
                  shell_quote(join(path, ":")));
  for (const auto& [variable, value] : sanitizer_variables("/run/share/reports"))
    environment += fmt::format("export {}={}\n", variable, shell_quote(value));
  write_file(own / "environment", environment);
  write_file(own / "network", network_script(name));
}

void Ring::boot() const {
  for (const char* name : {"bin", "logs", "commands", "reports"}) fs::create_directories(folder_ / name);
  copy_programs(folder_ / "bin");
  for (const auto& name : kSparks) prepare(name);
  std::vector<Process> machines;
  machines.reserve(kSparks.size());
  for (const auto& name : kSparks) machines.emplace_back(qemu_command(folder_, name));
  for (std::size_t index = 0; index < kSparks.size(); ++index) {
    const auto booted = [&] {
      if (!machines[index].running()) throw std::runtime_error("QEMU ended: " + machines[index].err());
      return guest(kSparks[index]).boots() > 0;
    };
    await(kSparks[index] + " to boot", booted, 2 * kGuestDeadline);
  }
}

void Ring::set_link(const Interface& end, bool up) const {
  guest(end.guest).set_carrier(end, up);
  guest(end.far_guest).set_carrier(far_end_of(end), up);
}

void Ring::set_cable(const std::string& one, const std::string& other, bool up) const {
  for (const auto& twin : interfaces_towards(one, other)) set_link(twin, up);
}

// QEMU sends each packet to the socket of a given name, so exchanging the names at both ends moves the cables.
void Ring::exchange_cables(const std::string& name) const {
  const auto exchange = [this](const Interface& one, const Interface& other) {
    check_call(renameat2(AT_FDCWD, (guest_folder(folder_, one.guest) / one.name).c_str(), AT_FDCWD,
                         (guest_folder(folder_, other.guest) / other.name).c_str(), RENAME_EXCHANGE),
               "exchange two cables");
  };
  const auto own = interfaces_of(name);
  for (const std::size_t twin : {0U, 1U}) {
    exchange(own[twin], own[2 + twin]);
    exchange(far_end_of(own[twin]), far_end_of(own[2 + twin]));
  }
}

void Ring::swap_cables(const std::string& name) const {
  touch(guest_folder(folder_, name) / "swapped");
  exchange_cables(name);
  for (const auto& each : kSparks) guest(each).must_run(": >/run/local/recabled");
}

void Ring::connect_management() const {
  for (const auto& name : kSparks) {
    std::string script = "set -e\n";
    for (const auto& end : management_interfaces_of(name)) {
      script += fmt::format(
          "echo {0} >>/run/local/managed; ip address add {1} peer {2} dev {0}; ip link set {0} up\n", end.name,
          end.address, management_interfaces_of(end.far_guest).front().address);
    }
    guest(name).must_run(script);
  }
}

void Ring::restore() const {
  for (const auto& name : kSparks) {
    if (fs::remove(guest_folder(folder_, name) / "swapped")) exchange_cables(name);
    guest(name).resume();
    for (const auto& interface : interfaces_of(name)) guest(name).set_carrier(interface, true);
  }
  std::vector<GuestProcess> cleaners;
  cleaners.reserve(kSparks.size());
  for (const auto& name : kSparks) cleaners.push_back(guest(name).start(clean_script(name)));
  for (const auto& cleaner : cleaners) cleaner.must_succeed();
}

}  // namespace sc::test
