// The tables of transitions are asserted, and docs/design/states.md draws exactly those tables.
#include <gmock/gmock.h>

#include "libbase/os/files.hpp"
#include "libcomm/proto/state_names.hpp"
#include "scwatch/core/jobs/job_states.hpp"
#include "scwatch/core/jobs/jobs.hpp"

namespace sc::test {
namespace {

// Returns the arrows that are drawn under a heading of the page, apart from those that mark the start.
Words arrows_under(std::string_view heading) {
  const std::string page = read_file(SCOREWATCH_SOURCE_DIR "/docs/design/states.md").value();
  Words arrows;
  bool is_inside = false;
  for (const auto line : split(page, '\n')) {
    if (line.starts_with("## ")) is_inside = line == heading;
    if (is_inside && line.find(" --> ") != std::string::npos && line.find("[*]") == std::string::npos)
      arrows.emplace_back(trim(line));
  }
  return arrows;
}

template <typename Table>
Words arrows_of(const Table& table) {
  Words arrows;
  for (const auto& row : table)
    arrows.push_back(fmt::format("{} --> {}: {}", name_of(row.from), name_of(row.to), row.cause));
  return arrows;
}

TEST(States, ThePageDrawsTheJobsTable) { EXPECT_EQ(arrows_under("## A job"), arrows_of(kJobTransitions)); }

TEST(States, ThePageDrawsTheNodesTable) { EXPECT_EQ(arrows_under("## A node"), arrows_of(kNodeTransitions)); }

TEST(StatesDeathTest, AChangeThatIsNotInATableIsCaught) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  NodeHealth health(1s);
  health.on_round_trip({});
  EXPECT_DEATH(health.expect({}), "kNodeTransitions");

  Context context({}, {}, 1, {});
  const Nodes nodes(context, {});
  Leases leases(context, nodes);
  Jobs jobs(context, nodes, leases, {});
  pb::JobSpec spec;
  spec.add_argv("true");
  Job& queued = *jobs.submit(spec, 1).value();
  EXPECT_DEATH(queued.pause("why not"), "kJobTransitions");
}

}  // namespace
}  // namespace sc::test
