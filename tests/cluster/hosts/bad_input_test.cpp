// Tests that bad input gets a clear error, and changes nothing.
#include "tests/cluster/fixture.hpp"

namespace sc::test {
namespace {

class BadInput : public LoopbackTest {};

// Writes a config whose watcher is on port 1, where nothing listens.
void write_config() {
  write_file("cluster.toml", R"([cluster]
key_file = "cluster.key"
state_dir = "state"
[watch]
address = "127.0.0.1:1"
timeout = "1s"
[[node]]
name = "n1"
address = "127.0.0.1:1"
)");
  must_run(words("score keygen cluster.key"));
}

void expect_every_program_refuses(const testing::Matcher<std::string>& message) {
  for (const char* command : {"scwatch", "scored --name n1", "scbcast", "score status"}) {
    EXPECT_THAT(run(words(command)), exits(2, message)) << command;
  }
  EXPECT_FALSE(std::filesystem::exists("state"));
}

TEST_F(BadInput, ATypoInTheConfigIsLocatedAndCorrected) {
  write_config();
  edit_file("cluster.toml", "timeout", "timeuot");
  expect_every_program_refuses(AllOf(HasSubstr("cluster.toml:6"), HasSubstr("timeuot"), HasSubstr("timeout")));
}

TEST_F(BadInput, ADurationNeedsItsUnit) {
  write_config();
  edit_file("cluster.toml", R"("1s")", R"("3")");
  expect_every_program_refuses(AllOf(HasSubstr("cluster.toml:6"), HasSubstr("watch.timeout"), HasSubstr("3s")));
}

TEST_F(BadInput, AMissingConfigIsNamed) { expect_every_program_refuses(HasSubstr("cluster.toml")); }

TEST_F(BadInput, AKeyThatOthersCanReadIsRefused) {
  write_config();
  must_run(words("chmod 644 cluster.key"));
  expect_every_program_refuses(AllOf(HasSubstr("cluster.key"), HasSubstr("chmod")));
}

TEST_F(BadInput, KeygenMakesAPrivateKeyAndNeverOverwritesOne) {
  EXPECT_THAT(run(words("score keygen a.key")), exits(0));
  EXPECT_THAT(run(words("score keygen b.key")), exits(0));
  EXPECT_THAT(run(words("stat -c %a a.key")), prints("600\n"));
  const std::string key = contents("a.key");
  EXPECT_NE(key, contents("b.key"));
  EXPECT_THAT(run(words("score keygen a.key")), exits(testing::AnyOf(1, 2), HasSubstr("a.key")));
  EXPECT_EQ(contents("a.key"), key);
}

TEST_F(BadInput, ScoredNamesANodeThatIsNotInTheConfig) {
  write_config();
  EXPECT_THAT(run(words("scored --name n9")), exits(2, HasSubstr("n9")));
}

TEST_F(BadInput, AWatcherThatIsNotRunningIsNamed) {
  write_config();
  EXPECT_THAT(run(words("score status")), exits(1, HasSubstr("127.0.0.1:1")));
}

TEST_F(BadInput, BadUsageNamesTheCulprit) {
  write_config();
  EXPECT_THAT(run(words("score stauts")), exits(2, HasSubstr("stauts")));
  EXPECT_THAT(run(words("score signal 1 NOSUCH")), exits(2, HasSubstr("NOSUCH")));
  EXPECT_THAT(run(words("score cancel first")), exits(2, HasSubstr("first")));
  EXPECT_THAT(run(words("scwatch --nosuch")), exits(2, HasSubstr("--nosuch")));
}

TEST_F(BadInput, RunStartsNothingWithABadOption) {
  for (const std::string option : {"--time 5", "--restart often", "--stop-signal NOSUCH", "--nosuch"}) {
    EXPECT_THAT(run(words("score run --local 1 " + option + " -- touch ran")),
                exits(125, HasSubstr(words(option).front())));
  }
  EXPECT_FALSE(std::filesystem::exists("ran"));
}

}  // namespace
}  // namespace sc::test
