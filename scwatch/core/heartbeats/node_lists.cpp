#include "scwatch/core/heartbeats/node_lists.hpp"

#include "libcomm/job/job_spec.hpp"
#include "libcomm/proto/state_names.hpp"
#include "scwatch/core/copies/generations.hpp"
#include "scwatch/core/jobs/trouble_spots.hpp"

namespace sc {
namespace {

// Each standby takes the memory of an interpreter, and few failures need more than one spare.
constexpr std::size_t kMaxWarmSpares = 2;

pb::Wanted wanted_for(const pb::JobRecord& job) {
  if (job.view().state() == pb::STOPPING) return job.stop().without_grace() ? pb::WANT_KILL : pb::WANT_STOP;
  return job.view().state() == pb::PAUSED || job.view().is_out_of_turn() ? pb::WANT_PAUSE : pb::WANT_RUN;
}

// Lists the nodes that a row probes: that of rank 0, which all ranks call, and those that are near it in the
// order of the ranks. That is every other node of a small job. A node also probes those that it was cut off
// from.
void list_neighbors(const pb::JobRecord& job, const std::string& node, int row, pb::Assignment& assignment) {
  constexpr int kReach = 3;
  assignment.clear_neighbors();
  const auto& members = job.network().members();
  if (members.size() > 1 && members[0].has_neighbor()) {
    std::set<int> rows{0};
    for (int step = -kReach; step <= kReach; ++step)
      rows.insert((row + step + kReach * members.size()) % members.size());
    rows.erase(row);
    for (const int other : rows) *assignment.add_neighbors() = members[other].neighbor();
  }
  for (const pb::TroubleSpot& spot : job.trouble_spots()) {
    if (is_pair(spot) && involves(spot, node))
      *assignment.add_neighbors() = spot.nodes(spot.nodes(0).node() == node ? 1 : 0);
  }
}

}  // namespace

NodeLists::NodeLists(const Nodes& nodes, const pb::Batch& stored)
    : nodes_(nodes), lists_(nodes.size()), standbys_(nodes.size()) {
  update(stored);
}

std::set<const Node*> NodeLists::update(const pb::Batch& batch) {
  std::set<const Node*> changed;
  for (const auto& job : batch.jobs()) {
    const pb::JobView& view = job.view();
    if (view.state() == pb::QUEUED || has_ended(view.state())) {
      remove(JobId{view.id()}, changed);
    } else {
      put(job, *view.attempts().rbegin(), changed);
    }
    set_standbys(JobId{view.id()}, plan_standbys(job), changed);
  }
  for (const auto job : batch.dropped_jobs()) {
    remove(JobId{job}, changed);
    set_standbys(JobId{job}, {}, changed);
  }
  return changed;
}

// The standbys stay while the job waits to restart, unless it has made room for another.
std::map<const Node*, StandbyEntry> NodeLists::plan_standbys(const pb::JobRecord& job) const {
  std::map<const Node*, StandbyEntry> wanted;
  if (job.next_attempt_id() == 0 || job.imports().empty() || has_ended(job.view().state())) return wanted;
  const pb::Attempt& attempt = *job.view().attempts().rbegin();
  if (attempt.ending() == "preempted") return wanted;
  StandbyEntry entry{AttemptId{job.next_attempt_id()}, -1,
                     std::hash<std::string>()(join({job.imports().begin(), job.imports().end()}, " "))};
  for (const Node* node : nodes_.in_plan_of(attempt)) {
    ++entry.row;
    wanted[node] = entry;
  }
  const std::size_t most = wanted.size() + kMaxWarmSpares;
  for (const Node& node : nodes_) {
    if (node.config().spare && wanted.size() < most) wanted.emplace(&node, entry);
  }
  return wanted;
}

void NodeLists::set_standbys(JobId job, const std::map<const Node*, StandbyEntry>& wanted,
                             std::set<const Node*>& changed) {
  if (const auto before = standby_nodes_.extract(job)) {
    for (const Node* node : before.mapped()) {
      if (wanted.contains(node)) continue;
      standbys_[node->index()].erase(job);
      changed.insert(node);
    }
  }
  for (const auto& [node, entry] : wanted) {
    standby_nodes_[job].push_back(node);
    StandbyEntry& known = standbys_[node->index()][job];
    if (known != entry) changed.insert(node);
    known = entry;
  }
}

void NodeLists::put(const pb::JobRecord& job, const pb::Attempt& attempt, std::set<const Node*>& changed) {
  const JobId job_id{job.view().id()};
  const AttemptId attempt_id{attempt.id()};
  // One commit may close an attempt and open the next.
  if (listed_.contains(job_id) && listed_.at(job_id).id != attempt_id) remove(job_id, changed);
  if (!listed_.contains(job_id)) listed_[job_id] = {attempt_id, nodes_.in_plan_of(attempt)};

  pb::Assignment assignment;
  assignment.set_attempt_id(attempt.id());
  assignment.set_job_id(raw(job_id));
  assignment.set_wanted(wanted_for(job));
  if (job.view().is_out_of_turn()) assignment.set_freeze_request(job.turn_version());
  assignment.set_take_lease(job.lease_asked());
  assignment.set_save_stacks(job.has_hang());
  *assignment.mutable_signals() = job.signals();
  *assignment.mutable_roles() = attempt.roles();
  *assignment.mutable_images() = job.images();
  for (int row = 0; const Node* node : listed_.at(job_id).nodes) {
    assignment.set_boot_id(attempt.plan(row).boot_id());
    list_neighbors(job, node->name(), row, assignment);
    if (job.view().has_copies()) *assignment.mutable_copies() = copy_orders(job, row);
    ListEntry& entry = lists_[node->index()][attempt_id];
    if (!same_message(entry.assignment, assignment)) changed.insert(node);
    entry = {assignment, row};
    ++row;
  }
}

void NodeLists::remove(JobId job, std::set<const Node*>& changed) {
  const auto listed = listed_.extract(job);
  if (!listed) return;
  for (const Node* node : listed.mapped().nodes) {
    lists_[node->index()].erase(listed.mapped().id);
    changed.insert(node);
  }
}

}  // namespace sc
