// Turns cluster.transport and a list of addresses into what to dial and where to listen.
#pragma once

#include "libbase/config/config.hpp"
#include "libcomm/stream/byte_stream.hpp"

namespace sc {

enum class Via : std::uint8_t {
  kTcp,
  kRdma,       // It falls back to TCP on loopback if the address is this host's own.
  kExtraRdma,  // It is tried beside TCP to the same address, so its failure is not reported.
};

// An address and a transport that may lead to a peer.
struct Target {
  Address address;
  Via via = Via::kTcp;

  std::string text() const { return via == Via::kTcp ? address.text() : address.text() + " over RDMA"; }
};

// Returns the targets in the order in which to try them.
std::vector<Target> targets_for(const std::vector<Address>& addresses, Transport transport);

// Returns listeners that are bound but not started. For port 0 the kernel chooses; the first listener has it.
Result<std::vector<std::unique_ptr<Listener>>> listen_on(EventLoop& loop, const std::vector<Address>& addresses,
                                                         Transport transport);

// Checks that each port that is in `wanted` but not in `held` can be listened on. Any thread may call it.
Result<> check_new_ports(const std::vector<Address>& held, const std::vector<Address>& wanted);

}  // namespace sc
