// Tests the parts of score/hosts, score/shell and score/remote that only parse, decide and format.
#include <gmock/gmock.h>

#include "libcomm/proto/job.pb.h"
#include "score/hosts/job_fit.hpp"
#include "score/hosts/slurm.hpp"
#include "score/remote/members.hpp"
#include "score/shell/framed_text.hpp"
#include "score/shell/remote_shell.hpp"
#include "tests/unit/libbase/checks.hpp"

namespace sc {
namespace {

using checks::fails_with;
using checks::must;
using testing::ElementsAre;

std::string show(const Hosts& hosts) {
  Words words;
  for (const auto& host : hosts)
    words.push_back(fmt::format("{}{}{}:{}", host.user, host.user.empty() ? "" : "@", host.host, host.slots));
  return join(words, " ");
}

std::string hostfile(std::string_view text) { return show(must(parse_hostfile(text, "hosts"))); }

TEST(Hosts, ReadsAList) {
  EXPECT_EQ(show(must(parse_host_list("a,ann@n[1-2]:4,a b:0,fd00::1"))), "a:2 ann@n1:4 ann@n2:4 fd00::1:0");
  EXPECT_TRUE(fails_with(parse_host_list("-oProxyCommand=x"), "for a host"));
  EXPECT_TRUE(fails_with(parse_host_list("-x@a"), "for a user's name"));
  EXPECT_TRUE(fails_with(parse_host_list("ann@a,bob@a"), "another user"));
}

TEST(Hosts, ReadsEachLaunchersFile) {
  EXPECT_EQ(hostfile("a slots=2 max_slots=8\nb max-slots=3\nc\nc # again\nhead slots=0"), "a:2 b:3 c:2");
  EXPECT_EQ(hostfile("a:4:ifhn=a-ib\nb:2 binding=user:0,1 user=ann\n"), "a:4 ann@b:2");
  EXPECT_EQ(hostfile("\xef\xbb\xbf a\tSlots = 8\r\n\r\nb : 2\r\n"), "a:8 b:2");
  EXPECT_EQ(hostfile(std::string_view("\xff\xfe"
                                      "a\0:\0"
                                      "2\0",
                                      8)),
            "a:2");
}

TEST(Hosts, NamesTheLineOfAMistake) {
  EXPECT_TRUE(
      fails_with(parse_hostfile("a\nb slot=2\n", "f"), R"(f:2: `b slot=2` has the unknown setting "slot")"));
  EXPECT_TRUE(fails_with(parse_hostfile("a slots=-1\n", "f"), "for a number of slots"));
  EXPECT_TRUE(fails_with(parse_hostfile("# none\n", "f"), "f names no host"));
}

std::string fit(std::string_view list, std::uint32_t nodes, std::uint32_t ranks) {
  Hosts hosts = must(parse_host_list(list));
  pb::JobSpec spec;
  spec.set_nodes(nodes);
  spec.set_ranks(ranks);
  const auto fits = fit_to_hosts(spec, hosts);
  return fits ? fmt::format("-N {} -n {} {}", spec.nodes(), spec.ranks(), show(hosts)) : fits.error().message;
}

TEST(JobFit, StatedSlotsAreALimitAndOthersGrowToFit) {
  EXPECT_EQ(fit("a,b", 0, 0), "-N 2 -n 0 a:1 b:1");
  EXPECT_EQ(fit("a,b,c", 2, 8), "-N 2 -n 8 a:4 b:4 c:4");
  EXPECT_EQ(fit("a:8,b:2", 0, 0), "-N 2 -n 0 a:8 b:2");
  EXPECT_EQ(fit("a:4,b:4,c:4", 2, 0), "-N 2 -n 0 a:4 b:4 c:4");
  EXPECT_EQ(fit("a:2,b,c", 0, 7), "-N 0 -n 7 a:2 b:3 c:3");
  EXPECT_TRUE(checks::says(fit("a:2,b:1", 0, 4), "3 slots"));
  EXPECT_TRUE(checks::says(fit("a,b", 3, 0), "only 2 hosts"));
}

TEST(Members, NoHostIsGivenALoopbackAddressAmongOthers) {
  Members members{{{"here"}, {"127.0.0.1", "127.0.0.1", 4001}}, {{"fd00::2"}, {"fd00::1", "fd00::2", 4002}}};
  unify_watcher_address(members);
  const Config config =
      must(parse_config(private_config(members, watcher_hosts(members), 4000), "/p/cluster.toml"));
  EXPECT_THAT(config.watchers.front().addresses, ElementsAre(Address{"fd00::1", 4000}));
  EXPECT_THAT(config.nodes.at(0).addresses, ElementsAre(Address{"fd00::1", 4001}));
}

TEST(Members, AnyRemoteShellSurvivesTheConfig) {
  const Words shell{"ssh", "-oProxyCommand=a \"b\" \\\nc", "{host}"};
  const std::string text = lasting_config({{{"a"}, {"10.0.0.1", "10.0.0.2", 4001}}}, {"10.0.0.1"}, shell);
  EXPECT_EQ(must(parse_config(text, "/p/cluster.toml")).remote_shell, shell);
  EXPECT_TRUE(checks::says(text, R"(remote_shell = ["ssh", )"));
}

TEST(RemoteShell, TheUsersOptionsComeFirst) {
  EXPECT_THAT(shell_on(must(parse_remote_shell("ssh -i 'my key'")), HostEntry{"far", "ann", 2222}),
              ElementsAre("ssh", "-i", "my key", "-T", "-oBatchMode=yes", "-oConnectTimeout=10", "-oPort=2222",
                          "ann@far", "sh"));
  EXPECT_TRUE(fails_with(parse_remote_shell("ssh '"), "not closed"));
  EXPECT_TRUE(fails_with(parse_remote_shell(" "), "is empty"));
  EXPECT_THAT(must(parse_remote_shell("on-{host} -x")), ElementsAre("on-{host}", "-x"));
}

TEST(FramedText, FindsTheMarksWhereverTheTextIsCut) {
  const std::string_view text = "hello<<m>one<two<m>7";
  for (std::size_t cut = 0; cut <= text.size(); ++cut) {
    FramedText framed("<m>", 5);
    framed.feed(text.substr(0, cut));
    framed.feed(text.substr(cut));
    EXPECT_EQ(
        fmt::format("{}|{}|{}|{}", framed.preface(), framed.body(), framed.dropped(), framed.postscript()),
        "hello<|one<t|2|7");
  }
}

TEST(AgentProtocol, OrdersCountOnlyWhenComplete) {
  const AgentOrders orders{"n1", 1s, 2s, "secret", "a\nconfig\n"};
  const std::string text = encode(orders);
  EXPECT_EQ(decode_orders(text), orders);
  for (std::size_t cut = 0; cut < text.size(); ++cut) EXPECT_FALSE(decode_orders(text.substr(0, cut)));
}

TEST(SlurmVariables, RanksKeepTheJobsAndLoseTheTasks) {
  EXPECT_THAT(
      without_slurm_task({"SLURM_JOB_ID=7", "SLURM_PROCID=0", "SLURMD_NODENAME=a", "CUDA_VISIBLE_DEVICES=1"}),
      ElementsAre("SLURM_JOB_ID=7", "CUDA_VISIBLE_DEVICES=1"));
  EXPECT_THAT(without_slurm_task({"SLURM_GPUS_ON_NODE=1", "CUDA_VISIBLE_DEVICES=1", "A=b"}),
              ElementsAre("A=b"));
  EXPECT_TRUE(fails_with(slurm_hosts({"SLURM_JOB_ID=7", "SLURM_JOB_NODELIST=a", "SLURM_STEP_NUM_TASKS=4"}),
                         "without srun"));
}

}  // namespace
}  // namespace sc
