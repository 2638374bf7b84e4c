#include "tests/cluster/harness/host.hpp"

#include <arpa/inet.h>
#include <fcntl.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/socket.h>

#include <csignal>

#include "libbase/time/clock.hpp"
#include "tests/cluster/harness/sandbox.hpp"
#include "tests/cluster/harness/workspace.hpp"

namespace sc::test {
namespace {

constexpr std::string_view kSwitch = "switch0";

// Returns a host's address, from the range that RFC 5737 reserves for examples.
std::string address_of(int number) { return fmt::format("192.0.2.{}", number + 1); }

sockaddr_in socket_address(const std::string& address, std::uint16_t port) {
  return {.sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {inet_addr(address.c_str())}};
}

// Adds a port to the switch or removes it, and returns the time. It uses an ioctl, because starting `ip` would
// make the time of a cut imprecise.
TimePoint change_switch(unsigned long request, const std::string& port) {
  const Fd control(check_call(socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0), "make a socket"));
  ifreq change{};
  kSwitch.copy(change.ifr_name, IFNAMSIZ - 1);
  change.ifr_ifindex = static_cast<int>(if_nametoindex(port.c_str()));
  const TimePoint before = boot_now();
  check_call(ioctl(control.get(), request, &change), "change the switch's port " + port);
  return before;
}

Path descriptor_path(const Fd& fd) { return fmt::format("/proc/{}/fd/{}", getpid(), fd.get()); }

// Makes sysfs show this host's network devices. A sysfs shows those of the namespace that mounted it, but
// mounting a whole new /sys would hide the cgroups.
void show_own_network_devices() {
  const Path fresh = "sysfs";
  std::filesystem::create_directory(fresh);
  check_call(mount("sysfs", fresh.c_str(), "sysfs", 0, nullptr), "mount a host's sysfs");
  for (const char* part : {"class/net", "devices/virtual/net"}) bind_mount(fresh / part, Path("/sys") / part);
  check_call(umount(fresh.c_str()), "unmount a host's sysfs");
}

}  // namespace

void make_network(const Words& names) {
  must_run(words(fmt::format("ip link add name {} up type bridge", kSwitch)));
  std::string hosts = "127.0.0.1 localhost\n";
  for (int number = 0; const auto& name : names) hosts += fmt::format("{} {}\n", address_of(number++), name);
  write_file("hosts", hosts);
  install_script("on-host", R"(host=$1; shift; exec "on-$host" sh -c "$*")");
}

Host::Namespaces Host::Namespaces::current() {
  const auto open = [](const char* kind) { return must(open_file(Path("/proc/self/ns") / kind, O_RDONLY)); };
  return {open("net"), open("uts"), open("mnt")};
}

void Host::Namespaces::enter() const {
  const Path folder = std::filesystem::current_path();
  for (const Fd* fd : {&net, &uts, &mnt}) check_call(setns(fd->get(), 0), "enter a namespace");
  std::filesystem::current_path(folder);
}

Host::Host(std::string name, int number, Upkeep upkeep)
    : name_(std::move(name)), number_(number), upkeep_(upkeep) {
  power_on();
}

void Host::add_own_folder(const Path& folder, const Path& disk) {
  std::filesystem::create_directories(disk);
  own_folders_.emplace_back(disk, folder);
  within([&] { bind_mount(disk, folder); });
}

Words Host::command(const Words& argv) const { return Words{"on-" + name_} + argv; }

void Host::within(const std::function<void()>& body) const {
  const Namespaces outside = Namespaces::current();
  namespaces_.enter();
  try {
    body();
  } catch (...) {
    outside.enter();
    throw;
  }
  outside.enter();
}

Pids Host::processes_but_spare() const {
  Pids pids = processes();
  std::erase_if(pids, is_waiting_spare);
  return pids;
}

Pids Host::processes() const {
  const Path network = std::filesystem::read_symlink(descriptor_path(namespaces_.net));
  Pids pids = started_processes();
  std::erase_if(pids, [&](pid_t pid) {
    std::error_code gone;
    return std::filesystem::read_symlink(fmt::format("/proc/{}/ns/net", pid), gone) != network;
  });
  return pids;
}

TimePoint Host::cut_off() {
  connected_ = false;
  return change_switch(SIOCBRDELIF, switch_port());
}

void Host::reconnect() {
  connected_ = true;
  change_switch(SIOCBRADDIF, switch_port());
}

void Host::ignore(const Host& peer) const {
  must_run(command(
      {"nft", fmt::format("add table ip deaf; add chain ip deaf in {{ type filter hook input priority 0; }}; "
                          "add rule ip deaf in ip saddr {} drop",
                          address_of(peer.number_))}));
}

void Host::hear_all() const { must_run(command({"nft", "add table ip deaf; delete table ip deaf"})); }

void Host::ip(std::string_view arguments) const { must_run(command(Words{"ip"} + words(arguments))); }

void Host::add_cable(const Host& peer, const std::string& device, int subnet) const {
  ip(fmt::format("link add name {0} type veth peer name {0} netns {1}", device,
                 descriptor_path(peer.namespaces_.net).native()));
  for (int end = 1; const Host* host : {this, &peer}) {
    host->ip(fmt::format("address add 198.51.100.{}/30 dev {}", 4 * subnet + end++, device));
    host->ip(fmt::format("link set {} up", device));
  }
}

void Host::power_off() {
  if (connected_) cut_off();
  // All the processes are suspended first, so that none sees another die and records that.
  signal_processes(processes(), SIGSTOP);
  await(name_ + " to power off", [&] {
    const Pids pids = processes();
    signal_processes(pids, SIGKILL);
    return pids.empty();
  });
  must_run(words("ip link delete " + switch_port()));
  remove_subgroups(cgroup());
}

void Host::power_on() {
  ++boots_;
  std::filesystem::create_directory(cgroup());
  make_namespaces();
  install_entry_script();
  make_interfaces();
  reconnect();
  if (upkeep_ == Upkeep::kUntidy) within([] { await_text("/sys/class/net/br0/carrier", "1"); });
}

void Host::make_interfaces() const {
  // The hardware address is fixed, so the neighbours' caches stay right across a reboot.
  must_run(words(
      fmt::format("ip link add name {} up type veth peer name eth0 address 02:00:00:00:00:{:02x} netns {}",
                  switch_port(), number_, descriptor_path(namespaces_.net).native())));
  std::string steps = "link set eth0 up\nlink set lo up\n";
  if (upkeep_ == Upkeep::kUntidy) {
    steps +=
        "link add name docker0 up type bridge\naddress add 172.17.0.1/16 dev docker0\n"
        "link add name br0 type bridge\nlink set eth0 master br0\nlink set br0 up\n";
  }
  steps += fmt::format("address add {}/24 dev {}\n", address_of(number_),
                       upkeep_ == Upkeep::kUntidy ? "br0" : "eth0");
  write_file("interfaces-" + name_, steps);
  must_run(command({"ip", "-batch", "interfaces-" + name_}));
}

void Host::make_namespaces() {
  const Path boot_id = fmt::format("boot-id-{}-{}", name_, boots_);
  write_file(boot_id, contents("/proc/sys/kernel/random/uuid"));
  const Namespaces outside = Namespaces::current();
  check_call(unshare(CLONE_NEWNET | CLONE_NEWUTS | CLONE_NEWNS), "make a host's namespaces");
  check_call(sethostname(name_.data(), name_.size()), "name a host");
  const std::string own_line = fmt::format("{} {}\n", address_of(number_), name_);
  const std::string untidy_line = fmt::format("127.0.1.1 {}\n", name_);
  write_file("hosts-" + name_,
             replace_all(contents("hosts"), own_line, upkeep_ == Upkeep::kUntidy ? untidy_line : own_line));
  bind_mount("hosts-" + name_, "/etc/hosts");
  check_call(mount("tmpfs", "/run", "tmpfs", 0, "mode=755"), "mount a host's /run");
  for (const auto& [disk, folder] : own_folders_) bind_mount(disk, folder);
  bind_mount(boot_id, "/proc/sys/kernel/random/boot_id");
  show_own_network_devices();
  namespaces_ = Namespaces::current();
  outside.enter();
}

void Host::install_entry_script() const {
  install_script(
      "on-" + name_,
      fmt::format("echo $$ > {}\n"
                  R"(exec nsenter --net={} --uts={} --mount={} env -C "$PWD" "$@")",
                  shell_quote((cgroup() / "cgroup.procs").native()), descriptor_path(namespaces_.net).native(),
                  descriptor_path(namespaces_.uts).native(), descriptor_path(namespaces_.mnt).native()));
  const Path links = sandbox().scratch / "work/namespaces" / name_;
  remove_tree(links);
  std::filesystem::create_directories(links);
  for (const auto& [kind, fd] :
       {std::pair{"net", &namespaces_.net}, {"uts", &namespaces_.uts}, {"mnt", &namespaces_.mnt}})
    std::filesystem::create_symlink(descriptor_path(*fd), links / kind);
}

Path Host::cgroup() const { return sandbox().cgroup / name_; }

Fd Host::make_socket() const {
  Fd made;
  within([&] { made.reset(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)); });
  const timeval limit{.tv_sec = std::chrono::floor<std::chrono::seconds>(kDeadline).count()};
  for (const int option : {SO_SNDTIMEO, SO_RCVTIMEO}) {
    check_call(setsockopt(made.get(), SOL_SOCKET, option, &limit, sizeof limit), "set a socket's deadline");
  }
  return made;
}

Fd Host::connect(const Host& peer, std::uint16_t port) const {
  Fd connection = make_socket();
  const sockaddr_in to = socket_address(&peer == this ? "127.0.0.1" : address_of(peer.number_), port);
  if (::connect(connection.get(), reinterpret_cast<const sockaddr*>(&to), sizeof to) != 0) connection.reset();
  return connection;
}

Fd Host::listen(std::uint16_t port) const {
  Fd listener = make_socket();
  const sockaddr_in any = socket_address("0.0.0.0", port);
  check_call(bind(listener.get(), reinterpret_cast<const sockaddr*>(&any), sizeof any), "bind a port");
  check_call(::listen(listener.get(), 1), "listen");
  return listener;
}

}  // namespace sc::test
