#include "scwatch/core/journal.hpp"

#include <algorithm>

#include "libcomm/proto/state_names.hpp"
#include "scwatch/core/answers.hpp"
#include "scwatch/core/links.hpp"
#include "scwatch/core/liveness.hpp"
#include "scwatch/core/run_time.hpp"
#include "scwatch/core/views.hpp"

namespace sc {
namespace {

// The least time that nodes get to find a restarted watcher.
constexpr Duration kNodesReturn = 1s;

Node& add_node(Cluster& cluster, const NodeConfig& config) {
  Node& node = cluster.nodes.emplace_back(config, cluster.config.watch.timeout);
  cluster.nodes_by_name[node.name()] = &node;
  return node;
}

void restore_node(Cluster& cluster, const pb::NodeRecord& record) {
  Node* node = cluster.find_node(record.name());
  if (node == nullptr) return;
  node->record = record;
  restore_ports(*node);
  if (record.state() == pb::UP) node->health.expect(cluster.now.time + kNodesReturn);
  if (record.state() == pb::LOST) node->health.assume_lost(cluster.now.time);
  if (record.doubted()) node->doubted_until = cluster.now.time + cluster.config.watch.patience * kDoubtFactor;
  node->revive.next = cluster.now.time + kNodesReturn;
}

void restore_job(Cluster& cluster, const pb::JobRecord& record, const pb::JobSpec& spec) {
  Job stored;
  stored.record = record;
  stored.spec = spec;
  Job& job = cluster.add_job(std::move(stored));
  if (!spec.detached()) job.owner_deadline = cluster.now.time + kOwnerCutOff;
  if (!job.has_run()) return;
  for (const auto& share : job.attempt().plan()) {
    if (cluster.find_node(share.node()) == nullptr) {
      Node& removed = add_node(cluster, {share.node(), {{share.node(), kNodePort}}});
      removed.configured = false;
      removed.given_up = true;
    }
    // The last watcher's grants are unknown, so they are taken to be as late and as long as they could be.
    job.watches.push_back({.fenced_at = cluster.old_leases_end});
  }
  job.gather = Gather(job.watches.size());
  restore_run_time(cluster, job);
}

pb::Batch take_batch(Cluster& cluster) {
  const Unsaved unsaved = std::exchange(cluster.unsaved, {});
  cluster.record.set_version(cluster.record.version() + 1);
  pb::Batch batch;
  *batch.mutable_cluster() = cluster.record;
  for (const JobId id : unsaved.jobs) {
    if (Job* job = cluster.find_job(id)) {
      store_run_time(cluster, *job);
      job->saved_at = cluster.now.time;
      if (unsaved.specs.contains(id)) (*batch.mutable_specs())[raw(id)] = job->spec;
    }
    if (const auto* record = cluster.find_record(id)) *batch.add_jobs() = *record;
  }
  for (const auto& name : unsaved.nodes) *batch.add_nodes() = cluster.node(name).record;
  for (const JobId id : unsaved.dropped_jobs) batch.add_dropped_jobs(raw(id));
  batch.mutable_dropped_events()->Add(unsaved.dropped_events.begin(), unsaved.dropped_events.end());
  const auto first_new =
      std::ranges::upper_bound(cluster.events, cluster.committed.last_event(), {}, &pb::Event::seq);
  batch.mutable_events()->Add(first_new, cluster.events.end());
  batch.set_first_kept_event(cluster.events.empty() ? 0 : cluster.events.front().seq());
  return batch;
}

}  // namespace

void restore(Cluster& cluster, const pb::Batch& stored) {
  cluster.run = cluster.random();
  cluster.record = stored.cluster();
  cluster.committed = stored.cluster();
  cluster.loaded_version = stored.cluster().version();
  cluster.old_leases_end = cluster.now.time + Duration(stored.cluster().timeout());
  if (cluster.record.store_id() == 0) cluster.record.set_store_id(cluster.random() | 1U);
  cluster.record.set_timeout(std::max(cluster.record.timeout(), cluster.config.watch.timeout.count()));
  cluster.save();

  for (const auto& config : cluster.config.nodes) add_node(cluster, config);
  for (const auto& record : stored.nodes()) restore_node(cluster, record);
  for (const auto& record : stored.jobs()) {
    if (has_ended(record.view().state())) {
      cluster.ended_jobs.push_back(record);
    } else {
      restore_job(cluster, record, stored.specs().at(record.view().id()));
    }
  }
  // A record of release 0.1.0 has only the time.
  std::ranges::stable_sort(cluster.ended_jobs, {}, [](const pb::JobRecord& ended) {
    return std::pair(ended.end_event(), ended.ended_unix_ms());
  });
  cluster.events.assign(stored.events().begin(), stored.events().end());
  update_lists(cluster, stored);
}

void begin_commit_if_due(Cluster& cluster) {
  // A shorter timeout is stored only when no lease of the longer one can be left.
  const std::int64_t timeout = cluster.config.watch.timeout.count();
  if (cluster.record.timeout() > timeout && cluster.is_due(cluster.old_leases_end)) {
    cluster.record.set_timeout(timeout);
    cluster.save();
  }
  if (cluster.committing || !(cluster.unsaved.any || cluster.is_due(cluster.unsaved.save_by))) return;
  cluster.committing = take_batch(cluster);
  cluster.effects.emplace_back(watch_effect::Commit{*cluster.committing});
  cluster.committing->clear_specs();
}

void finish_commit(Cluster& cluster) {
  const pb::Batch batch = std::exchange(cluster.committing, {}).value_or(pb::Batch());
  cluster.committed = batch.cluster();
  cluster.changed = true;
  update_lists(cluster, batch);
  for (auto& [id, peer] : cluster.peers) {
    std::erase_if(peer.held_replies, [&](const auto& held) {
      if (held.first > cluster.committed.version()) return false;
      cluster.effects.emplace_back(held.second);
      return true;
    });
  }
}

void reply_when_saved(Cluster& cluster, PeerId peer, pb::Reply reply) {
  watch_effect::SendReply order = address_reply(cluster, peer, std::move(reply));
  if (cluster.settled_version() > cluster.committed.version()) {
    cluster.peers.at(peer).held_replies.emplace_back(cluster.settled_version(), std::move(order));
  } else {
    cluster.effects.emplace_back(std::move(order));
  }
}

}  // namespace sc
