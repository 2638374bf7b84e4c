#include "score/run/run_options.hpp"

#include <csignal>

#include <gtest/gtest.h>

#include "libbase/time/time.hpp"
#include "libcomm/job/job_spec.hpp"

namespace sc {
namespace {

pb::JobSpec job_of(const OptionValues& given) { return read_run_options(given, {"true"}).value().job; }

std::string error_of(const OptionValues& given, const Words& command = {"true"}) {
  const auto options = read_run_options(given, command);
  return options ? "" : options.error().message;
}

TEST(RunOptions, LeavesTheShapeToTheWatcherButFillsInHowToStop) {
  const auto spec = job_of({});
  EXPECT_EQ(spec.nodes(), 0U);
  EXPECT_EQ(spec.ranks(), 0U);
  EXPECT_FALSE(spec.has_patience());
  EXPECT_EQ(spec.stop_signal(), SIGTERM);
  EXPECT_EQ(Duration(spec.stop_grace()), 10s);
}

TEST(RunOptions, ReadsValues) {
  const auto spec = job_of({{"nodelist", {"n[1-2]", "n3"}},
                            {"time", {"2m"}},
                            {"restart", {"always"}},
                            {"patience", {"0"}},
                            {"stop-signal", {"usr1"}},
                            {"detach", {""}}});
  EXPECT_EQ(spec.node_list_size(), 3);
  EXPECT_EQ(Duration(spec.time_limit()), 2min);
  EXPECT_EQ(spec.max_restarts(), kRestartAlways);
  EXPECT_TRUE(spec.has_patience());
  EXPECT_EQ(spec.stop_signal(), SIGUSR1);
  EXPECT_TRUE(spec.detached());
}

TEST(RunOptions, AContainerArgumentMayBringItsValue) {
  const auto spec =
      job_of({{"container", {"box"}},
              {"container-arg", {"-v /a b:/c", "--env=A=b c", "--label", "x y", "--read-only "}}});
  EXPECT_EQ(Words(spec.container_arguments().begin(), spec.container_arguments().end()),
            (Words{"-v", "/a b:/c", "--env=A=b c", "--label", "x y", "--read-only"}));
}

TEST(RunOptions, ARangeOfNodesMakesAJobElastic) {
  const auto spec = job_of({{"nodes", {"2:3"}}});
  EXPECT_EQ(std::pair(spec.nodes(), spec.max_nodes()), std::pair(2U, 3U));
  EXPECT_EQ(Duration(spec.grow_after()), 10min);
  EXPECT_EQ(Duration(spec.grace_after_loss()), 1s);
  EXPECT_FALSE(job_of({{"nodes", {"2:3"}}, {"grow-after", {"never"}}}).has_grow_after());
  EXPECT_FALSE(job_of({{"nodes", {"2:3"}}, {"stop-grace", {"1m"}}}).has_grace_after_loss());
  EXPECT_FALSE(is_elastic(job_of({{"nodes", {"2:2"}}})));
  for (const char* range : {"3:2", "0:2", ":2", "2:", "1:2:3", "a:b"})
    EXPECT_NE(error_of({{"nodes", {range}}}).find("MIN:MAX"), std::string::npos) << range;
  EXPECT_TRUE(error_of({{"nodes", {"2:3"}}, {"ranks", {"4"}}}).starts_with("-n cannot go with"));
  EXPECT_TRUE(error_of({{"nodes", {"2"}}, {"grow-after", {"1m"}}}).starts_with("--grow-after needs"));
}

TEST(RunOptions, AnErrorNamesTheOptionAndItsValue) {
  EXPECT_EQ(error_of({{"time", {"3"}}}), R"(--time "3" has no unit; write "3s" or "3ms")");
  EXPECT_TRUE(error_of({{"nodes", {"0"}}}).starts_with(R"(-N "0" is not)"));
  EXPECT_TRUE(error_of({{"restart", {"-1"}}}).starts_with(R"(--restart "-1" is not)"));
  EXPECT_TRUE(error_of({}, {}).starts_with("no command"));
}

}  // namespace
}  // namespace sc
