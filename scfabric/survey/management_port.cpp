#include "scfabric/survey/management_port.hpp"

#include <endian.h>
#include <infiniband/umad.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "libtopo/names.hpp"

namespace sc {
namespace {

using namespace topo;

constexpr int kTimeoutMs = 300;
constexpr int kTries = 2;
constexpr unsigned kFirstMulticastLid = 0xc000;
constexpr std::array kManagerStates{"inactive", "discovering", "standby", "master"};
constexpr std::array kCounters{
    std::pair{"symbol_error", IB_PC_ERR_SYM_F}, std::pair{"link_error_recovery", IB_PC_LINK_RECOVERS_F},
    std::pair{"link_downed", IB_PC_LINK_DOWNED_F}, std::pair{"port_rcv_errors", IB_PC_ERR_RCV_F},
    std::pair{"local_link_integrity_errors", IB_PC_ERR_LOCALINTEG_F}};

using Datagram = std::array<std::uint8_t, IB_MAD_SIZE>;

Device describe(const umad_ca_t& adapter) {
  Device device{.guid = Guid{be64toh(adapter.node_guid)}, .name = adapter.ca_name};
  for (const umad_port_t* port : adapter.ports) {
    if (port == nullptr || parse_link_layer(port->link_layer) != LinkLayer::kInfiniBand) continue;
    device.ports.push_back({.number = static_cast<unsigned>(port->portnum),
                            .guid = Guid{be64toh(port->port_guid)},
                            .state = port_state_of(port->state),
                            .link_layer = LinkLayer::kInfiniBand,
                            .lid = port->base_lid,
                            .manager_lid = port->sm_lid});
  }
  return device;
}

}  // namespace

std::vector<Device> local_adapters() {
  std::vector<Device> adapters;
  const std::unique_ptr<umad_device_node, decltype(&umad_free_ca_device_list)> list(umad_get_ca_device_list(),
                                                                                    umad_free_ca_device_list);
  for (const umad_device_node* entry = list.get(); entry != nullptr; entry = entry->next) {
    umad_ca_t adapter{};
    if (umad_get_ca(entry->ca_name, &adapter) != 0) continue;
    if (Device device = describe(adapter); !device.ports.empty()) adapters.push_back(std::move(device));
    umad_release_ca(&adapter);
  }
  return adapters;
}

PortState port_state_of(unsigned code) {
  return static_cast<PortState>(std::min(code, static_cast<unsigned>(PortState::kActive)));
}

bool is_unicast_lid(std::optional<unsigned> lid) { return lid && *lid != 0 && *lid < kFirstMulticastLid; }

ib_portid_t route_to(unsigned lid) { return {.lid = static_cast<int>(lid)}; }

unsigned field_of(const std::uint8_t* data, MAD_FIELDS field) {
  return mad_get_field(const_cast<std::uint8_t*>(data), 0, field);
}

Guid guid_in(const std::uint8_t* data, MAD_FIELDS field) {
  return Guid{mad_get_field64(const_cast<std::uint8_t*>(data), 0, field)};
}

Result<ManagementPort> ManagementPort::open(std::string device, unsigned number) {
  std::array<int, 3> classes{IB_SMI_CLASS, IB_SMI_DIRECT_CLASS, IB_PERFORMANCE_CLASS};
  ibmad_port* port = mad_rpc_open_port(device.data(), static_cast<int>(number), classes.data(), classes.size());
  if (port == nullptr) {
    return fail(
        "cannot send management queries from {}:{}, which takes the module ib_umad and, as a rule, root",
        device, number);
  }
  mad_rpc_set_timeout(port, kTimeoutMs);
  mad_rpc_set_retries(port, kTries);
  return ManagementPort(port);
}

std::optional<SubnetManager> ManagementPort::ask_manager(ib_portid_t route) const {
  Datagram info{};
  if (smp_query_via(info.data(), &route, IB_ATTR_SMINFO, 0, 0, port_.get()) == nullptr) return {};
  const unsigned state = field_of(info.data(), IB_SMINFO_STATE_F);
  SubnetManager manager{.guid = guid_in(info.data(), IB_SMINFO_GUID_F),
                        .lid = static_cast<unsigned>(route.lid),
                        .state = kManagerStates.at(state < kManagerStates.size() ? state : 0),
                        .priority = field_of(info.data(), IB_SMINFO_PRIO_F)};
  std::array<char, IB_MAD_SIZE> text{};
  if (smp_query_via(text.data(), &route, IB_ATTR_NODE_DESC, 0, 0, port_.get()) != nullptr) {
    manager.host = trim({text.data(), strnlen(text.data(), IB_SMP_DATA_SIZE)});
  }
  return manager;
}

std::optional<SubnetManager> ManagementPort::ask_master(const Port& own) const {
  if (own.state != PortState::kActive || !is_unicast_lid(own.manager_lid)) return {};
  auto manager = ask_manager(route_to(own.manager_lid.value_or(0)));
  return manager && manager->state == "master" ? manager : std::nullopt;
}

std::optional<Counters> ManagementPort::ask_counters(unsigned lid, unsigned port) const {
  Datagram data{};
  ib_portid_t route = route_to(lid);
  if (pma_query_via(data.data(), &route, static_cast<int>(port), 0, IB_GSI_PORT_COUNTERS, port_.get()) ==
      nullptr)
    return {};
  Counters counters;
  for (const auto& [name, field] : kCounters) counters[name] = field_of(data.data(), field);
  return counters;
}

}  // namespace sc
