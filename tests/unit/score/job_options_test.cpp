#include "score/run/job_options.hpp"

#include <csignal>

#include <gtest/gtest.h>

#include "libbase/time/time.hpp"
#include "libcomm/job/job_spec.hpp"

namespace sc {
namespace {

std::string error_of(const JobOptions& options) {
  const auto spec = make_job_spec(options);
  return spec ? "" : spec.error().message;
}

TEST(JobOptions, LeavesTheShapeToTheWatcherButFillsInHowToStop) {
  const auto spec = make_job_spec({.command = {"true"}}).value();
  EXPECT_EQ(spec.nodes(), 0U);
  EXPECT_EQ(spec.ranks(), 0U);
  EXPECT_FALSE(spec.has_patience());
  EXPECT_EQ(spec.stop_signal(), SIGTERM);
  EXPECT_EQ(Duration(spec.stop_grace()), 10s);
}

TEST(JobOptions, ReadsValues) {
  const auto spec = make_job_spec({.command = {"true"},
                                   .node_list = "n[1-3]",
                                   .time = "2m",
                                   .restart = "always",
                                   .patience = "0",
                                   .stop_signal = "usr1"})
                        .value();
  EXPECT_EQ(spec.node_list_size(), 3);
  EXPECT_EQ(Duration(spec.time_limit()), 2min);
  EXPECT_EQ(spec.max_restarts(), kRestartAlways);
  EXPECT_TRUE(spec.has_patience());
  EXPECT_EQ(spec.stop_signal(), SIGUSR1);
}

TEST(JobOptions, AnErrorNamesTheOptionAndItsValue) {
  EXPECT_EQ(error_of({.command = {"true"}, .time = "3"}), R"(--time "3" has no unit; write "3s" or "3ms")");
  EXPECT_TRUE(error_of({.command = {"true"}, .nodes = "0"}).starts_with(R"(-N "0" is not)"));
  EXPECT_TRUE(error_of({.command = {"true"}, .restart = "-1"}).starts_with(R"(--restart "-1" is not)"));
  EXPECT_TRUE(error_of({}).starts_with("no command"));
}

}  // namespace
}  // namespace sc
