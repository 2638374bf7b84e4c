#include "tests/lab/harness/qemu.hpp"

#include <sys/socket.h>
#include <sys/un.h>

#include "tests/cluster/harness/process.hpp"
#include "tests/cluster/harness/sanitizers.hpp"
#include "tests/lab/harness/wiring.hpp"

namespace sc::test {
namespace {

constexpr const char* kQemu = "qemu-system-x86_64";
constexpr const char* kKernel = SCOREWATCH_LAB_DIR "/kernel/image";
constexpr const char* kInitramfs = SCOREWATCH_LAB_DIR "/initramfs.cpio";

// Returns QEMU's options for one end of a cable. A cable is a pair of Unix datagram sockets, so that no packet
// reaches the host's network.
Words cable_options(const Path& ring, const Interface& end) {
  return {"-netdev",
          fmt::format("dgram,id=to-{},local.type=unix,local.path={},remote.type=unix,remote.path={}", end.name,
                      (guest_folder(ring, end.guest) / end.name).native(),
                      (guest_folder(ring, end.far_guest) / end.far_name).native()),
          "-device",
          fmt::format("virtio-net-pci,id={0},netdev=to-{0},mac={1},romfile=,speed=200000,duplex=full", end.name,
                      end.mac)};
}

Fd connect_to(const Path& path) {
  Fd socket(check_call(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0), "make a socket"));
  const timeval limit{.tv_sec = std::chrono::duration_cast<std::chrono::seconds>(kDeadline).count()};
  check_call(setsockopt(socket.get(), SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit), "limit a socket's wait");
  sockaddr_un address{.sun_family = AF_UNIX};
  path.native().copy(address.sun_path, sizeof address.sun_path - 1);
  check_call(connect(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address),
             "connect to " + path.native());
  return socket;
}

std::string read_line(const Fd& monitor) {
  std::string line;
  for (char next = 0; next != '\n'; line += next) {
    if (read(monitor.get(), &next, 1) != 1) throw std::runtime_error("QEMU's monitor does not answer");
  }
  return line;
}

void execute(const Fd& monitor, std::string_view command, std::string_view arguments) {
  must(write_all(monitor.get(), fmt::format(R"({{"execute": "{}", "arguments": {}}})", command, arguments)));
  // QEMU's greeting and its events may come before the reply, and are skipped.
  for (std::string line; !line.starts_with(R"({"return")"); line = read_line(monitor)) {
    if (line.starts_with(R"({"error")")) throw std::runtime_error(fmt::format("{} failed: {}", command, line));
  }
}

}  // namespace

std::string missing_for_guests() {
  if (run({"/bin/sh", "-c", fmt::format("command -v {}", kQemu)}).code != 0) return kQemu;
  if (!std::filesystem::exists(kInitramfs)) return "the guests' kernel, which scripts/lab-image prepares";
  return "";
}

Path guest_folder(const Path& ring, std::string_view guest) { return ring / "guests" / guest; }

Words qemu_command(const Path& ring, const std::string& guest) {
  const std::string own = guest_folder(ring, guest);
  // QEMU 7.2 leaves out the memory barriers of a machine that has room for only one CPU. A virtio queue can
  // then miss a notification, and its link stays dead for good. So there is room for a second CPU, which stays
  // empty.
  const Words one_cpu = words("-smp 1,maxcpus=2");
  Words argv =
      Words{kQemu} + words("-accel tcg -M q35 -nodefaults -nic none -display none") + one_cpu +
      Words{"-m", kIsSanitized ? "2G" : "512M", "-kernel", kKernel, "-initrd", kInitramfs} +
      Words{"-append",
            "console=ttyS0 quiet panic=-1 mitigations=off cryptomgr.notests no_timer_check "
            "tsc=reliable hostname=" +
                guest} +
      Words{"-qmp", fmt::format("unix:{}/monitor,server=on,wait=off", own)} +
      Words{"-serial", fmt::format("file:{}/logs/{}.console", ring.native(), guest)} +
      words("-virtfs local,path=/,mount_tag=host,security_model=none,readonly=on,multidevs=remap") +
      Words{"-virtfs", fmt::format("local,path={},mount_tag=share,security_model=none", ring.native())} +
      Words{"-chardev", fmt::format("pipe,id=commands,path={}/commands", own)} +
      words("-device virtio-serial-pci,max_ports=2 -device virtserialport,chardev=commands");
  for (const auto& interface : interfaces_of(guest)) argv = argv + cable_options(ring, interface);
  for (const auto& interface : management_interfaces_of(guest)) argv = argv + cable_options(ring, interface);
  return argv;
}

void tell_qemu(const Path& ring, std::string_view guest, std::string_view command, std::string_view arguments) {
  const Fd monitor = connect_to(guest_folder(ring, guest) / "monitor");
  execute(monitor, "qmp_capabilities", "{}");
  execute(monitor, command, arguments);
}

}  // namespace sc::test
