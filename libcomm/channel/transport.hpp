// Turns cluster.transport and a list of addresses into what to dial and where to listen.
#pragma once

#include "libbase/config/config.hpp"
#include "libcomm/stream/byte_stream.hpp"

namespace sc {

enum class Via : std::uint8_t {
  kTcp,
  kRdma,       // but TCP on loopback, if the address is this host's own
  kExtraRdma,  // beside TCP to the same address, so its absence is no news
};

// One way that may lead to a peer.
struct Target {
  Address address;
  Via via = Via::kTcp;

  std::string text() const { return via == Via::kTcp ? address.text() : address.text() + " over RDMA"; }
};

// In the order in which to try them.
std::vector<Target> targets_for(const std::vector<Address>& addresses, Transport transport);

// Not yet started. A port of 0 is chosen by the kernel, and is that of the first listener.
Result<std::vector<std::unique_ptr<Listener>>> listen_on(EventLoop& loop, const std::vector<Address>& addresses,
                                                         Transport transport);

// Fails if a port that `wanted` has and `held` lacks cannot be listened on. Any thread may call it.
Result<> check_new_ports(const std::vector<Address>& held, const std::vector<Address>& wanted);

}  // namespace sc
