#include "libcomm/stream/pulse.hpp"

#include <endian.h>

#include <atomic>

namespace sc {
namespace {

// Forked children do not get a page that is registered for RDMA, so the counter fills one, at any page size.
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
