// The RDMA transport, which uses reliable connections of librdmacm and libibverbs. Error::code is ENOMEM when
// either end could lock no more memory.
#pragma once

#include "libcomm/stream/byte_stream.hpp"
#include "libcomm/stream/socket_address.hpp"

namespace sc {

// Returns false on most hosts that have no RDMA, at the cost of one system call.
bool may_have_rdma();

// Starts to connect, and calls `done` once with the outcome, unless it returns an error itself.
Result<std::unique_ptr<Connecting>> connect_rdma(EventLoop& loop, const SocketAddress& peer,
                                                 StreamHandler done);

// Listens on every device, including those that are added later. RDMA's port numbers are separate from TCP's.
// It can block, so call it before the loop runs.
Result<std::unique_ptr<Listener>> listen_rdma(EventLoop& loop, std::uint16_t port);
// Does the same without blocking. While it cannot listen it reports nothing, and tries again now and then.
std::unique_ptr<Listener> listen_rdma_when_possible(EventLoop& loop, std::uint16_t port);

}  // namespace sc
