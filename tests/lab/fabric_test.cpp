// Tests `score fabric` on the live ring: its plan, its check of each kind of fault, and its bench.
#include <yaml-cpp/yaml.h>

#include "tests/lab/fixture.hpp"
#include "tests/lab/harness/spark_cluster.hpp"

namespace sc::test {
namespace {

// Returns the `ip` commands that do what netplan would do with this file, since a guest has no systemd to apply
// it.
std::string apply_script(const Path& file) {
  std::string script =
      fmt::format("set -e; mkdir -p /run/netplan; cp {} /run/netplan/\nip -batch - <<END\n", file.native());
  for (const auto& entry : YAML::LoadFile(file)["network"]["ethernets"]) {
    const auto name = entry.first.as<std::string>();
    script += fmt::format("address flush dev {0}\nlink set {0} mtu {1}\n", name, entry.second["mtu"].as<int>());
    for (const auto& address : entry.second["addresses"].as<Words>())
      script += fmt::format("address add {} dev {}\n", address, name);
  }
  return script + "END\n";
}

// Returns each finding as one line, which begins with its code and its ports. The YAML parser reads the JSON.
Words findings_of(const Outcome& check) {
  Words findings;
  for (const auto& finding : YAML::Load(check.out)["findings"]) {
    findings.push_back(fmt::format("{} {}: {} {}", finding["code"].as<std::string>(),
                                   join(finding["where"].as<Words>(), " "),
                                   finding["message"].as<std::string>(), finding["fix"].as<std::string>()));
  }
  return findings;
}

auto names(const std::string& code, const Interface& one, const Interface& other) {
  return AllOf(testing::StartsWith(code + " "), HasSubstr(one.label()), HasSubstr(other.label()));
}

class RingFabric : public RingTest {
 protected:
  void TearDown() override {
    RingTest::TearDown();
    for (const auto& name : kSparks) ring.guest(name).run("rm -rf /run/netplan");
    remove_tree("plan");
  }

  void apply_plan() const {
    must_run(
        words("score fabric plan ring --profile dgx-spark --nodes spark1=20,spark2=30,spark3=40 "
              "--first-subnet 192.168.100.0/24 --out plan"));
    for (const auto& name : kSparks) ring.guest(name).must_run(apply_script("plan/" + name + "/40-cx7.yaml"));
    write_file("cluster.toml", replace_all(contents("plan/cluster.toml"), "[cluster]\n",
                                           "[cluster]\nstate_dir = \"/run/local/state\"\n"));
    edit_file("cluster.toml", "[watch]\n", "[watch]\ntimeout = \"15s\"\n");
    must_run(words("score keygen cluster.key"));
  }

  // Adds the management network to the config, because a miscabled node can be reached only over another
  // network.
  void add_management_addresses() const {
    ring.connect_management();
    for (const auto& name : kSparks) {
      const std::string list = fmt::format("name = \"{}\"\naddress = [", name);
      edit_file("cluster.toml", list,
                fmt::format("{}\"{}\", ", list, management_interfaces_of(name)[0].address));
    }
  }

  void start_daemons() const {
    spark1.start("exec scwatch 2>>logs/scwatch");
    for (const auto& name : kSparks) ring.guest(name).start("ulimit -l unlimited; exec scored 2>>logs/" + name);
    for (const auto& name : kSparks)
      await(
          name + " to be up", [&] { return contains(contents("logs/scwatch"), name + " is up"); },
          kGuestDeadline);
  }

  void await_cable(const std::string& one, const std::string& other, std::string_view state) const {
    for (const auto& twin : interfaces_towards(one, other)) {
      for (const auto& end : {twin, far_end_of(twin)}) {
        ring.guest(end.guest).must_run(
            fmt::format("until grep -q {} /sys/class/infiniband/{}/ports/1/state; do sleep 0.3; done", state,
                        end.rdma_device));
      }
    }
  }

  Outcome check() const {
    Outcome outcome = spark1.run("exec score fabric check --json", 2 * kGuestDeadline);
    write_file("logs/check", contents("logs/check") + outcome.out + outcome.err);
    return outcome;
  }
};

TEST_F(RingFabric, ARingConfiguredFromThePlanPassesTheCheck) {
  apply_plan();
  start_daemons();
  const Outcome outcome = spark1.run("exec score fabric check --json --save good.json");
  EXPECT_THAT(outcome, prints(AllOf(Not(HasSubstr("surveyed")), Not(HasSubstr("probed")))));
  EXPECT_THAT(findings_of(outcome), IsEmpty());
  const YAML::Node saved = YAML::LoadFile("good.json");
  EXPECT_EQ(saved["probes"].size(), 12);
  for (const auto& probe : saved["probes"]) EXPECT_EQ(probe["size"].as<int>(), 9000);
}

TEST_F(RingFabric, TheCheckNamesAWrongMtuAPulledCableAndSwappedCables) {
  apply_plan();
  add_management_addresses();
  start_daemons();
  const Interface to_spark1 = interfaces_towards("spark2", "spark1").front();
  const Interface to_spark3 = interfaces_towards("spark2", "spark3").front();

  spark2.must_run(fmt::format("ip link set {} mtu 1500", to_spark3.name));
  Outcome outcome = check();
  EXPECT_THAT(outcome, exits(1));
  EXPECT_THAT(findings_of(outcome), Contains(names("mtu_mismatch", to_spark3, far_end_of(to_spark3))));
  spark2.must_run(fmt::format("ip link set {} mtu 9000", to_spark3.name));

  ring.pull("spark2", "spark3");
  await_cable("spark2", "spark3", "DOWN");
  outcome = check();
  EXPECT_THAT(outcome, exits(1));
  EXPECT_THAT(findings_of(outcome), Contains(names("port_down", to_spark3, far_end_of(to_spark3))));
  EXPECT_THAT(findings_of(outcome), Each(Not(HasSubstr("spark1:"))));
  ring.plug("spark2", "spark3");
  await_cable("spark2", "spark3", "ACTIVE");

  ring.swap_cables("spark2");
  outcome = check();
  EXPECT_THAT(outcome, exits(1));
  EXPECT_THAT(findings_of(outcome), Contains(names("miswired", to_spark1, to_spark3)));
  EXPECT_THAT(findings_of(outcome), Each(ContainsRegex("^(miswired|link_flapping) ")));
}

TEST_F(RingFabric, TheBenchReadsOverEveryCableAndFlagsWhatIsFarBelowItsRate) {
  const SparkCluster cluster(ring, {.timeout = "15s"});
  const Outcome outcome = spark1.run("exec score fabric bench --json --time 100ms", 2 * kGuestDeadline);
  // An emulated port claims a rate that is thousands of times what it carries.
  EXPECT_THAT(outcome, exits(1, HasSubstr("round 6 of 6")));
  const YAML::Node result = YAML::Load(outcome.out);
  EXPECT_EQ(result["not_measured"].size(), 0);
  Words measured;
  for (const auto& path : result["paths"]) {
    EXPECT_EQ(path["verdict"].as<std::string>(), "slow") << path;
    const auto ends = path["ends"].as<Words>();
    for (const auto& read : path["reads"]) {
      const auto reader = read["by"].as<std::string>();
      measured.push_back(reader + " from " + ends.at(reader == ends.at(0) ? 1 : 0));
      EXPECT_GT(read["gbps"].as<double>(), 0);
      EXPECT_GT(read["latency_us"].as<double>(), 0);
    }
  }
  Words expected;
  for (const auto& name : kSparks) {
    for (const auto& end : interfaces_of(name))
      expected.push_back(end.label() + " from " + far_end_of(end).label());
  }
  EXPECT_THAT(measured, testing::UnorderedElementsAreArray(expected));
  for (const auto& name : kSparks) {
    await(
        name + " to close its buffers",
        [&] { return !contains(ring.guest(name).must_run("rdma resource show mr"), "scfabric"); },
        kGuestDeadline);
  }
}

TEST_F(RingFabric, ADryRunGivesEachNodeTheSettingsOfARing) {
  const SparkCluster cluster(ring);
  const std::string text = spark1.must_run("exec score run -N 3 --dry-run -- true");
  for (const char* setting :
       {"  NCCL_IB_SUBNET_AWARE_ROUTING=1", "  NCCL_IB_MERGE_NICS=0", "  NCCL_NET_PLUGIN=none"})
    EXPECT_THAT(lines(text), Contains(setting).Times(3));
  for (const auto& interface : interfaces_of("spark1"))
    EXPECT_THAT(lines(text),
                Contains(AllOf(HasSubstr("NCCL_IB_HCA="), HasSubstr(interface.rdma_device))).Times(3));
  for (const char* neighbour : {"spark2", "spark3"}) {
    const auto twins = interfaces_towards("spark1", neighbour);
    EXPECT_THAT(text, testing::AnyOf(HasSubstr("MASTER_ADDR=" + twins[0].address),
                                     HasSubstr("MASTER_ADDR=" + twins[1].address)));
  }
  EXPECT_THAT(text, Not(HasSubstr("NCCL_IB_GID_INDEX")));
  EXPECT_THAT(cluster.status().jobs, IsEmpty());
}

}  // namespace
}  // namespace sc::test
