// The TCP transport, on Asio.
#pragma once

#include "libcomm/stream/byte_stream.hpp"
#include "libcomm/stream/socket_address.hpp"

namespace sc {

// Starts to connect, and calls `done` once with the outcome.
std::unique_ptr<Connecting> connect_tcp(EventLoop& loop, const SocketAddress& peer, StreamHandler done);

// Binds a loopback address as written, and any other on every interface. Its name may resolve differently here
// than on other hosts, and its link may not be up yet.
Result<std::unique_ptr<Listener>> listen_tcp(EventLoop& loop, const Address& address);
// Returns the fewest of `addresses` whose listeners cover them all.
std::vector<Address> distinct_bindings(const std::vector<Address>& addresses);

}  // namespace sc
