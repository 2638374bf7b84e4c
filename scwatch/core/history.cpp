#include "scwatch/core/history.hpp"

namespace sc {
namespace {

constexpr int kKeptEffects = 4;

const char* ending_of(pb::Stop::Why why) {
  switch (why) {
    case pb::Stop::RANK_FAILED: return "rank_failed";
    case pb::Stop::CANNOT_START: return "cannot_start";
    case pb::Stop::NODE_FAILED: return "node_failed";
    case pb::Stop::TIME_LIMIT: return "time_limit";
    case pb::Stop::CANCEL: return "cancelled";
    case pb::Stop::HUNG: return "hung";
    default: return "maintenance";
  }
}

}  // namespace

pb::Fault fault_at(const Cluster& cluster, TimePoint when, const std::string& node) {
  pb::Fault fault;
  fault.set_unix_ms(to_unix_ms(cluster.now.wall) - (cluster.now.time - when) / 1ms);
  fault.set_node(node);
  return fault;
}

pb::Fault fault_of(const Cluster& cluster, const Node& node) {
  const TimePoint when =
      node.health.is_lost() ? node.health.lost_at() - cluster.config.watch.timeout : cluster.now.time;
  pb::Fault fault = fault_at(cluster, when, node.name());
  fault.set_loss(node.record.cause());
  fault.set_text(node.record.loss());
  return fault;
}

void note_pause(const Cluster& cluster, Job& job, const Node& lost) {
  pb::Attempt& attempt = job.attempt();
  if (attempt.cause().node() == lost.name()) return;
  *attempt.mutable_cause() = fault_of(cluster, lost);
  attempt.set_noticed_unix_ms(to_unix_ms(cluster.now.wall));
}

void note_resume(Job& job) {
  job.attempt().clear_cause();
  job.attempt().clear_noticed_unix_ms();
}

void note_stop(const Cluster& cluster, Job& job) {
  const pb::Stop& stop = job.record.stop();
  pb::Attempt& attempt = job.attempt();
  const bool is_first = attempt.ending().empty();
  // A cancel may prevent the restart, but it is not what ended this attempt.
  if (!is_first && stop.why() == pb::Stop::CANCEL) return;
  pb::Fault cause = stop.has_fault() ? stop.fault() : fault_at(cluster, cluster.now.time);
  if (cause.text().empty()) cause.set_text(stop.text());
  if (is_first) {
    const bool paused_for_it = attempt.has_cause() && attempt.cause().node() == cause.node();
    attempt.set_stop_unix_ms(to_unix_ms(cluster.now.wall));
    if (paused_for_it) cause.set_unix_ms(attempt.cause().unix_ms());
    if (!paused_for_it) attempt.set_noticed_unix_ms(attempt.stop_unix_ms());
  } else {
    note_effect(job, attempt.cause());
  }
  attempt.set_ending(ending_of(stop.why()));
  *attempt.mutable_cause() = std::move(cause);
}

void note_effect(Job& job, pb::Fault effect) {
  pb::Attempt& attempt = job.attempt();
  attempt.set_effect_count(attempt.effect_count() + 1);
  auto& effects = *attempt.mutable_effects();
  effects.Add(std::move(effect));
  std::ranges::stable_sort(effects, {}, &pb::Fault::unix_ms);
  if (effects.size() > kKeptEffects) effects.RemoveLast();
}

void note_share_change(const Cluster& cluster, Job& job) {
  pb::Attempt& attempt = job.attempt();
  const std::int64_t now = to_unix_ms(cluster.now.wall);
  if (job.state() == pb::STOPPING) {
    attempt.set_stopped_unix_ms(now);
  } else if (attempt.running_unix_ms() == 0 && std::ranges::all_of(attempt.plan(), &pb::PlanRow::started)) {
    attempt.set_running_unix_ms(now);
  }
}

}  // namespace sc
