#include "score/local/local_plan.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "libbase/config/config.hpp"

namespace sc {
namespace {

std::uint32_t divide_up(std::uint32_t total, std::uint32_t parts) { return (total + parts - 1) / parts; }

std::uint32_t nodes_wanted(const pb::JobSpec& spec, std::uint32_t cluster_nodes) {
  if (spec.nodes() != 0) return spec.nodes();
  if (!spec.node_list().empty()) return static_cast<std::uint32_t>(spec.node_list_size());
  if (spec.ranks() == 0) return cluster_nodes;
  if (spec.ranks_per_node() != 0) return divide_up(spec.ranks(), spec.ranks_per_node());
  return std::min(spec.ranks(), cluster_nodes);
}

}  // namespace

LocalPlan plan_local_job(const pb::JobSpec& spec, std::uint32_t cluster_nodes) {
  const std::uint32_t nodes = nodes_wanted(spec, cluster_nodes);
  return {nodes, std::max({1U, spec.ranks_per_node(), divide_up(spec.ranks(), nodes)})};
}

Duration time_to_stop(const pb::JobSpec& spec) {
  const int chores = (spec.container_image().empty() ? 0 : 1) + (spec.cleanup().empty() ? 0 : 1);
  return Duration(spec.stop_grace()) + chores * WatchConfig().kill_timeout;
}

std::string local_node_name(std::size_t index) { return fmt::format("n{}", index + 1); }

std::string local_config(std::uint16_t watcher_port, const std::vector<std::uint16_t>& node_ports,
                         std::uint32_t slots) {
  std::string text = fmt::format(R"([cluster]
key_file = "cluster.key"
state_dir = "state"
admit_users = false

[watch]
address = "127.0.0.1:{}"
timeout = "1s"
)",
                                 watcher_port);
  for (std::size_t i = 0; i < node_ports.size(); ++i) {
    text += fmt::format("\n[[node]]\nname = \"{}\"\naddress = \"127.0.0.1:{}\"\nslots = {}\nlinks = []\n",
                        local_node_name(i), node_ports[i], slots);
  }
  return text;
}

}  // namespace sc
