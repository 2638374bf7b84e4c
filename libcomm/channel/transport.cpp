#include "libcomm/channel/transport.hpp"

#include <algorithm>

#include "libcomm/rdma/rdma.hpp"
#include "libcomm/tcp/tcp.hpp"

namespace sc {

std::vector<Target> targets_for(const std::vector<Address>& addresses, Transport transport) {
  std::vector<Target> targets;
  targets.reserve(2 * addresses.size());
  for (const auto& address : addresses) {
    targets.push_back(
        {address, transport == Transport::kRdma && !address.is_loopback() ? Via::kRdma : Via::kTcp});
  }
  for (const auto& address : addresses) {
    if (transport == Transport::kAuto && !address.is_loopback()) targets.push_back({address, Via::kExtraRdma});
  }
  return targets;
}

Result<std::vector<std::unique_ptr<Listener>>> listen_on(EventLoop& loop, const std::vector<Address>& addresses,
                                                         Transport transport) {
  std::vector<std::unique_ptr<Listener>> listeners;
  for (const auto& address : distinct_bindings(addresses)) {
    const bool wants_rdma = transport != Transport::kTcp && !address.is_loopback();
    const bool needs_rdma = wants_rdma && transport == Transport::kRdma;
    auto tcp = listen_tcp(loop, needs_rdma ? Address{"127.0.0.1", address.port} : address);
    if (!tcp) return fail(tcp.error());
    const std::uint16_t port = (*tcp)->port();
    listeners.push_back(std::move(*tcp));
    if (!wants_rdma) continue;
    auto rdma = needs_rdma ? listen_rdma(loop, port) : listen_rdma_when_possible(loop, port);
    if (!rdma) {
      return fail(R"(cannot listen on {} with cluster.transport = "rdma": {})", address.text(),
                  rdma.error().message);
    }
    listeners.push_back(std::move(*rdma));
  }
  return listeners;
}

Result<> check_new_ports(const std::vector<Address>& held, const std::vector<Address>& wanted) {
  for (const auto& address : distinct_bindings(wanted)) {
    if (std::ranges::find(held, address.port, &Address::port) != held.end()) continue;
    EventLoop never_run;
    if (const auto trial = listen_tcp(never_run, address); !trial) return fail(trial.error());
  }
  return {};
}

}  // namespace sc
