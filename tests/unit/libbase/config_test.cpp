// Tests how cluster.toml is read, and what its errors say.
#include "libbase/config/config.hpp"

#include "libbase/os/process.hpp"
#include "tests/unit/libbase/checks.hpp"

namespace sc::checks {
namespace {

constexpr std::string_view kSmallest = R"([cluster]
key_file = "cluster.key"
[watch]
address = "head"
[[node]]
name = "n[1-2]"
)";

Result<Config> parsed_config(std::string_view text) { return parse_config(text, "/etc/sc/cluster.toml"); }

// Parses the smallest config with `lines` at the top of one section, which is line 2, 4 or 6.
Result<Config> with(const std::string& section, const std::string& lines) {
  const std::string header = section + (section == "node" ? "]]\n" : "]\n");
  return parsed_config(replace_all(std::string(kSmallest), header, header + lines + "\n"));
}

Result<Config> changed(std::string_view from, std::string_view to) {
  return parsed_config(replace_all(std::string(kSmallest), from, to));
}

// Finds a file of the checkout. The tests run from a build folder somewhere inside it.
Path in_checkout(const Path& file) {
  Path folder = own_program();
  while (folder.has_relative_path() && !exists(folder / file)) folder = folder.parent_path();
  return folder / file;
}

TEST(Config, ThreeKeysAreEnough) {
  const Config config = must(parsed_config(kSmallest));
  EXPECT_EQ(config.key_file, "/etc/sc/cluster.key");
  EXPECT_EQ(config.watchers.front().addresses.at(0).text(), "head:9990");
  EXPECT_EQ(config.watch.timeout, 3s);
  EXPECT_EQ(config.watch.heartbeat, 375ms);
  EXPECT_EQ(config.watch.on_timeout, OnTimeout::kJob);
  EXPECT_EQ(config.bcast.listen.text(), "127.0.0.1:9904");
  ASSERT_EQ(config.nodes.size(), 2U);
  EXPECT_EQ(config.nodes[1].addresses.at(0).text(), "n2:9901");
  EXPECT_EQ(config.find_node("n2"), &config.nodes[1]);
  EXPECT_EQ(config.find_node("n3"), nullptr);
  EXPECT_EQ(config.transport, Transport::kAuto);
  EXPECT_EQ(config.nodes[1].links, std::nullopt);
  EXPECT_EQ(config.nodes[1].watchdog_device, "");
}

TEST(Config, ReadsEveryKey) {
  const Config config = must(parsed_config(R"(
    links = {stable_for = "1s", deadline = "2s"}
    bcast = {listen = "0.0.0.0", http = "head:80"}
    [cluster]
    key_file = "/k"
    state_dir = "../state"
    transport = "rdma"
    remote_shell = ["rsh", "{host}"]
    output_limit = "2MiB"
    [watch]
    address = ["a:1", "b"]
    timeout = "300ms"
    heartbeat = "100ms"
    patience = "1m"
    kill_timeout = "4s"
    command_timeout = "5s"
    on_timeout = "Cluster"
    retries = 0
    revive_command = ["revive", "${HOST}"]
    fence_command = ["./fence", "{node}"]
    local_action = ["local"]
    remote_action = ["awk", "{print}"]
    give_up_action = ["/opt/site tools/page"]
    [[node]]
    name = "n[1-2]"
    address = ["10.0.0.[1-2]", "n[1-2]-ib:7"]
    slots = 4
    links = ["eth1", "mlx5_0:1"]
    watchdog_device = "/dev/watchdog1"
    [[node]]
    name = "s"
    spare = true
    links = []
  )"));
  EXPECT_EQ(config.key_file, "/k");
  EXPECT_EQ(config.state_dir, "/etc/state");
  EXPECT_EQ(config.transport, Transport::kRdma);
  EXPECT_EQ(config.output_limit, 2 * kMiB);
  const WatchConfig& watch = config.watch;
  EXPECT_EQ(config.watchers.front().addresses, (std::vector<Address>{{"a", 1}, {"b", 9990}}));
  EXPECT_EQ((std::vector{watch.timeout, watch.heartbeat, watch.patience, watch.kill_timeout,
                         watch.command_timeout, config.links.stable_for, config.links.deadline}),
            (std::vector<Duration>{300ms, 100ms, 1min, 4s, 5s, 1s, 2s}));
  EXPECT_EQ(watch.on_timeout, OnTimeout::kCluster);
  EXPECT_EQ(watch.retries, 0U);
  EXPECT_EQ(config.remote_shell, (Words{"rsh", "{host}"}));
  EXPECT_EQ(watch.revive_command, (Words{"revive", "${HOST}"}));
  EXPECT_EQ(watch.fence_command, (Words{"/etc/sc/fence", "{node}"}));
  EXPECT_EQ(watch.local_action, Words{"local"});
  EXPECT_EQ(watch.remote_action, (Words{"awk", "{print}"}));
  EXPECT_EQ(watch.give_up_action, Words{"/opt/site tools/page"});
  EXPECT_EQ(config.bcast.listen.text() + " " + config.bcast.http.text(), "0.0.0.0:9904 head:80");
  ASSERT_EQ(config.nodes.size(), 3U);
  EXPECT_EQ(config.nodes[1].addresses, (std::vector<Address>{{"10.0.0.2", 9901}, {"n2-ib", 7}}));
  EXPECT_EQ(config.nodes[1].slots, 4U);
  EXPECT_EQ(config.nodes[1].links, (Words{"eth1", "mlx5_0:1"}));
  EXPECT_EQ(config.nodes[1].watchdog_device, "/dev/watchdog1");
  EXPECT_FALSE(config.nodes[1].spare);
  EXPECT_EQ(config.nodes[2].slots, 0U);
  EXPECT_TRUE(config.nodes[2].spare);
  EXPECT_EQ(config.nodes[2].links, Words{});
}

TEST(Config, TheHeartbeatFollowsTheTimeout) {
  EXPECT_EQ(must(with("watch", R"(timeout = "200ms")")).watch.heartbeat, 25ms);
}

TEST(Config, IdleNodesSlowDownOnlyAtALongTimeoutAndADefaultHeartbeat) {
  EXPECT_EQ(must(with("watch", R"(timeout = "3s")")).watch.idle_heartbeat, 1s);
  EXPECT_EQ(must(with("watch", R"(timeout = "2s")")).watch.idle_heartbeat, 0s);
  EXPECT_EQ(must(with("watch", R"(heartbeat = "375ms")")).watch.idle_heartbeat, 0s);
}

TEST(Config, AnErrorNamesFileLineAndKey) {
  EXPECT_TRUE(fails_with(with("watch", R"(timeout = "3")"),
                         R"(/etc/sc/cluster.toml:4: watch.timeout = "3" has no unit; write "3s" or "3ms")"));
  EXPECT_TRUE(fails_with(with("watch", "timeout = 3s"), "cluster.toml:4: `timeout = 3s` is not valid TOML"));
  EXPECT_TRUE(fails_with(changed("address", "#"), "cluster.toml:3: watch.address is missing"));
  EXPECT_TRUE(fails_with(parsed_config(""), "cluster.toml:1: cluster.key_file is missing"));
  EXPECT_TRUE(fails_with(changed("[watch]", "[[watch]]"), "cluster.toml:3: watch must be one section"));
  EXPECT_TRUE(fails_with(load_config("/nonexistent/cluster.toml"), "/nonexistent/cluster.toml: No such file"));
}

TEST(Config, ATypoIsReportedAheadOfTheKeyThatItLeavesMissing) {
  EXPECT_TRUE(fails_with(changed("address", "adress"),
                         R"(cluster.toml:4: watch.adress is not a known key; did you mean "address"?)"));
  EXPECT_TRUE(
      fails_with(changed("[[node]]", "[[nodes]]"), R"(:5: nodes is not a known key; did you mean "node"?)"));
  EXPECT_TRUE(fails_with(with("cluster", "colour = 1"), "the keys here are key_file, state_dir"));
}

TEST(Config, RejectsBadValues) {
  struct Case {
    std::string section, line, advice;
  };
  const std::vector<Case> cases{
      {"cluster", R"(state_dir = "")", "is empty"},
      {"cluster", R"(state_dir = "$HOME/state")", "needs a shell"},
      {"cluster", R"(transport = "roce")", R"("rdma")"},
      {"cluster", R"(output_limit = 64)", "the least is 1MiB"},
      {"cluster", R"(remote_shell = [])", "is empty"},
      {"watch", R"(timeout = 3)", "has no unit"},
      {"watch", R"(timeout = "99ms")", "the least is 100 ms"},
      {"watch", R"(heartbeat = "1001ms")", "a third of the timeout"},
      {"watch", R"(on_timeout = "node")", R"(must be "job" or "cluster")"},
      {"watch", R"(retries = -1)", "whole number"},
      {"watch", R"(fence_command = "fence {host}")", "list of words"},
      {"watch", R"(fence_command = ["fence {host}"])", "each word apart"},
      {"watch", R"(fence_command = ["/bin/fence {host}"])", "each word apart"},
      {"watch", R"(fence_command = ["fence", "{hostname}-bmc"])", "unknown placeholder"},
      {"watch", R"(fence_command = ["fence", 1.10])", "strings in quotes"},
      {"node", R"(slots = 0)", "whole number from 1"},
      {"node", R"(slots = 1.5)", "whole number"},
      {"node", R"(links = ["eth1,eth2"])", "one port in each string"},
      {"node", R"(watchdog_device = "")", "is empty"},
      {"node", R"(spare = "no")", "true or false"},
      {"node", R"(address = ["a", "b"])", "gives 1 host for 2 nodes"},
      {"node", R"(address = "10.0.0.[09-10]")", "no leading zeros"}};
  for (const auto& [section, line, advice] : cases) {
    const auto config = with(section, line);
    EXPECT_TRUE(fails_with(config, section + "." + line.substr(0, line.find('=') + 1))) << line;
    EXPECT_TRUE(fails_with(config, advice)) << line;
  }
}

TEST(Config, EverySlipOfOneCharacterIsReadOrRefused) {
  const std::string good = std::string(kSmallest) + "links = ['a', \"b\"]\nslots = 0x10\n";
  EXPECT_TRUE(fails_with(changed("[[node]]", "[[[node]]"), "cluster.toml:5: `[[[node]]` is not valid TOML"));
  EXPECT_TRUE(fails_with(parsed_config(good + "[\n"), "is not valid TOML"));
  for (std::size_t at = 0; at <= good.size(); ++at) {
    for (const std::string slip :
         {"", "[", "]", "{", "}", "=", ".", ",", "\"", "'", "#", "\\", "\n", "-", "+", "é"}) {
      const auto config = parsed_config(std::string(good).replace(at, slip.empty() ? 1 : 0, slip));
      EXPECT_TRUE(config || fails_with(config, "/etc/sc/cluster.toml")) << at << " " << slip;
    }
  }
}

TEST(Config, ALetterOutsideAStringIsNotTakenForWhiteSpace) {
  for (const std::string letter : {"é", "Ж", "あ", "ﺏ"})
    EXPECT_TRUE(fails_with(with("node", letter + " = 1"), "expected keys, tables, whitespace or comments"))
        << letter;
}

TEST(Config, ReadsWhoIsAdmitted) {
  EXPECT_EQ(must(with("cluster", R"(user_group = "lab")")).user_group, "lab");
  EXPECT_FALSE(must(with("cluster", "admit_users = false")).admits_users);
  EXPECT_TRUE(fails_with(with("cluster", R"(user_group = "")"), "is empty"));
}

TEST(Config, RejectsBadNodeNames) {
  EXPECT_TRUE(fails_with(parsed_config(std::string(kSmallest) + "[[node]]\nname = 'n2'"),
                         R"(:8: node.name = "n2" names n2 a second time)"));
  EXPECT_TRUE(fails_with(changed("n[1-2]", "../n1"), "is not a node name"));
  EXPECT_TRUE(fails_with(changed("n[1-2]", "[1-2]"), "add an address"));
}

TEST(Config, ReadsTheHealthCommandAndTheMemoryGuard) {
  EXPECT_EQ(must(with("node", R"(health_command = ["nhc", "-a"])")).nodes.front().health_command,
            (Words{"nhc", "-a"}));
  EXPECT_EQ(must(with("watch", R"(min_free_memory = "4 GB")")).watch.min_free_memory, 4096 * kMiB);
}

TEST(Config, ReadsAFileSavedOnWindows) {
  const std::string text = "\xef\xbb\xbf" + replace_all(std::string(kSmallest), "\n", "\r\n");
  EXPECT_EQ(must(parsed_config(text)).nodes.size(), 2U);
  EXPECT_TRUE(fails_with(parsed_config(text + "slot = 1\r\n"), "cluster.toml:7: node.slot "));
}

TEST(Config, TheExampleParsesWithAndWithoutItsCommentedKeys) {
  const Path file = in_checkout("conf/cluster.toml");
  EXPECT_FALSE(must(load_config(file)).nodes.empty());
  // Prose comments start with "# ", and commented keys do not.
  const std::string all_keys = replace_all(replace_all(must(read_file(file)), "\n# ", "\n## "), "\n#", "\n");
  EXPECT_FALSE(must(parse_config(all_keys, file)).watch.fence_command.empty());
}

// Parses a config whose [watch] has these lines, and which ends with these sections.
Result<Config> with_watchers(std::string_view lines, std::string_view sections) {
  return parsed_config(replace_all(std::string(kSmallest), R"(address = "head")", lines) +
                       std::string(sections));
}

TEST(Config, AWatcherHasItsNodesAddressesUnlessItGivesItsOwn) {
  const Config config =
      must(with_watchers("",
                         "address = ['10.0.0.[1-2]', 'n[1-2]-ib:77']\n[[watcher]]\nname = 'n1'\n"
                         "[[watcher]]\nname = 'n2'\naddress = 'far:7000'\n[[watcher]]\nname = 'head'\n"));
  EXPECT_TRUE(config.runs_own_etcd());
  EXPECT_EQ(config.watchers.at(0).addresses, (std::vector<Address>{{"10.0.0.1", 9990}, {"n1-ib", 9990}}));
  EXPECT_EQ(config.watchers.at(1).addresses, (std::vector<Address>{{"far", 7000}}));
  EXPECT_EQ(config.watchers.at(2).addresses, (std::vector<Address>{{"head", 9990}}));
  EXPECT_FALSE(must(with_watchers("", "[[watcher]]\nname = 'n1'\n")).elects_leader());
  EXPECT_EQ(must(with_watchers("address = '10.0.0.2'", "address = '10.0.0.[1-2]'")).watchers.at(0).name, "n2");
}

TEST(Config, RefusesWatchersThatCouldNotStandInForEachOther) {
  const std::string two = "[[watcher]]\nname = 'n1'\n[[watcher]]\nname = 'n2'\n";
  EXPECT_TRUE(fails_with(with_watchers("", two), "have one, or three"));
  EXPECT_TRUE(fails_with(with_watchers("", two + "[[watcher]]\nname = 'n2'"), "a second time"));
  EXPECT_TRUE(fails_with(with_watchers("", "[[watcher]]\nname = 'n[1-3]'"), "a [[watcher]] of its own"));
  EXPECT_TRUE(
      fails_with(with_watchers("", two + "[[watcher]]\nname = 'c'\naddress = 'c:65534'"), "next two free"));
  EXPECT_TRUE(fails_with(with_watchers("address = 'n1'", two + "[[watcher]]\nname = 'c'"), "runs alone"));
  const Config site = must(with_watchers("etcd = ['https://e1', ' https://[fd00::1]:4001/']", two));
  EXPECT_TRUE(site.elects_leader() && !site.runs_own_etcd());
  EXPECT_EQ(site.watch.etcd.endpoints, (std::vector<Address>{{"e1", 2379}, {"fd00::1", 4001}}));
  EXPECT_TRUE(fails_with(with_watchers("etcd = 'e1:2379'", two), "must list URLs"));
  EXPECT_TRUE(fails_with(with_watchers("etcd = ['http://a', 'https://b']", two), "mixes http and https"));
  EXPECT_TRUE(
      fails_with(with_watchers("etcd = 'https://a'\netcd_key_file = 'k'", two), "etcd_cert_file is missing"));
}

TEST(Config, TheFingerprintIgnoresCommentsAndLineEndsButNoSetting) {
  const std::uint64_t plain = must(parsed_config(kSmallest)).fingerprint;
  EXPECT_EQ(must(changed("\n", " \r\n\r\n  # note\r\n")).fingerprint, plain);
  EXPECT_NE(must(with("watch", "timeout = '2s'")).fingerprint, plain);
}

TEST(Config, BoundsThePartsOfAKeyHoweverTheyAreQuoted) {
  for (const std::string part : {"a.", "1 .\t", "',='.", R"("\"".)", R"("".)", R"("é".)"}) {
    const std::string key = replace_all(std::string(16, '.'), ".", part) + "a";
    EXPECT_TRUE(fails_with(with("node", key + " = 1"), ":6: a key has more than 16 parts")) << key;
  }
}

TEST(Config, TheDotsOfAddressesAreNoKey) {
  const std::string addresses = replace_all(std::string(2000, '.'), ".", "'10.0.0.1', ");
  EXPECT_TRUE(with("node", fmt::format("health_command = [{}] # {}", addresses, std::string(2000, '.'))));
}

TEST(Config, TheDeepestNestingWithinTheLimitsFitsOnTheStack) {
  const std::string key = replace_all(std::string(15, '.'), ".", "a.") + "a";
  const auto nested = [&](int tables) {
    std::string value = "1";
    for (int level = 0; level < tables; ++level) value = fmt::format("{{{} = {}}}", key, value);
    return fmt::format("{0}[watch.timeout.{1}]\n{2} = {3}\n", kSmallest, key.substr(4), key, value);
  };
  EXPECT_TRUE(fails_with(parsed_config(nested(255)), "must be a string in quotes"));
  EXPECT_TRUE(fails_with(parsed_config(nested(256)), "nested value depth of 256"));
}

}  // namespace
}  // namespace sc::checks
