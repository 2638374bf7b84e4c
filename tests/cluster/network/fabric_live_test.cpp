// Tests `score fabric check` on a live cluster. The cables are veth pairs, which netplan files mark as the
// fabric.
#include "tests/cluster/fixture.hpp"

namespace sc::test {
namespace {

class LiveFabric : public ClusterTest {
 protected:
  void make(ClusterPlan plan) {
    plan.start = false;
    cluster_.emplace(std::move(plan));
  }

  Host& host(const std::string& name) { return cluster_->host(name); }
  Cluster& cluster() { return *cluster_; }

  void shell(const std::string& node, const std::string& script) {
    must_run(host(node).command({"sh", "-ec", script}));
  }

  // Writes each node's present fabric addresses into its netplan file, and starts its scored. The check needs
  // no watcher.
  void start() {
    for (const auto& node : cluster().nodes()) {
      shell(node, R"(mount -t tmpfs -o mode=755 tmpfs /run; mkdir /run/netplan
{ printf 'network:\n  ethernets:\n'
  ip -oneline -4 address | while read -r _ name _ address _; do
    case $name in fabric*) echo "    $name: {addresses: [$address], mtu: $(cat /sys/class/net/$name/mtu)}" ;; esac
  done
} >/run/netplan/fabric.yaml)");
      cluster().start_daemon(node);
    }
  }

  // Connects every node's `fabric0` to a switch whose MTU is `mtu`.
  void join_by_switch(int mtu) {
    must_run(words("ip link add name switch1 up type bridge"));
    for (int number = 1; const auto& node : cluster().nodes()) {
      host(node).ip(
          fmt::format("link add fabric0 up mtu 9000 type veth peer name via-{} netns {}", node, getpid()));
      host(node).ip(fmt::format("address add 198.51.100.{}/24 dev fabric0", number++));
      must_run(words(fmt::format("ip link set via-{} master switch1 mtu {} up", node, mtu)));
    }
  }

  void drop_udp(const std::string& node) {
    shell(node,
          "nft 'add table ip wall; add chain ip wall in { type filter hook input priority 0; };"
          "add rule ip wall in ip protocol udp drop'");
  }

  Outcome check() { return cluster().score("fabric check --json"); }

 private:
  std::optional<Cluster> cluster_;
};

auto has_no_finding() { return prints(Not(HasSubstr("\"code\""))); }
auto is_whole() { return prints(AllOf(Not(HasSubstr("surveyed")), Not(HasSubstr("probe")))); }

TEST_F(LiveFabric, AHealthySwitchPassesWithoutRoot) {
  make({.nodes = 4, .plain_user = true});
  join_by_switch(9000);
  start();
  EXPECT_THAT(check(), AllOf(has_no_finding(), is_whole()));
  cluster().await_only_daemons();
}

TEST_F(LiveFabric, ASwitchThatDropsFullSizePacketsIsFoundWithoutRoot) {
  make({.nodes = 2, .plain_user = true});
  join_by_switch(1500);
  start();
  const Outcome outcome = check();
  EXPECT_THAT(outcome, exits(1));
  EXPECT_THAT(outcome.out,
              AllOf(HasSubstr("mtu"), HasSubstr("n1:fabric0"), HasSubstr("n2:fabric0"), HasSubstr("9000")));
}

// NOLINTNEXTLINE(misc-multiple-inheritance): GoogleTest asks for it
class LiveFabricAs : public LiveFabric, public testing::WithParamInterface<bool> {};

TEST_P(LiveFabricAs, CrossedCablesAreFoundThoughTheAddressesDoNotMatch) {
  make({.nodes = 2, .plain_user = GetParam()});
  host("n1").add_cable(host("n2"), "fabric0", 0);
  host("n1").add_cable(host("n2"), "fabric1", 1);
  shell("n2", R"(ip address flush dev fabric0; ip address add 198.51.100.6/30 dev fabric0
ip address flush dev fabric1; ip address add 198.51.100.2/30 dev fabric1)");
  // Only a bare frame passes a strict reverse-path filter.
  for (const auto& node : cluster().nodes())
    shell(node, fmt::format("echo {} >/proc/sys/net/ipv4/conf/all/rp_filter", GetParam() ? 2 : 1));
  start();
  const Outcome outcome = check();
  EXPECT_THAT(outcome, exits(1));
  EXPECT_THAT(outcome.out, HasSubstr("miswired"));
}

TEST_P(LiveFabricAs, AFirewallIsNoFaultOfTheFabric) {
  make({.nodes = 2, .plain_user = GetParam()});
  host("n1").add_cable(host("n2"), "fabric0");
  for (const auto& node : cluster().nodes()) drop_udp(node);
  start();
  const Outcome outcome = check();
  EXPECT_THAT(outcome, has_no_finding());
  EXPECT_EQ(contains(outcome.out, "let UDP port 9903 in"), GetParam()) << outcome;
}

INSTANTIATE_TEST_SUITE_P(, LiveFabricAs, testing::Bool(),
                         [](const auto& as) { return as.param ? "PlainUser" : "Root"; });

TEST_F(LiveFabric, AStoppedNodeBecomesAGap) {
  make({});
  host("n1").add_cable(host("n2"), "fabric0");
  start();
  EXPECT_THAT(check(), has_no_finding());
  cluster().daemon("n3").signal(SIGSTOP);
  EXPECT_THAT(check(), AllOf(has_no_finding(), prints(HasSubstr("n3 was not surveyed"))));
}

TEST_F(LiveFabric, StuckSurveysAreBoundedInNumberAndLeaveTheNodeAtWork) {
  make({.nodes = 1});
  install_script("stuck", "echo $$ >>stuck.pids; exec sleep 600");
  shell("n1", R"sh(mount --bind bin/stuck "$(command -v scfabric)")sh");
  cluster().start_all();
  for (int count = 0; count < 8; ++count) cluster().spawn("head", "score fabric show");
  await("eight surveys to start", [] { return lines(contents("stuck.pids")).size() == 8; });
  EXPECT_THAT(cluster().score("fabric show"), exits(1, HasSubstr("8 other `score fabric` commands")));
  EXPECT_THAT(cluster().run("-N 1", "uname -n"), prints("n1\n"));
}

TEST_F(LiveFabric, AWrongKeyLearnsNothing) {
  make({.nodes = 1});
  start();
  EXPECT_THAT(cluster().score("fabric show"), exits(0));
  must_run(words("score keygen other.key"));
  write_file("other.toml", replace_all(contents("cluster.toml"), "cluster.key", "other.key"));
  EXPECT_THAT(cluster().score("fabric show -c other.toml"), exits(1, HasSubstr("key")));
}

TEST_F(LiveFabric, TheBenchSaysWhenThereIsNothingToMeasure) {
  make({.nodes = 2});
  start();
  EXPECT_THAT(cluster().score("fabric bench"), exits(1, HasSubstr("no two nodes have an RDMA path")));
  EXPECT_THAT(cluster().score("fabric bench --time 3"), exits(2, HasSubstr("--time 3 has no unit")));
  EXPECT_THAT(cluster().score("fabric bench -w n9"), exits(2, HasSubstr("no node `n9`")));
}

}  // namespace
}  // namespace sc::test
