#include "scwatch/core/watcher.hpp"

#include "libcomm/auth/identity.hpp"
#include "scwatch/core/copies/generations.hpp"
#include "scwatch/core/copies/holders.hpp"
#include "scwatch/core/heartbeats/exchange.hpp"
#include "scwatch/core/heartbeats/heartbeats.hpp"
#include "scwatch/core/recovery/rescue.hpp"
#include "scwatch/core/recovery/role_states.hpp"
#include "scwatch/core/recovery/stopping.hpp"
#include "scwatch/core/recovery/supervision.hpp"
#include "scwatch/core/requests/replies.hpp"
#include "scwatch/core/requests/requests.hpp"
#include "scwatch/core/schedule/scheduler.hpp"
#include "scwatch/core/schedule/turns.hpp"

namespace sc {
namespace {

// A timer may be this late without counting as a stall.
constexpr Duration kLateness = 2ms;
// One step makes at most this many passes. Any more wait for the next step, so that heartbeats get their turn.
constexpr int kMaxPasses = 16;

}  // namespace

// The parts of the core, from the bottom up. Each owns its state, and knows only the earlier parts that it is
// given. Making them from the store is all the recovery that a restarted watcher needs.
struct Watcher::Parts {
  Parts(Config config, const pb::Batch& stored, std::uint64_t seed, Now now, Mandate mandate)
      : context(std::move(config), stored, seed, now, mandate),
        nodes(context, stored),
        jobs(context, nodes, leases, stored),
        lists(nodes, stored) {
    lease_movable_jobs(jobs, capacity);
  }

  void decide();
  void make_pass();
  void rescue_nodes();
  void commit_if_due();
  void finish_commit();
  void on_exchange(PeerId peer, const std::string& name, const pb::Exchange& part);
  void on_held_copies(PeerId peer, pb::HeldCopies held);
  void forgive_stall(Duration stall);

  // state/ is what every other part builds on.
  Context context;
  Peers peers;
  // nodes/, links/, leases/ and jobs/ hold what the watcher knows.
  Nodes nodes;
  SiteCommands commands{context};
  SubnetManagers managers{context, commands};
  Ports ports{context, nodes, managers};
  Leases leases{context, nodes};
  Jobs jobs;
  // schedule/ and recovery/ decide what happens next.
  Capacity capacity{nodes, ports, jobs};
  Scheduler scheduler{context, nodes, ports, jobs, capacity};
  UnconfirmedRows unconfirmed{context, leases, jobs};
  ClusterStopper stopper{context, nodes, ports, jobs, commands};
  std::set<const Node*> to_fence;  // What the last pass wants switched off.
  // heartbeats/ talks to the nodes.
  NodeLists lists;
  Reports reports{context, peers, nodes, leases, jobs, lists, unconfirmed};
  Answers answers{context, peers, ports, leases, jobs, lists, stopper};
  Heartbeats heartbeats{context, peers, nodes, ports, leases, stopper, reports, answers};
  // requests/ talks to the users.
  JobOwners owners{context, jobs};
  UserActions actions{context, nodes, ports, jobs, capacity, stopper};
  Requests requests{context, peers, ports, jobs, capacity, owners, actions};
};

// Makes passes until one changes nothing. After a heartbeat that changed nothing, it makes none at all. The
// queue is the costly part, so a step works through it only once, and heartbeats get their turn before the next
// time.
void Watcher::Parts::decide() {
  if (!context.agenda.needs_pass()) return;
  bool has_scheduled = false;
  bool must_schedule_again = false;
  for (int pass = 0; pass < kMaxPasses && context.agenda.needs_pass(); ++pass) {
    context.agenda.begin_pass();
    make_pass();
    must_schedule_again = has_scheduled;
    // What has just changed may free more slots in the next pass, so the queue waits for that.
    if (!has_scheduled && !context.agenda.needs_pass()) {
      scheduler.schedule();
      has_scheduled = true;
    }
    take_turns(context, capacity, jobs.placed());
    // Commands wait until the decisions have settled, since a job that stops may want a node fenced, not
    // revived.
    if (!context.agenda.needs_pass()) rescue_nodes();
  }
  if (must_schedule_again) context.agenda.note_change();
  requests.answer_waiting();
}

// Lets each part look at the state and do what is due, without knowing which event led there.
void Watcher::Parts::make_pass() {
  nodes.check_silence();
  managers.check(ports.all());
  readmit_settled_nodes(context, nodes, ports);

  const bool has_new_orders = stopper.advance();
  if (has_new_orders) {
    for (const Node& node : nodes) answers.send_on_all_paths(node);
  }
  if (stopper.has_shut_down()) scheduler.close();

  owners.cancel_abandoned_jobs();
  to_fence.clear();
  for (Job* job : jobs.placed()) {
    if (job->spec().has_folders()) advance_copies(context, nodes, *job);
    advance_roles(*job);
    choose_images(*job);
    if (job->state() == pb::STOPPING) {
      advance_stop(context, leases, jobs, capacity, *job, to_fence);
    } else {
      supervise(context, jobs, capacity, *job);
    }
  }
  unconfirmed.check();
  jobs.release_followers();
}

void Watcher::Parts::rescue_nodes() {
  for (Node& node : nodes) {
    if (node.fence_tries().is_running()) continue;
    if (to_fence.contains(&node) && has_fence_tries_left(context, node)) {
      fence_node(context, commands, leases, node);
    } else if (stopper.is_under_way() ? stopper.awaits_silent(node) : node.health().is_lost()) {
      revive_node(context, commands, node);
    }
  }
}

void Watcher::Parts::commit_if_due() {
  leases.lower_stored_timeout();
  context.journal.commit_if_due([this](const Journal::Marks& marks, pb::Batch& batch) {
    jobs.save_to(batch, marks.jobs);
    nodes.save_to(batch, marks.nodes);
    context.events.save_to(batch);
  });
}

// Tells the nodes and the users what has just become durable.
void Watcher::Parts::finish_commit() {
  const std::set<const Node*> changed = lists.update(context.journal.finish_commit());
  // A person waits for these, and there may be thousands of nodes to tell.
  requests.send_committed();
  // The nodes are told in the config's order, not that of their pointers, so that a run can be repeated.
  for (const Node& node : nodes) {
    if (changed.contains(&node)) answers.send_on_all_paths(node);
  }
  commands.run_committed();
}

void Watcher::Parts::on_exchange(PeerId peer, const std::string& name, const pb::Exchange& part) {
  const AttemptId attempt{part.attempt_id()};
  if (!heartbeats.is_accepted(peer) || !leases.is_open(attempt)) return;
  const auto& list = lists.of(nodes.at(name));
  const auto listed = list.find(attempt);
  if (listed != list.end()) relay_part(context, jobs.at(listed->second.job()), listed->second.row, peer, part);
}

void Watcher::Parts::on_held_copies(PeerId peer, pb::HeldCopies held) {
  if (!heartbeats.is_accepted(peer)) return;
  pb::ToNode message;
  *message.mutable_held_copies() = judge_held_copies(jobs, std::move(held));
  context.effects.add(watch_effect::SendToNodes{{peer}, std::move(message)});
}

// Sees to it that nobody else is blamed, or charged, for a time in which the watcher did not run.
void Watcher::Parts::forgive_stall(Duration stall) {
  for (Node& node : nodes) node.forgive_stall(stall);
  owners.forgive_stall(stall);
  const Duration frozen = leases.on_stall(stall);
  if (frozen > 0s) {
    for (Job* job : jobs.placed()) job->discount_frozen_time(frozen);
  }
  if (stall >= context.timeout() / 2) {
    context.log(
        Level::kWarning, {},
        fmt::format("this watcher did not run for {}; the nodes get that time back", format_duration(stall)));
  }
}

Watcher::Watcher(Config config, const pb::Batch& stored, std::uint64_t seed, Now now, Mandate mandate)
    : parts_(std::make_unique<Parts>(std::move(config), stored, seed, now, mandate)), due_(now.time) {}

Watcher::~Watcher() = default;

void Watcher::advance(Now now) {
  parts_->context.agenda.advance(now);
  if (now.time <= due_ + kLateness) return;
  parts_->forgive_stall(now.time - due_);
  due_ = now.time;
}

void Watcher::on_connected(PeerId peer, std::string identity, std::string address, std::string transport) {
  parts_->peers.add(peer, {std::move(identity), std::move(address), std::move(transport)});
}

void Watcher::on_message(PeerId peer, std::string_view bytes, Now now, std::size_t backlog) {
  const auto node = node_named_by(parts_->peers.at(peer).identity);
  if (pb::FromNode message; node && parse_message(bytes, message))
    return on_node_message(peer, *node, message, now, backlog);
  advance(now);
  parts_->peers.set_backlog(peer, backlog);
  if (pb::Request request; !node && parse_message(bytes, request) && request.id() != 0) {
    parts_->requests.on_request(peer, request);
  } else {
    parts_->context.effects.add(watch_effect::Disconnect{peer, "it sent a damaged message"});
  }
}

void Watcher::on_node_message(PeerId peer, const std::string& node, const pb::FromNode& message, Now now,
                              std::size_t backlog) {
  advance(now);
  parts_->peers.set_backlog(peer, backlog);
  if (message.has_heartbeat()) parts_->heartbeats.on_heartbeat(peer, node, message.heartbeat());
  if (message.has_exchange()) parts_->on_exchange(peer, node, message.exchange());
  if (message.has_held_copies()) parts_->on_held_copies(peer, message.held_copies());
}

void Watcher::on_disconnected(PeerId peer, bool by_its_host, Now now) {
  advance(now);
  if (const auto node = node_named_by(parts_->peers.at(peer).identity)) {
    parts_->heartbeats.on_disconnected(peer, *node, by_its_host);
  } else {
    parts_->requests.on_disconnected(peer, by_its_host);
  }
  parts_->peers.remove(peer);
}

void Watcher::on_probe_result(PeerId peer, ProbeResult result) {
  const auto name = node_named_by(parts_->peers.at(peer).identity);
  if (Node* node = parts_->nodes.find_configured(name.value_or(""))) node->on_probe_result(result);
}

void Watcher::on_committed(Now now) {
  advance(now);
  parts_->finish_commit();
}

void Watcher::on_store_trouble(const std::string& what) { parts_->context.journal.on_trouble(what); }

void Watcher::on_command_done(CommandId id, const Result<>& outcome, Now now) {
  advance(now);
  parts_->commands.on_done(id, outcome);
}

void Watcher::inherit_node(const std::string& name, std::vector<PeerId> connections, bool was_closed) {
  if (Node* node = parts_->nodes.find_configured(name)) node->inherit(std::move(connections), was_closed);
}

void Watcher::on_elected(const std::string& name, const std::string& reason) {
  parts_->context.events.add("watcher.elected", Level::kInfo, name,
                             fmt::format("the watcher on {} leads, because {}", name, reason));
}

void Watcher::on_proof(TimePoint proved_at) { parts_->context.mandate.proved_at = proved_at; }

void Watcher::on_watchers(pb::Watchers watchers, Now now) {
  advance(now);
  parts_->context.watchers.update(std::move(watchers));
}

std::vector<WatchEffect> Watcher::step(Now now) {
  advance(now);
  parts_->decide();
  parts_->commit_if_due();
  Context& context = parts_->context;
  if (parts_->stopper.has_shut_down() && is_saved() && !exiting_) {
    exiting_ = true;
    for (const auto& [id, peer] : parts_->peers.all()) {
      if (node_named_by(peer.identity)) continue;
      context.effects.add(watch_effect::SendReply{id, make_reply(pb::Reply::CLUSTER_SHUT_DOWN, "")});
    }
    context.effects.add(watch_effect::Exit{});
  }
  // Only a missed deadline reveals a stall, so the watcher always has one that is near.
  due_ = std::min(context.agenda.next_pass(), now.time + context.timeout() / 8);
  return context.effects.take();
}

bool Watcher::is_saved() const { return parts_->context.journal.is_saved(); }

}  // namespace sc
