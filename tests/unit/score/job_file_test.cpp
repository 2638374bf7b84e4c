#include "score/run/job_file.hpp"

#include <gmock/gmock.h>

#include "libbase/time/time.hpp"
#include "score/hosts/job_fit.hpp"
#include "score/run/job_from_file.hpp"
#include "tests/unit/seeded.hpp"

namespace sc {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::StartsWith;

Result<RunOptions> job_in(std::string_view text, const OptionValues& typed = {}, const Words& command = {}) {
  return parse_job_file(text, "serve.toml").and_then([&](const JobFile& file) {
    return job_from_file(file, typed, command);
  });
}

std::string mistake_in(std::string_view text, const OptionValues& typed = {}) {
  const auto options = job_in(text, typed);
  return options ? "none" : options.error().message;
}

// Returns three lines of a role, and then `rest`.
std::string role_text(std::string_view name, std::string_view rest = "") {
  return fmt::format("[[role]]\nname = '{}'\ncommand = 'true'\n{}\n", name, rest);
}

TEST(JobFile, GivesTheJobThatTheSameOptionsWouldOnTheCommandLine) {
  const auto from_file = job_in(R"(
command = ["python", "train.py"]
nodes = "2:3"
ranks_per_node = 4
restart = "5/1h"
hang-timeout = "10m"
detach = true
label = false
keep = ["out", "logs"])");
  const auto typed = read_run_options({{"name", {"serve"}},
                                       {"nodes", {"2:3"}},
                                       {"ranks-per-node", {"4"}},
                                       {"restart", {"5/1h"}},
                                       {"hang-timeout", {"10m"}},
                                       {"detach", {""}},
                                       {"keep", {"out", "logs"}}},
                                      {"python", "train.py"});
  EXPECT_EQ(from_file.value().job.SerializeAsString(), typed.value().job.SerializeAsString());
  EXPECT_EQ(typed->job.max_restarts(), 5U);
  EXPECT_EQ(Duration(typed->job.restart_window()), 1h);
}

TEST(JobFile, TheCommandLineWinsOverARoleAndARoleOverTheTop) {
  const std::string text = "stop-grace = '1s'\nhang-timeout = '1m'\n" + role_text("a", "stop-grace = '2s'") +
                           role_text("b", "service = true");
  const pb::JobSpec plain = job_in(text).value().job;
  EXPECT_EQ(Duration(plain.roles(0).options().stop_grace()), 2s);
  EXPECT_EQ(Duration(plain.roles(1).options().stop_grace()), 1s);
  EXPECT_EQ(Duration(plain.roles(0).options().hang_timeout()), 1min);
  EXPECT_EQ(plain.roles(1).options().hang_timeout(), 0) << "a service may be silent";
  const pb::JobSpec overridden = job_in(text, {{"stop-grace", {"3s"}}}).value().job;
  for (const pb::JobRole& role : overridden.roles()) EXPECT_EQ(Duration(role.options().stop_grace()), 3s);

  EXPECT_THAT(job_in("command = 'a | b'").value().job.argv(), ElementsAre("/bin/sh", "-c", "a | b"));
  EXPECT_THAT(job_in("command = 'a'", {}, {"other"}).value().job.argv(), ElementsAre("other"));
  EXPECT_TRUE(job_in("command = 'a'\nnodelist = 'n1'", {{"local", {"2"}}}).value().job.node_list().empty());
}

TEST(JobFile, RolesTakeNodesOfTheirOwnUnlessTheyShare) {
  const pb::JobSpec job = job_in(role_text("a", "nodes = 2\nranks = 3") + role_text("b", "beside = 'a'") +
                                 role_text("c", "on = 'x'") + role_text("d", "on = 'x'"))
                              .value()
                              .job;
  EXPECT_EQ(job.nodes(), 3U);
  EXPECT_EQ(job.ranks(), 6U);
  EXPECT_EQ(job.ranks_per_node(), 3U);
}

TEST(JobFile, AMistakeIsGivenWithItsLineAndItsFix) {
  struct Case {
    std::string text;
    int line;
    const char* words;
  };
  const std::string first = role_text("server");
  const std::vector<Case> cases{
      {"", 1, "add command = "},
      {"command = []", 1, "is empty"},
      {"command = 'a'\nrestarts = 3", 2, R"(did you mean "restart")"},
      {"command = 'a'\nrestart = '5/often'", 2, "often"},
      {"command = 'a'\nlabel = 'yes'", 2, "true or false"},
      {"command = 'a\nnodes = 2", 1, "string"},
      {R"(command = "a\u0000")", 1, "zero byte"},
      {"command = 'a'\n" + first, 1, "give each role its own"},
      {"[[role]]\ncommand = 'a'", 1, "name = "},
      {"[[role]]\nname = 'a'", 1, "command = "},
      {role_text("a-b") + role_text("A_b"), 6, "earlier role"},
      {role_text("a", "restart = 3"), 4, "move it above the first [[role]]"},
      {role_text("a", "port = 70000"), 4, "65535"},
      {role_text("a", "ready_http = '/health'"), 4, "needs a `port`"},
      {role_text("a", "ready_line = '('"), 4, "ready_line"},
      {role_text("a", "nodes = '1:2'"), 4, "give one number"},
      {role_text("a", "nodes = 2\non = 'x'"), 4, "name them all"},
      {first + role_text("b", "after = 'sever'"), 8, R"(did you mean "server")"},
      {role_text("a", "after = 'b'") + role_text("b", "after = 'a'"), 4, "circle"},
      {first + role_text("b", "beside = 'server'\nnodes = 2"), 6, "leave out `beside`"},
      {"nodes = 2\n" + first + role_text("b"), 1, "give it in each [[role]]"},
      {"probe = 'true'\n" + role_text("a", "service = true"), 1, "move it into the role"},
  };
  for (const Case& one : cases) {
    EXPECT_THAT(mistake_in(one.text),
                AllOf(StartsWith(fmt::format("serve.toml:{}:", one.line)), HasSubstr(one.words)))
        << one.text;
  }
  EXPECT_THAT(mistake_in(first + role_text("b"), {{"nodes", {"2"}}}), StartsWith("--nodes cannot say"));
}

TEST(JobFile, OneSavedOnWindowsGivesTheSameJob) {
  const std::string text = "[[role]]\nname = 'a'\ncommand = '''one \\\n two\nthree'''\n";
  const pb::JobSpec saved = job_in("\xEF\xBB\xBF" + replace_all(text, "\n", "\r\n")).value().job;
  EXPECT_THAT(saved.roles(0).options().argv(), ElementsAre("/bin/sh", "-c", "one \\\n two\nthree"));
}

TEST(JobFile, EveryShippedFileIsAccepted) {
  int files = 0;
  for (const auto& entry : std::filesystem::directory_iterator(SCOREWATCH_SOURCE_DIR "/conf/jobs")) {
    EXPECT_EQ(mistake_in(read_file(entry.path(), kMiB).value()), "none") << entry.path();
    ++files;
  }
  EXPECT_GE(files, 5);
}

TEST(JobFile, AShuffledFileIsAcceptedOrRefusedWithItsLine) {
  for_each_seed(2000, [](Dice& dice) {
    static const Words kLines{"after = 'a'",   "after = ['b', 'c']", "beside = 'a'",       "beside = 'b'",
                              "on = 'x[1-2]'", "on = 'x1'",          "nodes = 2",          "nodes = 0",
                              "ranks = 3",     "service = true",     "ranks-per-node = 2", "port = 80",
                              "bind = 'numa'", "gpus-per-rank = 1",  "notify = true",      "env.A = 1"};
    std::string text;
    for (const char* name : {"a", "b", "c"}) {
      text += role_text(name);
      for (std::size_t left = dice.up_to(2); left > 0; --left) text += dice.one_of(kLines) + "\n";
    }
    const auto options = job_in(text);
    if (options) {
      EXPECT_GE(options->job.ranks(), std::max(3U, options->job.nodes())) << text;
    } else {
      EXPECT_THAT(options.error().message, testing::ContainsRegex("^serve.toml:[0-9]+:")) << text;
    }
  });
}

}  // namespace
}  // namespace sc
