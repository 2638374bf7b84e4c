// Tests the parts of score/setup that only parse, decide and format.
#include <gmock/gmock.h>

#include "score/setup/agent_messages.hpp"
#include "score/setup/config_text.hpp"
#include "score/setup/survey.hpp"
#include "tests/unit/libbase/checks.hpp"

namespace sc {
namespace {

using checks::must;

constexpr std::string_view kOwnersConfig = R"([cluster]
key_file = "cluster.key"  # Keep it safe.

[watch]
# The head.
address = [
  "a",  # Ethernet
  "192.0.2.1",
]
timeout = "5s"

# The rack.
[[node]]
name = "a,b,c,d")";

std::vector<WatcherConfig> watchers_named(const Words& names) {
  std::vector<WatcherConfig> watchers;
  for (const std::string& name : names) watchers.push_back({name, {{name, kWatchPort}}});
  return watchers;
}

Config config_with(const Words& names) {
  return must(parse_config(must(with_watchers(kOwnersConfig, watchers_named(names), names.size() == 1)),
                           "/p/cluster.toml"));
}

// Returns a survey of hosts whose configs have these watchers.
Survey survey_of(const std::map<std::string, Words>& hosts) {
  Survey survey;
  for (const auto& [host, watchers] : hosts)
    survey[host] = {.machine = host, .config = std::make_shared<const Config>(config_with(watchers))};
  return survey;
}

Words in_force(const Survey& survey, const Words& own) {
  Words found;
  for (const Config& config : configs_in_force(survey, config_with(own)))
    found.push_back(join(watcher_hosts_of(config), ""));
  return found;
}

TEST(ConfigText, OnlyTheWatchersLinesChange) {
  const std::string three = must(with_watchers(kOwnersConfig, watchers_named({"a", "b", "c"}), false));
  EXPECT_EQ(three, R"([cluster]
key_file = "cluster.key"  # Keep it safe.

[watch]
# The head.
# Ethernet
timeout = "5s"

[[watcher]]
name = "a"
address = ["a:9990"]

[[watcher]]
name = "b"
address = ["b:9990"]

[[watcher]]
name = "c"
address = ["c:9990"]

# The rack.
[[node]]
name = "a,b,c,d"
)");
  EXPECT_EQ(must(with_watchers(three, watchers_named({"a", "b", "c"}), false)), three);
  EXPECT_THAT(must(with_watchers(three, watchers_named({"d"}), true)),
              testing::HasSubstr(
                  "[watch]\naddress = [\"d:9990\"]\n# The head.\n# Ethernet\ntimeout = \"5s\"\n\n# The rack."));
}

TEST(ConfigText, AddsAMissingSectionAndRefusesWhatItCannotEdit) {
  const std::string bare = "[cluster]\nkey_file = 'k'\n[[node]]\nname = 'a'\n[[watcher]]\nname = 'a'\n";
  const std::string lone = must(with_watchers(bare, watchers_named({"b"}), true));
  EXPECT_EQ(must(parse_config(lone, "/p/cluster.toml")).watchers.at(0).name, "b");
  EXPECT_TRUE(differ_only_in_watchers(bare, lone));
  EXPECT_FALSE(differ_only_in_watchers(bare, replace_all(lone, "'k'", "'l'")));
  EXPECT_TRUE(checks::fails_with(
      with_watchers("watch = {address = 'a', timeout = '5s'}\n", watchers_named({"b"}), true),
      "a line of its own"));
}

TEST(Survey, AHostThatMissedAChangeIsToldFromOneWhoseConfigWasEdited) {
  const Words old{"a", "b", "c"};
  const Words next{"a", "b", "d"};
  const Survey c_was_off = survey_of({{"a", next}, {"b", next}, {"c", old}, {"d", next}});
  EXPECT_EQ(in_force(c_was_off, next), Words{"abd"});
  EXPECT_EQ(in_force(c_was_off, old), (Words{"abd", "abc"}));
  EXPECT_EQ(in_force(survey_of({{"a", {"a"}}, {"b", old}, {"c", old}}), {"a"}), (Words{"a", "abc"}));
}

TEST(Survey, TheStoreMovesWhenTheWatchersOrTheirAddressesChange) {
  const Config three = config_with({"a", "b", "c"});
  Config other = config_with({"c", "a", "b"});
  EXPECT_FALSE(needs_move({}, three, other));
  other.watchers[0].addresses[0].host = "192.0.2.3";
  EXPECT_TRUE(needs_move({}, three, other));
  EXPECT_TRUE(needs_move({}, config_with({"a"}), config_with({"b"})));
  EXPECT_FALSE(needs_move({}, config_with({"a"}), must(parse_config(kOwnersConfig, "/p/cluster.toml"))));

  Config on_site = three;
  on_site.watch.etcd.endpoints = {{"etcd", 2379}};
  EXPECT_TRUE(needs_move({}, three, on_site));
  other.watch = on_site.watch;
  EXPECT_FALSE(needs_move({}, on_site, other));
}

TEST(AgentMessages, CountOnlyWhenCompleteAndHoldAnyBytes) {
  const Words message{"put", "", std::string("1 2\n\0\xff", 6)};
  const std::string text = encode_message(message);
  for (std::size_t cut = 0; cut < text.size(); ++cut) {
    std::string part = text.substr(0, cut);
    EXPECT_FALSE(take_message(part));
  }
  std::string two = text + encode_message({"next"});
  EXPECT_EQ(take_message(two), message);
  EXPECT_EQ(take_message(two), Words{"next"});
  EXPECT_EQ(two, "");
}

}  // namespace
}  // namespace sc
