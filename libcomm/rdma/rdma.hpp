// The RDMA transport: reliable connections on librdmacm and libibverbs. Error::code is ENOMEM where either end
// could lock no more memory.
#pragma once

#include "libcomm/stream/byte_stream.hpp"
#include "libcomm/stream/socket_address.hpp"

namespace sc {

// One system call, which rules out most hosts that have none.
bool may_have_rdma();

// Calls `done` once, unless it fails at once.
Result<std::unique_ptr<Connecting>> connect_rdma(EventLoop& loop, const SocketAddress& peer,
                                                 StreamHandler done);

// On every device, those that are added later too. RDMA's ports are apart from TCP's. It can block, so call it
// before the loop runs.
Result<std::unique_ptr<Listener>> listen_rdma(EventLoop& loop, std::uint16_t port);
// The same, but it never blocks. While it cannot listen it says nothing, and tries again now and then.
std::unique_ptr<Listener> listen_rdma_when_possible(EventLoop& loop, std::uint16_t port);

}  // namespace sc
