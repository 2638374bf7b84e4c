#include "scwatch/core/views.hpp"

#include <algorithm>
#include <ranges>

#include "libcomm/proto/state_names.hpp"
#include "scwatch/core/fitness.hpp"
#include "scwatch/core/links.hpp"
#include "scwatch/core/scheduler.hpp"

namespace sc {
namespace {

constexpr std::size_t kEndedJobsShown = 100;
constexpr int kAttemptsShown = 8;

pb::NodeState state_of(const Node& node) {
  if (node.health.is_lost()) return pb::LOST;
  if (node.is_quarantined()) return pb::QUARANTINED;
  if (node.health.state() != NodeHealth::State::kUp) return pb::ABSENT;
  return node.is_unstable() || node.is_ill() ? pb::UNSTABLE : pb::UP;
}

void describe(const Cluster& cluster, const Node& node, const PortWatch& port, pb::PortView& view) {
  const bool is_current = node.health.state() == NodeHealth::State::kUp;
  view.set_name(port.report.name());
  view.set_rdma_name(port.report.rdma_name());
  view.set_state(is_current ? port.report.state() : "unknown");
  view.set_rate_mbps(port.report.rate_mbps());
  view.set_stable(is_current && is_stable(cluster, port));
  view.set_needed(is_watched(node, port));
  view.set_far_end(port.far_end);
}

void describe(const Cluster& cluster, const Node& node, std::uint32_t slots_used, pb::NodeView& view) {
  view.set_name(node.name());
  view.set_state(state_of(node));
  view.set_cause(node.record.cause());
  view.set_reason(node.health.is_lost() ? node.record.loss() : node.quarantine());
  if (view.state() == pb::UNSTABLE)
    view.set_reason(node.is_ill() ? node.record.ill_health() : node.record.instability());
  if (node.health.state() == NodeHealth::State::kUp) *view.mutable_vitals() = node.vitals;
  if (node.record.has_drained()) view.set_drained(node.record.drained());
  if (node.record.has_has_cgroups()) view.set_has_cgroups(node.record.has_cgroups());
  view.set_slots(node.slots());
  view.set_slots_used(slots_used);
  view.set_spare(node.config.spare);
  if (node.clock_offset) view.set_clock_offset(node.clock_offset->count());
  for (const PortWatch& port : node.ports | std::views::values)
    describe(cluster, node, port, *view.add_ports());
  for (const NodePath& path : node.paths | std::views::values) {
    pb::PathView& shown = *view.add_paths();
    shown.set_transport(path.transport);
    shown.set_address(path.address);
    shown.set_device(path.device);
    shown.set_round_trip(path.round_trip.count());
    shown.set_up(path.up && path.peer && node.health.is_watched());
    const bool is_best = view.heartbeat_delay() == 0 || shown.round_trip() < view.heartbeat_delay();
    if (shown.up() && shown.round_trip() > 0 && is_best) view.set_heartbeat_delay(shown.round_trip());
  }
}

// Only the last few attempts, and the nodes of one: status must stay small with thousands of nodes.
std::shared_ptr<const pb::JobView> describe(const pb::JobView& job) {
  auto view = std::make_shared<pb::JobView>(job);
  auto& attempts = *view->mutable_attempts();
  attempts.DeleteSubrange(0, std::max(attempts.size() - kAttemptsShown, 0));
  for (auto& attempt : attempts) {
    attempt.clear_effects();
    if (&attempt != &*attempts.rbegin()) attempt.clear_plan();
    for (auto& share : *attempt.mutable_plan()) share.clear_boot_id();
  }
  return view;
}

}  // namespace

pb::Status make_status(const Cluster& cluster) {
  pb::Status status;
  SlotCounts used = slots_in_use(cluster);
  for (const Node& node : cluster.nodes) {
    if (node.configured) describe(cluster, node, used[node.name()], *status.add_nodes());
  }
  status.set_unix_ms(to_unix_ms(cluster.now.wall));
  status.set_last_event(cluster.record.last_event());
  status.set_store_trouble(cluster.store_trouble);
  return status;
}

watch_effect::SendReply address_reply(Cluster& cluster, PeerId peer, pb::Reply reply) {
  if (!reply.has_status()) return {peer, std::move(reply)};
  std::vector<ShownJob> jobs;
  std::map<JobId, std::shared_ptr<const pb::JobView>> still_shown;
  for (const auto& ended : cluster.ended_jobs | std::views::reverse | std::views::take(kEndedJobsShown)) {
    const JobId id{ended.view().id()};
    const auto known = cluster.shown_ended_jobs.find(id);
    still_shown[id] = known == cluster.shown_ended_jobs.end() ? describe(ended.view()) : known->second;
    jobs.push_back({still_shown[id]});
  }
  cluster.shown_ended_jobs = std::move(still_shown);
  for (Job& job : cluster.jobs | std::views::values) {
    if (!job.shown) job.shown = describe(job.record.view());
    jobs.push_back({job.shown, job.run_clock.elapsed(cluster.now.time)});
  }
  return {peer, std::move(reply), std::move(jobs)};
}

std::string why_no_work(const Node& node) {
  if (node.record.has_drained()) return fmt::format("drained ({})", node.record.drained());
  if (node.health.is_lost()) return fmt::format("lost ({})", name_of(node.record.cause()));
  if (node.is_being_fenced()) return "being fenced";
  if (state_of(node) == pb::ABSENT) return "absent (no scored is connected)";
  if (node.is_ill()) return fmt::format("unstable ({})", kind_of_illness(node.record.ill_health()));
  if (node.health_unchecked) return "yet to finish its health_command";
  if (state_of(node) == pb::UNSTABLE) {
    const Words ports(node.record.unstable_ports().begin(), node.record.unstable_ports().end());
    return fmt::format("unstable ({}:{})", node.name(), join(ports, ", " + node.name() + ":"));
  }
  if (state_of(node) != pb::UP) return name_of(state_of(node));
  return node.leaving ? "being stopped" : "slow to answer";
}

}  // namespace sc
