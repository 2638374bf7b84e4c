#include "scwatch/core/heartbeats/answers.hpp"

#include "scwatch/core/copies/holders.hpp"
#include "scwatch/core/jobs/launch.hpp"
#include "scwatch/core/links/job_addresses.hpp"
#include "scwatch/core/links/job_network.hpp"

namespace sc {
namespace {

// Launches wait while a connection has this much unsent, which keeps its queue well within its limit.
constexpr std::size_t kLaunchBacklog = kMaxFrameBytes / 4;

}  // namespace

void Answers::send(const Node& node, PeerId peer) {
  pb::ToNode message;
  pb::Answer& answer = *message.mutable_answer();
  answer.set_echo(node.stamp());
  answer.set_daemon_id(node.daemon_id());
  answer.set_lease(leases_.grant_length(node).count());
  answer.set_term(context_.mandate.term);
  answer.set_run(context_.run_id);
  answer.set_stamp(to_stamp(context_.now()));
  answer.set_store_id(context_.journal.decided().store_id());
  answer.set_version(context_.journal.committed().version());
  answer.set_loaded_version(context_.journal.loaded_version());
  answer.set_heartbeat(context_.config.watch.heartbeat.count());
  // A waiting job may need news from idle nodes, as of their links or their memory.
  if (jobs_.has_none_waiting()) answer.set_idle_heartbeat(context_.config.watch.idle_heartbeat.count());
  answer.set_timeout(context_.timeout().count());
  // Such a node gets no work until it has closed a round trip, so it should not wait for its next heartbeat.
  const bool must_prove_itself = !node.health().is_steady() || node.may_be_switched_off();
  answer.set_confirm(must_prove_itself && !node.is_leaving());
  answer.set_order(stopper_.order_for(node));
  answer.set_hardware_id(node.record().devices().hardware_id());
  for (const auto& [attempt, entry] : lists_.of(node)) {
    pb::Assignment& assignment = *answer.add_assignments();
    assignment = entry.assignment;
    assignment.set_granted(leases_.grant(attempt, entry.row));
  }
  for (const auto& [job, entry] : lists_.standbys_of(node)) answer.add_standbys(raw(entry.attempt));
  context_.effects.add(watch_effect::SendToNodes{{peer}, std::move(message)});
  send_launches(node, peer);
  if (!lists_.standbys_of(node).empty()) send_standby_launches(node, peer);
}

void Answers::send_on_all_paths(const Node& node) {
  for (const PeerId peer : node.paths().peers()) send(node, peer);
}

// A launch that finds no room on the connection follows a later answer.
void Answers::send_launches(const Node& node, PeerId peer) {
  // Rule 17: a scored that has just started knows no term, and so cannot tell that we have been replaced. It
  // gets no launch until a commit has shown that we still led after it started.
  if (context_.mandate.is_elected() && context_.journal.committed().version() < node.daemon_version()) return;
  std::set<AttemptId>& launched = launched_[peer];
  std::erase_if(launched, [this](AttemptId attempt) { return !leases_.is_open(attempt); });
  for (const auto& [attempt, entry] : lists_.of(node)) {
    if (launched.contains(attempt) || !leases_.is_on_same_boot(attempt, entry.row)) continue;
    Job& job = jobs_.at(entry.job());
    const pb::PlanRow& row = job.attempt().plan(entry.row);
    if (row.started() || row.gone() || job.state() == pb::STOPPING) continue;
    if (!has_room_for_launch(peer)) return;
    // Release 0.1.0 stored no network with an attempt. It is planned once a node has reported its ports.
    if (job.record().network().members_size() != job.attempt().plan_size())
      job.set_network(plan_job_network(ports_, job.plan_nodes()).plan);
    watch_effect::SendLaunch launch{peer, {}, job.wire_spec()};
    *launch.head.mutable_launch() = make_launch(context_.config, job, entry.row);
    add_addresses(ports_, {job.spec(), job.attempt(), job.record().network(), job.plan_nodes()}, entry.row,
                  *launch.head.mutable_launch());
    if (job.spec().has_folders())
      *launch.head.mutable_launch()->mutable_copies() = plan_copies(context_.config, ports_, job, entry.row);
    context_.effects.add(std::move(launch));
    launched.insert(attempt);
  }
}

bool Answers::has_room_for_launch(PeerId peer) const {
  return peers_.at(peer).backlog + context_.effects.launch_bytes(peer) < kLaunchBacklog;
}

// The next attempt is foretold to be like the one that runs. The node finds out later whether it is.
void Answers::send_standby_launches(const Node& node, PeerId peer) {
  std::map<JobId, StandbyEntry>& foretold = foretold_[peer];
  std::erase_if(foretold, [&](const auto& sent) { return !lists_.standbys_of(node).contains(sent.first); });
  for (const auto& [id, entry] : lists_.standbys_of(node)) {
    Job* job = jobs_.find(id);
    if (foretold[id] == entry || job == nullptr || job->state() != pb::RUNNING || !has_room_for_launch(peer))
      continue;
    // The job may have moved on since its list was committed, or its nodes may not have agreed on an image yet.
    const pb::JobRecord& record = job->record();
    const std::string image = record.images().empty() ? "" : record.images(0).id();
    if (AttemptId{record.next_attempt_id()} != entry.attempt || (has_containers(job->spec()) && image.empty()))
      continue;

    watch_effect::SendLaunch order{peer, {}, job->wire_spec()};
    pb::Launch& launch = *order.head.mutable_launch() = make_launch(context_.config, *job, entry.row);
    launch.set_node(node.name());
    launch.set_attempt_id(raw(entry.attempt));
    launch.set_earlier_attempts(launch.earlier_attempts() + 1);
    add_addresses(ports_, {job->spec(), job->attempt(), record.network(), job->plan_nodes()}, entry.row,
                  launch);
    *launch.mutable_standby()->mutable_imports() = record.imports();
    launch.mutable_standby()->set_image(image);
    context_.effects.add(std::move(order));
    foretold[id] = entry;
  }
}

void Answers::refuse(PeerId peer, const pb::Heartbeat& heartbeat, const std::string& why) {
  pb::ToNode message;
  pb::Answer& answer = *message.mutable_answer();
  answer.set_echo(heartbeat.stamp());
  answer.set_daemon_id(heartbeat.daemon_id());
  answer.set_run(context_.run_id);
  answer.set_store_id(context_.journal.decided().store_id());
  answer.set_term(context_.mandate.term);
  answer.set_refusal(why);
  context_.effects.add(watch_effect::SendToNodes{{peer}, std::move(message)});
}

}  // namespace sc
