#include "tests/lab/harness/wiring.hpp"

#include <algorithm>
#include <stdexcept>

#include <fmt/format.h>

namespace sc::test {
namespace {

constexpr std::size_t kGuests = 3;

std::size_t index_of(std::string_view guest) {
  const auto found = std::ranges::find(kSparks, guest);
  if (found == kSparks.end()) throw std::runtime_error(fmt::format("the ring has no guest `{}`", guest));
  return static_cast<std::size_t>(found - kSparks.begin());
}

// Returns the PCI part of an interface's name. The second twin is in PCI domain 2.
std::string slot_name(std::size_t port, std::size_t twin) {
  return fmt::format("{}p1s0f{}", twin == 0 ? "" : "P2", port);
}

std::string interface_name(std::size_t port, std::size_t twin) {
  return fmt::format("en{}np{}", slot_name(port, twin), port);
}

Interface make_interface(std::size_t guest, std::size_t port, std::size_t twin) {
  const std::size_t far_guest = (guest + (port == 0 ? 1 : kGuests - 1)) % kGuests;
  // Cables are numbered by their guests: 1-2, 1-3, 2-3.
  const std::size_t cable = guest + far_guest - 1;
  return {.guest = kSparks[guest],
          .name = interface_name(port, twin),
          .rdma_device = "roce" + slot_name(port, twin),
          .address = fmt::format("192.168.{}.{}", 100 + 2 * cable + twin, 20 + 10 * guest),
          .mac = fmt::format("52:54:00:{:02x}:{:02x}:{:02x}", guest + 1, port, twin),
          .far_guest = kSparks[far_guest],
          .far_name = interface_name(1 - port, twin)};
}

}  // namespace

std::vector<Interface> interfaces_of(std::string_view guest) {
  const std::size_t index = index_of(guest);
  return {make_interface(index, 0, 0), make_interface(index, 0, 1), make_interface(index, 1, 0),
          make_interface(index, 1, 1)};
}

std::vector<Interface> interfaces_towards(std::string_view guest, std::string_view neighbour) {
  auto interfaces = interfaces_of(guest);
  std::erase_if(interfaces, [&](const Interface& interface) { return interface.far_guest != neighbour; });
  if (interfaces.empty()) throw std::runtime_error(fmt::format("no cable joins {} and {}", guest, neighbour));
  return interfaces;
}

std::vector<Interface> management_interfaces_of(std::string_view guest) {
  // The kernel numbers these interfaces after the four of the fabric.
  const auto make_end = [](std::size_t own, std::size_t far) {
    return Interface{.guest = kSparks[own],
                     .name = fmt::format("eth{}", own == 0 ? 3 + far : 4),
                     .address = fmt::format("192.0.2.{}", own + 1),
                     .mac = fmt::format("52:54:00:{:02x}:ff:{:02x}", own + 1, far),
                     .far_guest = kSparks[far],
                     .far_name = fmt::format("eth{}", far == 0 ? 3 + own : 4)};
  };
  const std::size_t index = index_of(guest);
  return index == 0 ? std::vector{make_end(0, 1), make_end(0, 2)} : std::vector{make_end(index, 0)};
}

Interface far_end_of(const Interface& end) {
  const auto candidates = interfaces_of(end.far_guest);
  return *std::ranges::find(candidates, end.far_name, &Interface::name);
}

}  // namespace sc::test
