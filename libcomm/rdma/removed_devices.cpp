#include "libcomm/rdma/removed_devices.hpp"

#include <rdma/rdma_cma.h>
#include <sys/inotify.h>

#include <array>
#include <thread>

#include "libbase/os/fd.hpp"

namespace sc::rdma {
namespace {

void watch(const Fd& deletions) {
  std::array<char, 4096> events{};
  while (read(deletions.get(), events.data(), events.size()) > 0 || errno == EINTR) {
    if (ibv_context** devices = rdma_get_devices(nullptr)) rdma_free_devices(devices);
  }
}

// Starts the thread. A failure only delays a device's removal, so it is no reason to refuse a connection.
bool start_watching() {
  Fd deletions(inotify_init1(IN_CLOEXEC));
  if (inotify_add_watch(deletions.get(), "/dev/infiniband", IN_DELETE) < 0) return false;
  try {
    std::thread(watch, std::move(deletions)).detach();
    return true;
  } catch (const std::system_error&) {
    return false;
  }
}

}  // namespace

void release_devices_on_removal() { [[maybe_unused]] static const bool watching = start_watching(); }

}  // namespace sc::rdma
