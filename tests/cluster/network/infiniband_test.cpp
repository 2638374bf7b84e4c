// Tests `score fabric` and the watch on the subnet manager, on a subnet that ibsim simulates and a real OpenSM
// manages.
#include <algorithm>
#include <thread>

#include "libtopo/json.hpp"
#include "libtopo/names.hpp"
#include "tests/cluster/fixture.hpp"
#include "tests/cluster/harness/ib_simulator.hpp"

namespace sc::test {
namespace {

class InfiniBand : public ClusterTest {
 protected:
  void SetUp() override {
    ClusterTest::SetUp();
    if (IsSkipped() || HasFailure()) return;
    if (require(IbSimulator::is_installed(), "ibsim-utils, opensm and infiniband-diags")) simulator_.emplace();
  }

  void tell(const std::string& line) { simulator_->tell(line); }
  static Outcome on_n2(std::string_view command_line) { return IbSimulator::run_on("n2", command_line); }
  static topo::Fabric show() { return must(topo::from_json(on_n2("score fabric show --local --json").out)); }
  static Outcome check() { return on_n2("score fabric check --local --json"); }

 private:
  std::optional<IbSimulator> simulator_;
};

// Returns "LID PORT GUID", as in a line of `ibnetdiscover -p`.
std::string describe_end(const topo::Fabric& fabric, const topo::LinkEnd& end) {
  const auto device = std::ranges::find(fabric.devices, end.device, &topo::Device::guid);
  if (device == fabric.devices.end()) return "an unknown device";
  // A switch's own LID and GUID are on port 0, and these adapters have one port.
  const topo::Port& own = device->ports.at(0);
  return fmt::format("{} {} {}", own.lid.value_or(0), end.port, topo::to_text(own.guid));
}

TEST_F(InfiniBand, ShowAgreesWithIbnetdiscoverAndSminfo) {
  const Process master = IbSimulator::start_opensm("n1", "MASTER", 5);
  const Process standby = IbSimulator::start_opensm("n3", "STANDBY");
  const topo::Fabric fabric = show();
  EXPECT_THAT(fabric.gaps, IsEmpty());

  Words shown;
  for (const topo::Link& link : fabric.links) {
    for (const auto& [near, far] : {std::pair(link.a, link.b), std::pair(link.b, link.a)}) {
      shown.push_back(fmt::format("{} {} {}", describe_end(fabric, near), to_text(link.signalling),
                                  describe_end(fabric, far)));
    }
  }
  Words discovered;
  for (const auto& line : lines(on_n2("ibnetdiscover -p").out)) {
    const Words w = words(line);
    if (w.at(6) != "-") continue;
    discovered.push_back(join({w[1], w[2], w[3], w[4] + w[5], w.at(8), w.at(9), w.at(10)}, " "));
  }
  EXPECT_THAT(discovered, SizeIs(6));
  EXPECT_THAT(shown, testing::UnorderedElementsAreArray(discovered));

  Words roles;
  for (const topo::SubnetManager& manager : fabric.managers) {
    roles.push_back(manager.host + " " + manager.state);
    const std::string said =
        to_lower(on_n2(manager.state == "master" ? "sminfo" : fmt::format("sminfo {}", manager.lid)).out);
    EXPECT_THAT(said, AllOf(HasSubstr(fmt::format("sm lid {} sm guid {:#x},", manager.lid,
                                                  static_cast<std::uint64_t>(manager.guid))),
                            HasSubstr(fmt::format("priority {} ", manager.priority.value_or(99))),
                            HasSubstr("sminfo_" + manager.state)));
  }
  EXPECT_THAT(roles, UnorderedElementsAre("n1 master", "n3 standby"));
}

auto finds(const std::string& code) {
  return testing::Field("out", &Outcome::out, HasSubstr('"' + code + '"'));
}

TEST_F(InfiniBand, CheckFindsNoManagerThenNothingThenADeadManager) {
  EXPECT_THAT(check(), AllOf(exits(1), finds("no_subnet_manager")));
  Process opensm = IbSimulator::start_opensm("n1", "MASTER");
  EXPECT_THAT(check(), prints(Not(HasSubstr("\"code\""))));
  opensm.kill();
  EXPECT_THAT(on_n2("ibstat").out, HasSubstr("State: Active"));
  EXPECT_THAT(check(), AllOf(exits(1), finds("no_subnet_manager")));
}

TEST_F(InfiniBand, CheckFindsACutLink) {
  const Process opensm = IbSimulator::start_opensm("n1", "MASTER");
  write_file("good.json", topo::to_json(show()));
  tell(R"(Unlink "n3"[1])");
  await("the link to go", [] { return show().links.size() == 2; });
  const Outcome far = on_n2("score fabric check --local --against good.json");
  EXPECT_THAT(far, exits(1));
  EXPECT_THAT(far.out, AllOf(HasSubstr("n3"), HasSubstr("sw1")));
  EXPECT_THAT(IbSimulator::run_on("n3", "score fabric check --local --json"), finds("port_down"));
}

TEST_F(InfiniBand, CheckFindsARisingCounterOfAFarPort) {
  const Process opensm = IbSimulator::start_opensm("n1", "MASTER");
  const std::jthread errors([this](const std::stop_token& stop) {
    for (int count = 1; count < 600 && !stop.stop_requested(); ++count) {
      tell(fmt::format(R"(PerformanceSet "n3"[1] PortCounters.SymbolErrorCounter={})", 100 * count));
      std::this_thread::sleep_for(100ms);
    }
  });
  EXPECT_THAT(check().out, AllOf(HasSubstr("\"code\""), HasSubstr("symbol_error"), HasSubstr("n3")));
}

// ibsim has no live sysfs, so each node gets fixed files that say "active". The queries to the subnet manager
// are real.
class InfiniBandWatchdog : public InfiniBand {
 protected:
  void prepare(const std::string& links_setting = "") {
    cluster_.emplace(ClusterPlan{.timeout = "5s", .start = false});
    edit_file("cluster.toml", "[links]\n", "[links]\n" + links_setting + "\n");
    std::filesystem::create_directories("class/infiniband/ibsim0/ports/1");
    write_file("class/infiniband/ibsim0/ports/1/link_layer", "InfiniBand\n");
    write_file("class/infiniband/ibsim0/ports/1/state", "4: ACTIVE\n");
    const Path helper = sandbox().scratch / "bin/scfabric";
    std::filesystem::copy_file(helper, "scfabric");
    install_script("scfabric-on-ib", R"sh(exec on-ib "$(uname -n)" ./scfabric "$@")sh");
    for (const auto& node : cluster_->nodes()) {
      must_run(cluster_->host(node).command(words("mount --bind class /sys/class")));
      must_run(cluster_->host(node).command(words("mount --bind bin/scfabric-on-ib") + Words{helper}));
    }
  }

  Words story() const {
    Words types = types_of(cluster_->events());
    std::erase_if(types, [](const std::string& type) { return !type.starts_with("subnet_manager."); });
    return types;
  }

  std::optional<Cluster> cluster_;
};

TEST_F(InfiniBandWatchdog, ADeadManagerIsLostOnceAndTheCommandStartsAnother) {
  Process opensm = IbSimulator::start_opensm("n3", "MASTER");
  prepare(
      R"(subnet_manager_command = ["sh", "-c", "on-ib {node} opensm -f logs/opensm-new >/dev/null 2>&1 &"])");
  // The command runs for the first node that saw the master, so n1 starts first. The others may or may not see
  // it before it dies.
  Process& watcher = cluster_->start_daemon("scwatch");
  cluster_->start_daemon("n1");
  watcher.await_err("the master subnet manager is on \"n3\"");
  cluster_->start_daemon("n2");
  cluster_->start_daemon("n3");
  cluster_->await_all_up();
  opensm.kill();
  EXPECT_THAT(cluster_->await_event("subnet_manager.lost").message, HasSubstr("\"n3\""));
  EXPECT_THAT(cluster_->await_event("subnet_manager.moved").message, ContainsRegex("from \"n3\".* to \"n1\""));
  EXPECT_THAT(story(), ElementsAre("subnet_manager.lost", "subnet_manager.moved", "subnet_manager.up"));
}

TEST_F(InfiniBandWatchdog, AJobWaitsForAManager) {
  prepare();
  cluster_->start_all();
  write_file("class/infiniband/ibsim0/ports/1/state", "2: INIT\n");
  for (const auto& node : cluster_->nodes()) {
    cluster_->await_port(node, "ibsim0:1", [](const PortStatus& port) { return port.state == "init"; });
  }
  const int job = cluster_->submit("-N 3", "true");
  EXPECT_THAT(cluster_->await_node("n1", "unstable").reason, HasSubstr("waiting for a subnet manager"));
  EXPECT_THAT(cluster_->await_event("subnet_manager.lost").message, HasSubstr("no subnet manager answers"));
  const Process opensm = IbSimulator::start_opensm("n1", "MASTER");
  write_file("class/infiniband/ibsim0/ports/1/state", "4: ACTIVE\n");
  cluster_->await_job(job, "done");
  cluster_->await_event("subnet_manager.up");
  EXPECT_THAT(story(), ElementsAre("subnet_manager.lost", "subnet_manager.up"));
}

}  // namespace
}  // namespace sc::test
