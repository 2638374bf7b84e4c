#include "scwatch/core/jobs/launch.hpp"

#include "libcomm/job/plan.hpp"

namespace sc {
namespace {

// Returns a launch with the fields that need no attempt.
pb::Launch launch_settings(const Config& config, const pb::JobSpec& spec, const pb::PlanRow& row,
                           const pb::NetworkPlan::Member& network) {
  pb::Launch launch;
  launch.set_node(row.node());
  *launch.mutable_seats() = row.seats();
  launch.set_master_host(network.master_host());
  *launch.mutable_network_settings() = network.settings();
  launch.set_orphan_limit(orphan_limit_of(config, spec).count());
  launch.set_kill_timeout(config.watch.kill_timeout.count());
  launch.set_min_free_memory(min_free_memory_of(config, spec));
  launch.set_output_limit(config.output_limit);
  launch.set_straggler_after(config.watch.straggler_after.count());
  return launch;
}

}  // namespace

pb::Launch make_launch(const Config& config, const Job& job, int row) {
  const pb::Attempt& attempt = job.attempt();
  pb::Launch launch =
      launch_settings(config, job.spec(), attempt.plan(row), job.record().network().members(row));
  launch.set_job_id(raw(job.id()));
  launch.set_attempt_id(attempt.id());
  launch.set_earlier_attempts(attempt.number() - 1);
  launch.set_leased(attempt.leased());
  // The next attempt may rely on the stored limit, whatever the config says by now. Release 0.1.0 stored none.
  if (job.record().orphan_limit() != 0) launch.set_orphan_limit(job.record().orphan_limit());
  launch.set_nodes(attempt.nodes());
  launch.set_joins_others(attempt.joins_others());
  for (const auto& each : attempt.plan()) add_row(launch, {each.first_rank(), each.ranks()});
  launch.set_position(static_cast<std::uint32_t>(row));
  return launch;
}

pb::Launch preview_launch(const Config& config, const pb::JobSpec& spec, const pb::PlanRow& row,
                          const pb::NetworkPlan::Member& network) {
  pb::Launch launch = launch_settings(config, spec, row, network);
  add_row(launch, {row.first_rank(), row.ranks()});
  return launch;
}

}  // namespace sc
