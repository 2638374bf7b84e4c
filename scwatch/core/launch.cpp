#include "scwatch/core/launch.hpp"

#include "libbase/text/hostlist.hpp"
#include "libcomm/job/plan.hpp"
#include "libcomm/proto/state_names.hpp"
#include "scwatch/core/fitness.hpp"
#include "scwatch/core/job_stop.hpp"
#include "scwatch/core/links.hpp"

namespace sc {
namespace {

JobNetwork fresh_plan(Cluster& cluster, const Job& job) {
  pair_ports(cluster);
  std::vector<const Node*> nodes;
  for (const auto& share : job.attempt().plan()) nodes.push_back(&cluster.node(share.node()));
  return plan_job_network(nodes);
}

JobNetwork stored_plan(const pb::NetworkPlan& plan) {
  JobNetwork network;
  for (const auto& member : plan.members())
    network.members.push_back({member.master_host(), {member.settings().begin(), member.settings().end()}});
  return network;
}

// Once for each attempt, so that its nodes agree.
const JobNetwork& network_of(Cluster& cluster, Job& job) {
  if (job.network) return *job.network;
  const bool is_stored = job.record.network().members_size() == job.attempt().plan_size();
  JobNetwork& network =
      job.network.emplace(is_stored ? stored_plan(job.record.network()) : fresh_plan(cluster, job));
  network.node_list = fold_hostlist(nodes_of(job.attempt()));
  for (const auto& share : job.attempt().plan()) network.ranks_per_node.push_back(share.ranks());
  return network;
}

}  // namespace

void plan_network(Cluster& cluster, Job& job) {
  job.network.reset();
  job.record.clear_network();
  for (const JobNetwork::Member& member : network_of(cluster, job).members) {
    pb::NetworkPlan::Member& stored = *job.record.mutable_network()->add_members();
    stored.set_master_host(member.master_host);
    stored.mutable_settings()->Add(member.settings.begin(), member.settings.end());
  }
}

std::shared_ptr<const std::string> wire_spec(Job& job) {
  if (auto bytes = job.wire_spec.lock()) return bytes;
  // The spec is lent to the message, which spares a copy of each of its words.
  pb::ToNode message;
  message.mutable_launch()->mutable_spec()->Swap(&job.spec);
  auto bytes = std::make_shared<const std::string>(message.SerializeAsString());
  message.mutable_launch()->mutable_spec()->Swap(&job.spec);
  job.wire_spec = bytes;
  return bytes;
}

pb::Launch make_launch(Cluster& cluster, Job& job, int position) {
  const WatchConfig& watch = cluster.config.watch;
  const JobNetwork& network = network_of(cluster, job);
  const JobNetwork::Member& member = network.members.at(static_cast<std::size_t>(position));
  pb::Launch launch;
  launch.set_job_id(raw(job.id()));
  launch.set_attempt_id(job.attempt().id());
  launch.set_earlier_attempts(job.attempt().number() - 1);
  for (const auto& row : job.attempt().plan()) add_row(launch, {row.first_rank(), row.ranks()});
  launch.set_leased(job.is_leased());
  launch.set_nodes(network.node_list);
  launch.set_position(static_cast<std::uint32_t>(position));
  launch.set_node(job.attempt().plan(position).node());
  launch.set_master_host(member.master_host);
  launch.mutable_network_settings()->Add(member.settings.begin(), member.settings.end());
  // As long as the watcher itself waits for the node, and always enough for a reload.
  launch.set_orphan_limit(std::max<Duration>(watch.timeout + patience_of(cluster, job), 2s).count());
  launch.set_kill_timeout(watch.kill_timeout.count());
  launch.set_min_free_memory(min_free_memory(cluster, job));
  launch.set_output_limit(cluster.config.output_limit);
  return launch;
}

}  // namespace sc
