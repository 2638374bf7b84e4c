// Smart pointers for rdma-core's objects, and a way to wait for its descriptors.
#pragma once

#include <rdma/rdma_cma.h>

#include <memory>

#include "libcomm/loop/event_loop.hpp"

namespace sc::rdma {

template <auto destroy>
struct Destroyer {
  void operator()(auto* object) const { destroy(object); }
};

template <typename Object, auto destroy>
using Handle = std::unique_ptr<Object, Destroyer<destroy>>;

using IdHandle = Handle<rdma_cm_id, rdma_destroy_id>;

// Watches a copy of `fd`, because the library closes the original itself. Both become non-blocking.
inline Result<std::unique_ptr<FdWatch>> watch_copy(EventLoop& loop, int fd) {
  Fd copy = duplicate(fd);
  if (!copy) return fail_errno("cannot watch for RDMA events");
  return std::make_unique<FdWatch>(loop, std::move(copy));
}

}  // namespace sc::rdma
