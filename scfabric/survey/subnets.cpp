// `scfabric subnets` and `scfabric manager`, which use libibmad and libibnetdisc. Those block, and may exit.
#include <sys/prctl.h>

#include <csignal>
#include <set>

#include "libtopo/json.hpp"
#include "libtopo/merge.hpp"
#include "scfabric/protocol/subcommands.hpp"
#include "scfabric/survey/discovery.hpp"

namespace sc {
namespace {

using namespace topo;

Result<std::optional<SubnetManager>> ask_master(const std::string& device, const Port& port) {
  return ManagementPort::open(device, port.number).map([&](const ManagementPort& sender) {
    return sender.ask_master(port);
  });
}

class Explorer {
 public:
  Explorer(std::string host, bool discovers) : host_(std::move(host)), discovers_(discovers) {}

  Fabric explore() {
    Fabric own{.devices = local_adapters()};
    for (Device& device : own.devices) {
      device.host = host_;
      for (Port& port : device.ports) {
        if (port.state <= PortState::kDown) continue;
        if (const auto explored = explore_from(device, port); !explored) {
          own.gaps.push_back(
              fmt::format("The subnet of {} was not explored: {}.", host_, explored.error().message));
        }
      }
    }
    parts_.push_back(std::move(own));
    return merge(std::move(parts_));
  }

 private:
  Result<> explore_from(const Device& device, Port& port) {
    const auto master = ask_master(device.name, port);
    if (!master) return fail(master.error());
    if (port.state == PortState::kActive) port.manager_answers = master->has_value();
    if (*master) parts_.push_back({.managers = {**master}});
    if (!discovers_ || reached_.contains({device.guid, port.number})) return {};
    auto subnet = discover_subnet(device.name, port.number);
    if (!subnet) return fail(subnet.error());
    for (const Link& link : subnet->links) reached_.insert({link.a, link.b});
    parts_.push_back(std::move(*subnet));
    return {};
  }

  std::string host_;
  bool discovers_;
  std::vector<Fabric> parts_;
  std::set<LinkEnd> reached_;  // The ports that a walk has reached, so that no subnet is walked twice.
};

Result<std::string> describe_master(const std::string& device, const Port& port) {
  if (port.state != PortState::kActive) return "none\n";
  return ask_master(device, port).map([](const std::optional<SubnetManager>& master) -> std::string {
    if (!master) return "none\n";
    return fmt::format("{} {} {}\n", static_cast<std::uint64_t>(master->guid), master->lid,
                       printable(master->host));
  });
}

}  // namespace

int run_subnets(const Words& arguments) {
  const bool discovers = arguments.size() == 1;
  if (!discovers && (arguments.size() != 2 || arguments[1] != "--no-discovery")) {
    return refuse("usage: scfabric subnets HOST [--no-discovery]");
  }
  // Only the parent holds this process to a deadline, so it must die with the parent.
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  return answer(to_json(Explorer(arguments[0], discovers).explore()));
}

int run_manager(const Words& arguments) {
  if (arguments.size() != 1) return refuse("usage: scfabric manager DEVICE:PORT");
  for (const Device& device : local_adapters()) {
    for (const Port& port : device.ports) {
      if (fmt::format("{}:{}", device.name, port.number) == arguments[0])
        return answer(describe_master(device.name, port));
    }
  }
  return answer(fail("{} is not an InfiniBand port of this host", arguments[0]));
}

}  // namespace sc
