// The TCP transport, on Asio.
#pragma once

#include "libcomm/stream/byte_stream.hpp"
#include "libcomm/stream/socket_address.hpp"

namespace sc {

// Calls `done` once.
std::unique_ptr<Connecting> connect_tcp(EventLoop& loop, const SocketAddress& peer, StreamHandler done);

// A loopback address is bound as written. Any other is bound on every interface: its name may resolve
// differently here than on the other hosts, and its link may not be up yet.
Result<std::unique_ptr<Listener>> listen_tcp(EventLoop& loop, const Address& address);
// The fewest of `addresses` whose listeners cover them all.
std::vector<Address> distinct_bindings(const std::vector<Address>& addresses);

}  // namespace sc
