// Tests `score fabric` on files: the plans that it writes, the sources that it reads and the pictures that it
// draws.
#include "tests/cluster/fixture.hpp"

namespace sc::test {
namespace {

namespace fs = std::filesystem;

class FabricCommands : public LoopbackTest {};

const std::string kPlanRing =
    "score fabric plan ring --profile dgx-spark --nodes spark1=20,spark2=30,spark3=40 --first-subnet "
    "192.168.100.0/24 --out plan";

Outcome shell(const std::string& script) { return run({"sh", "-c", script}); }
bool is_installed(const std::string& program) {
  return shell("PATH=$PATH:/usr/sbin; command -v " + program).code == 0;
}

// Returns what `ibnetdiscover -p` prints for two spines, and leaves with 20 hosts each. The first host's link
// is slow.
std::string fat_tree(int leaves) {
  std::string text;
  for (int leaf = 1; leaf <= leaves; ++leaf) {
    for (int port = 1; port <= 20; ++port) {
      const int host = (leaf - 1) * 20 + port;
      text +=
          fmt::format("CA {} 1 {:#018x} {} EDR - SW {} {} {:#018x} ( 'n{} HCA-1' - 'leaf{}' )\n", 1000 + host,
                      0x10000 + host, host == 1 ? "1x" : "4x", 10 + leaf, port, 0x100 + leaf, host, leaf);
    }
    for (int spine = 1; spine <= 2; ++spine) {
      text += fmt::format("SW {} {} {:#018x} 4x EDR - SW {} {} {:#018x} ( 'leaf{}' - 'spine{}' )\n", 10 + leaf,
                          20 + spine, 0x100 + leaf, spine, leaf, spine, leaf, spine);
    }
  }
  return text;
}

TEST_F(FabricCommands, ThePlannedRingIsTheSampleRing) {
  const Path samples = Path(SCOREWATCH_SAMPLES_DIR) / "spark-ring";
  if (!exists(samples)) GTEST_SKIP() << "there is no folder " << samples;
  must_run(words(kPlanRing));
  for (const std::string node : {"spark1", "spark2", "spark3"}) {
    const std::string planned = contents("plan/" + node + "/40-cx7.yaml");
    EXPECT_EQ(replace_all(planned.substr(planned.find("network:")), "      optional: true\n", ""),
              contents(samples / (node + ".yaml")));
  }
}

TEST_F(FabricCommands, EveryPlanPassesCheckAndNetplanAndTheConfigLoader) {
  if (!require(is_installed("netplan"), "netplan")) return;
  for (const std::string options :
       {"ring --profile dgx-spark --nodes a,b,c", "ring --profile dgx-spark --nodes n[1-5]=7",
        "ring --interfaces ens1f0,ens1f1 --nodes a,b,c", "pair --profile dgx-spark --nodes a,b",
        "pair --profile dgx-spark --ports 0,1 --nodes a,b --first-subnet 10.0.0.0/30",
        "switch --profile dgx-spark --ports 1 --nodes n[1-4]",
        "switch --interfaces eth1,eth2 --mtu 4200 --nodes n[1-4]"}) {
    SCOPED_TRACE(options);
    remove_tree("plan");
    must_run(words("score fabric plan --out plan " + options));
    EXPECT_THAT(shell("score fabric check plan/*/*.yaml"), prints(HasSubstr("no findings")));
    EXPECT_THAT(shell(R"(for file in plan/*/*.yaml; do
      rm -rf root && mkdir -p root/etc/netplan && cp -p $file root/etc/netplan && stat -c %a $file &&
      PATH=$PATH:/usr/sbin netplan generate --root-dir $PWD/root && grep -q Address= root/run/systemd/network/*.network &&
      ! grep -L RequiredForOnline=no root/run/systemd/network/*.network | grep . || exit
    done >modes && sort -u modes)"),
                prints("600\n"));
    // A complaint about the missing key shows that the config was accepted. Without the key, `score` connects
    // to nothing.
    EXPECT_THAT(run(words("score status -c plan/cluster.toml")), exits(2, HasSubstr("plan/cluster.key")));
  }
}

TEST_F(FabricCommands, APlanOverwritesNothingUnasked) {
  write_file("outside", "mine");
  fs::create_directories("plan/spark3");
  fs::create_symlink("../../outside", "plan/spark3/40-cx7.yaml");
  EXPECT_THAT(run(words(kPlanRing)), exits(2, HasSubstr("--force")));
  EXPECT_THAT(list_folder("plan"), ElementsAre("spark3"));
  EXPECT_THAT(run(words(kPlanRing + " --force")), prints(HasSubstr("To undo it")));
  EXPECT_EQ(contents("outside"), "mine");
}

TEST_F(FabricCommands, ThePrintedCommandsApplyAndUndoThePlan) {
  // In place of a node, this fake scp copies to a folder of that name.
  install_script("scp", R"sh(mkdir -p "${2%%:*}" && cp "$1" "${2%%:*}/${2#*:}")sh");
  install_script(
      "ssh",
      R"sh(cd "$2" && mkdir -p netplan && sh -c "$(echo "$3" | sed "s|/etc/netplan|$PWD/netplan|g")")sh");
  install_script("sudo", R"(exec "$@")");
  install_script("netplan", "true");
  fs::create_directories("spark1/netplan");
  write_file("spark1/netplan/40-cx7.yaml", "mine");
  write_file("printed", must_run(words(kPlanRing)));
  const std::string apply = "sed -n '/^To apply/,/done/{/^ /p}' printed | sh -e";
  ASSERT_THAT(shell(apply + " && " + apply), exits(0));
  EXPECT_EQ(contents("spark1/netplan/40-cx7.yaml"), contents("plan/spark1/40-cx7.yaml"));
  ASSERT_THAT(shell("sed -n '/^To undo/,/done/{/^ /p}' printed | sh -e"), exits(0));
  EXPECT_EQ(contents("spark1/netplan/40-cx7.yaml"), "mine");
  EXPECT_THAT(list_folder("spark2/netplan"), IsEmpty());
}

TEST_F(FabricCommands, ABadPlanIsExplainedAndWritesNothing) {
  const std::map<std::string, std::string> errors{
      {"ring --nodes a,b", "plan pair"},
      {"pair --nodes a,b,c", "names 3"},
      {"pair --nodes a=1,b=1", "both be host 1"},
      {"pair --nodes a,a", "twice"},
      {"pair --nodes a=255,b", "1 to 254"},
      {"pair --nodes ../a,b", "../a"},
      {"mesh --nodes a,b", "mesh"},
      {"pair --nodes a,b --mtu jumbo", "--mtu"},
      {"pair --nodes a,b --first-subnet 10.0.0.1/24", "10.0.0.0/24"},
      {"pair --nodes a,b --first-subnet 192.168.255.0/24", "192.169.0.0"}};
  for (const auto& [options, error] : errors) {
    EXPECT_THAT(run(words("score fabric plan --profile dgx-spark --out plan " + options)),
                exits(2, HasSubstr(error)))
        << options;
  }
  EXPECT_FALSE(fs::exists("plan"));
}

TEST_F(FabricCommands, AFaultFailsTheCheckAndIsMarkedOnTheMap) {
  must_run(words(kPlanRing));
  ASSERT_THAT(shell("sed -i 's/9000/1500/' plan/spark2/40-cx7.yaml"), exits(0));
  const Outcome checked = shell("score fabric check --json plan/*/*.yaml");
  EXPECT_EQ(checked.code, 1);
  EXPECT_THAT(checked.out, HasSubstr(R"("code":"mtu_mismatch","severity":"error")"));
  EXPECT_THAT(shell("score fabric map plan/*/*.yaml | grep 192.168.100"), prints(HasSubstr("[error")));
  EXPECT_THAT(shell("score fabric map plan/*/*.yaml | grep 192.168.102"), prints(Not(HasSubstr("[error"))));
}

TEST_F(FabricCommands, FilesPipesAndItsOwnJsonGiveTheSameFabric) {
  write_file("ports.txt", fat_tree(2));
  const std::string shown = must_run(words("score fabric show ports.txt"));
  EXPECT_THAT(shown, HasSubstr("40 adapters, 4 switches, 44 InfiniBand links"));
  const std::map<std::string, std::string> names_by_script{
      {"cat ports.txt | score fabric show", "standard input"},
      {"score fabric show - <ports.txt", "standard input"},
      {"score fabric show --json ports.txt | score fabric show", "ports.txt"}};
  for (const auto& [script, name] : names_by_script) {
    EXPECT_THAT(shell(script), prints(replace_all(shown, "ports.txt", name))) << script;
  }
}

TEST_F(FabricCommands, ASavedWiringShowsAMissingCableAndReplacesNoOtherFile) {
  const std::string whole = fat_tree(2);
  write_file("ports.txt", whole);
  EXPECT_THAT(run(words("score fabric check ports.txt --save ports.txt")),
              exits(2, HasSubstr("not a saved fabric")));
  EXPECT_EQ(contents("ports.txt"), whole);
  EXPECT_THAT(run(words("score fabric check ports.txt --save good.json")).err,
              HasSubstr("--against good.json"));
  write_file("ports.txt", whole.substr(0, whole.rfind("SW 12 22")));
  const Outcome compared = run(words("score fabric check ports.txt --against good.json"));
  EXPECT_EQ(compared.code, 1);
  EXPECT_THAT(compared.out, HasSubstr("spine2"));
}

TEST_F(FabricCommands, ABigFabricIsFoldedAndKeepsItsFaultApart) {
  write_file("ports.txt", fat_tree(6));
  EXPECT_THAT(run(words("score fabric map ports.txt")),
              prints(AllOf(HasSubstr("n[21-40]"), HasSubstr("19 × 4xEDR"),
                           ContainsRegex("1xEDR.*\\[(error|warning) 1"))));
  write_file("ports.txt", fat_tree(100));
  const std::string folded = must_run(words("score fabric map ports.txt"));
  EXPECT_THAT(folded, AllOf(HasSubstr("leaf[1-100]"), HasSubstr("n[1-2000]")));
  EXPECT_LT(lines(folded).size(), 30);
}

TEST_F(FabricCommands, NamesStayText) {
  if (!require(is_installed("dot"), "Graphviz")) return;
  write_file("ports.txt", fat_tree(1));
  write_file("ports.txt", replace_all(must_run(words("score fabric show --json ports.txt")), "leaf1",
                                      R"(<b>&amp;\\N\u001b[2J)"));
  for (const char* view : {"show", "check", "map"}) {
    EXPECT_THAT(run({"score", "fabric", view, "ports.txt"}).out,
                AllOf(HasSubstr("\\x1b[2J"), Not(HasSubstr("\x1b"))))
        << view;
  }
  must_run(words("score fabric map ports.txt -o map.svg"));
  EXPECT_THAT(contents("map.svg"), HasSubstr("&lt;b&gt;&amp;amp;\\N\\x1b[2J"));
}

}  // namespace
}  // namespace sc::test
