#include "scwatch/core/links/job_network.hpp"

#include <gmock/gmock.h>

namespace sc::test {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

// A test describes each node by its config and its heartbeat, and plan() passes those to a fresh watcher's
// parts.
class JobNetworks : public testing::Test {
 protected:
  void add_nodes(int count) {
    for (int number = 1; number <= count; ++number) {
      const std::string name = fmt::format("n{}", number);
      config_.nodes.push_back({name, {{name + ".lan", kNodePort}}});
    }
  }

  NodeConfig& config_of(int number) { return config_.nodes.at(static_cast<std::size_t>(number - 1)); }

  pb::Port& add_port(int number, const std::string& name, const std::string& address,
                     const std::string& rdma_name = "") {
    pb::Port& port = *heartbeats_[number].add_ports();
    port.set_name(name);
    port.set_up(true);
    port.set_rdma_name(rdma_name);
    port.set_rate_mbps(rdma_name.empty() ? 1000 : 200'000);
    if (address.empty()) return port;
    port.add_addresses(address);
    add_interface(number, name, address).set_rate_mbps(port.rate_mbps());
    return port;
  }

  pb::Interface& add_interface(int number, const std::string& name, const std::string& address) {
    pb::Interface& interface = *heartbeats_[number].add_interfaces();
    interface.set_name(name);
    interface.add_addresses(address);
    return interface;
  }

  void take_down(int number, const std::string& name) {
    std::ranges::find(*heartbeats_[number].mutable_ports(), name, &pb::Port::name)->set_up(false);
    auto& interfaces = *heartbeats_[number].mutable_interfaces();
    interfaces.erase(std::ranges::find(interfaces, name, &pb::Interface::name));
  }

  void reach_watcher(int number, const std::string& device) {
    heartbeats_[number].set_path("head:9990");
    heartbeats_[number].set_device(device);
  }

  // Port 0 of each node leads to port 1 of the next, and each has a twin.
  void add_ring(int count, const std::string& address_form = "10.{0}.{1}.{2}/24") {
    add_nodes(count);
    for (int from = 1; from <= count; ++from) {
      for (const int twin : {0, 1}) {
        for (const int end : {0, 1}) {
          const int number = (from - 1 + end) % count + 1;
          add_port(number, fmt::format("p{}t{}", end, twin),
                   fmt::format(fmt::runtime(address_form), from, twin, number, 8 * from + 4 * twin + end + 1),
                   fmt::format("r{}t{}:1", end, twin));
        }
      }
    }
  }

  void add_management() {
    for (int number = 1; number <= std::ssize(config_.nodes); ++number)
      add_port(number, fmt::format("eno{}", number), fmt::format("10.99.0.{}/24", number));
  }

  JobNetwork plan(const std::vector<int>& numbers) {
    Context context(config_, {}, 1, {});
    Nodes nodes(context, {});
    SiteCommands commands(context);
    sc::SubnetManagers managers(context, commands);
    Ports ports(context, nodes, managers);
    for (const auto& [number, heartbeat] : heartbeats_) {
      Node& node = nodes.at(config_of(number).name);
      node.take_new_daemon(heartbeat);
      if (!heartbeat.path().empty()) node.paths().take(PeerId{1}, "tcp", heartbeat);
      ports.take(node, heartbeat);
    }
    std::vector<const Node*> members;
    members.reserve(numbers.size());
    for (const int number : numbers) members.push_back(&nodes.at(config_of(number).name));
    return plan_job_network(ports, members);
  }

  Config config_;
  std::map<int, pb::Heartbeat> heartbeats_;
};

TEST_F(JobNetworks, ARingUsesItsManagementNetworkForSocketsAndAllTwinsForRdma) {
  add_ring(3);
  add_management();
  const JobNetwork network = plan({1, 2, 3});
  EXPECT_EQ(network.plan.members(1).master_host(), "10.99.0.1");
  EXPECT_THAT(network.plan.members(1).settings(),
              ElementsAre("NCCL_SOCKET_IFNAME==eno2", "GLOO_SOCKET_IFNAME=eno2",
                          "OMPI_MCA_btl_tcp_if_include=eno2", "NCCL_IB_HCA==r0t0:1,r0t1:1,r1t0:1,r1t1:1",
                          "NCCL_IB_SUBNET_AWARE_ROUTING=1", "NCCL_IB_MERGE_NICS=0", "NCCL_NET_PLUGIN=none"));
  EXPECT_THAT(network.warnings, IsEmpty());
}

TEST_F(JobNetworks, TwoNodesOfARingUseOnlyTheCableBetweenThem) {
  add_ring(3);
  add_management();
  const JobNetwork network = plan({3, 2});
  EXPECT_EQ(network.plan.members(1).master_host(), "10.2.0.3");
  EXPECT_THAT(network.plan.members(0).settings(),
              ElementsAre("NCCL_SOCKET_IFNAME==p1t0", "GLOO_SOCKET_IFNAME=p1t0",
                          "OMPI_MCA_btl_tcp_if_include=p1t0", "NCCL_IB_HCA==r1t0:1,r1t1:1"));
}

TEST_F(JobNetworks, APortThatIsDownIsLeftOut) {
  add_ring(3);
  take_down(2, "p0t0");
  EXPECT_THAT(plan({2, 3}).plan.members(0).settings(),
              ElementsAre("NCCL_SOCKET_IFNAME==p0t1", "GLOO_SOCKET_IFNAME=p0t1",
                          "OMPI_MCA_btl_tcp_if_include=p0t1", "NCCL_IB_HCA==r0t1:1"));
}

TEST_F(JobNetworks, WithNoSharedNetworkEachNodeReachesRankZeroByItsOwnCable) {
  add_ring(3);
  const JobNetwork network = plan({1, 2, 3});
  EXPECT_EQ(network.plan.members(1).master_host(), "10.1.0.1");
  EXPECT_EQ(network.plan.members(2).master_host(), "10.3.0.1");
  EXPECT_THAT(network.warnings, ElementsAre(HasSubstr("no network is known that all")));
}

TEST_F(JobNetworks, ARingOfFourIsWarnedOf) {
  add_ring(4);
  add_management();
  EXPECT_THAT(plan({1, 2, 3, 4}).warnings, ElementsAre(HasSubstr("no cable joins n1 and n3")));
}

TEST_F(JobNetworks, AConfiguredAddressBeatsAFasterSubnet) {
  add_ring(2);
  add_management();
  config_of(1).addresses = {{"10.99.0.1", kNodePort}};
  EXPECT_THAT(plan({1, 2}).plan.members(1).settings(), Contains("GLOO_SOCKET_IFNAME=eno2"));
  // MPI sends its data there, and does not only meet.
  EXPECT_THAT(plan({1, 2}).plan.members(1).settings(),
              Contains(testing::StartsWith("OMPI_MCA_btl_tcp_if_include=p")));
}

TEST_F(JobNetworks, AnAddressThatEveryNodeHasIsNoSharedNetwork) {
  add_nodes(2);
  for (const int number : {1, 2}) add_port(number, "usb0", "192.168.7.2/24");
  const JobNetwork network = plan({1, 2});
  EXPECT_EQ(network.plan.members(1).master_host(), "n1.lan");
  EXPECT_THAT(network.plan.members(1).settings(), IsEmpty());
}

TEST_F(JobNetworks, ARingOnWifiMeetsThereAndNeverOnDocker) {
  add_ring(3);
  for (const int number : {1, 2, 3}) {
    add_interface(number, "docker0", "172.17.0.1/16").set_rate_mbps(10'000);
    add_interface(number, "wlP9s9", fmt::format("192.168.1.{}/24", 20 + number)).set_wireless(true);
    reach_watcher(number, number == 1 ? "lo" : "wlP9s9");
  }
  const JobNetwork network = plan({1, 2, 3});
  for (const auto& member : network.plan.members()) {
    EXPECT_EQ(member.master_host(), "192.168.1.21");
    EXPECT_THAT(member.settings(), Contains("GLOO_SOCKET_IFNAME=wlP9s9"));
    EXPECT_THAT(member.settings(), Contains("OMPI_MCA_btl_tcp_if_include=wlP9s9"));
  }
}

TEST_F(JobNetworks, AVirtualInterfaceThatNothingVouchesForComesLast) {
  add_nodes(2);
  for (const int number : {1, 2}) {
    add_interface(number, "virbr1", fmt::format("10.5.0.{}/24", number)).set_rate_mbps(10'000);
    add_interface(number, "vlan7", fmt::format("10.7.0.{}/24", number)).set_rate_mbps(1000);
    reach_watcher(number, "vlan7");
  }
  EXPECT_EQ(plan({1, 2}).plan.members(1).master_host(), "10.7.0.1");
}

TEST_F(JobNetworks, OnARoutedNetworkTheWatchersOwnNodeNamesItsRealInterface) {
  add_nodes(2);
  for (const int number : {1, 2}) {
    add_interface(number, "docker0", "172.17.0.1/16");
    add_interface(number, "br0", fmt::format("10.{}.0.2/24", number));
    reach_watcher(number, number == 1 ? "lo" : "br0");
  }
  const JobNetwork network = plan({1, 2});
  EXPECT_EQ(network.plan.members(1).master_host(), "10.1.0.2");
  EXPECT_THAT(network.plan.members(0).settings(), Contains("GLOO_SOCKET_IFNAME=br0"));
}

TEST_F(JobNetworks, TwoNodesOfOneHostDoNotMakeItsNetworkPrivate) {
  add_nodes(3);
  for (const int number : {1, 2, 3}) {
    heartbeats_[number].set_boot_id(fmt::format("boot{}/folder{}", std::max(number, 2), number));
    add_interface(number, "eth0", fmt::format("10.0.0.{}/24", std::max(number, 2)));
  }
  EXPECT_EQ(plan({1, 2, 3}).plan.members(2).master_host(), "10.0.0.2");
}

TEST_F(JobNetworks, ARingOfSmallSubnetsTellsNcclTheirPrefix) {
  add_ring(3, "10.0.0.{3}/30");
  EXPECT_THAT(plan({1, 2, 3}).plan.members(0).settings(), Contains("NCCL_IB_SUBNET_PREFIX_LEN=30"));
}

TEST_F(JobNetworks, BehindASwitchNcclChoosesItsOwnPorts) {
  add_nodes(3);
  for (const int number : {1, 2, 3}) {
    add_port(number, "storage", fmt::format("10.0.0.{}/24", number), "mlx5_9:1");
    add_port(number, "bonded", "", "mlx5_bond_0:1");
  }
  EXPECT_THAT(plan({1, 2, 3}).plan.members(0).settings(), Not(Contains(HasSubstr("NCCL_IB_"))));
}

TEST_F(JobNetworks, ABondIsFoundByThePathToTheWatcherAndInfiniBandIsLeftToNccl) {
  add_nodes(3);
  for (const int number : {1, 2, 3}) {
    add_port(number, "mlx5_0:1", "", "mlx5_0:1").set_infiniband(true);
    add_port(number, "storage", fmt::format("10.{}.0.2/31", number), "mlx5_9:1");
    add_interface(number, "bond0", fmt::format("10.{}.9.2/24", number));
    reach_watcher(number, "bond0");
  }
  const JobNetwork network = plan({1, 2, 3});
  EXPECT_EQ(network.plan.members(2).master_host(), "10.1.9.2");
  EXPECT_THAT(network.plan.members(2).settings(),
              ElementsAre("NCCL_SOCKET_IFNAME==bond0", "GLOO_SOCKET_IFNAME=bond0",
                          "OMPI_MCA_btl_tcp_if_include=bond0"));
}

TEST_F(JobNetworks, LoopbackIsHandedOnlyToNodesOfTheSameHost) {
  add_nodes(3);
  for (const int number : {1, 2}) config_of(number).addresses = {{"127.0.0.1", kNodePort}};
  heartbeats_[1].set_host_name("first");
  EXPECT_EQ(plan({1, 2}).plan.members(1).master_host(), "127.0.0.1");
  EXPECT_EQ(plan({1, 3}).plan.members(1).master_host(), "first");
}

}  // namespace
}  // namespace sc::test
