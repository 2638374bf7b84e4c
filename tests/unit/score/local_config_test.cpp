#include "score/local/local_config.hpp"

#include <gtest/gtest.h>

#include "libbase/config/config.hpp"
#include "score/hosts/job_fit.hpp"

namespace sc {
namespace {

std::string size_on_four(std::uint32_t nodes, std::uint32_t ranks, std::uint32_t ranks_per_node) {
  pb::JobSpec spec;
  spec.set_nodes(nodes);
  spec.set_ranks(ranks);
  spec.set_ranks_per_node(ranks_per_node);
  const ClusterSize size = size_cluster(spec, 4);
  return fmt::format("{}x{}", size.job_nodes, size.slots);
}

TEST(ClusterSize, UsesEveryNodeUnlessTheJobImpliesFewer) {
  EXPECT_EQ(size_on_four(0, 0, 0), "4x1");
  EXPECT_EQ(size_on_four(0, 0, 3), "4x3");
  EXPECT_EQ(size_on_four(0, 9, 0), "4x3");
  EXPECT_EQ(size_on_four(0, 2, 0), "2x1");
  EXPECT_EQ(size_on_four(0, 5, 2), "3x2");
  EXPECT_EQ(size_on_four(2, 7, 0), "2x4");
}

TEST(LocalConfig, LeavesTimeForTheCleanup) {
  pb::JobSpec spec;
  spec.set_stop_grace(Duration(1s).count());
  EXPECT_EQ(time_to_stop(spec), 1s);
  spec.set_cleanup("docker rm -f model");
  EXPECT_EQ(time_to_stop(spec), 1s + WatchConfig().kill_timeout);
}

TEST(LocalConfig, WritesAConfigThatParses) {
  const Config config = parse_config(local_config(4000, {4001, 4002}, 3), "/private/cluster.toml").value();
  EXPECT_EQ(config.state_dir, "/private/state");
  ASSERT_EQ(config.nodes.size(), 2U);
  EXPECT_EQ(config.nodes[1].name, "n2");
  EXPECT_EQ(config.nodes[1].addresses.at(0).text(), "127.0.0.1:4002");
  EXPECT_EQ(config.nodes[1].slots, 3U);
}

}  // namespace
}  // namespace sc
