#include "libcomm/stream/pulse.hpp"

#include <endian.h>

#include <atomic>

namespace sc {
namespace {

// A registered page is withheld from forked children, so it must be the counter's alone at any page size.
struct alignas(65536) Page {
  std::atomic<std::uint64_t> count;
};

Page& page() {
  static auto* const instance = new Page();
  return *instance;
}

}  // namespace

void advance_pulse() { page().count = htobe64(be64toh(page().count) + 1); }

std::span<std::byte> pulse_memory() { return std::as_writable_bytes(std::span(&page().count, 1)); }

}  // namespace sc
