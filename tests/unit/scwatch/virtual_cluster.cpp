#include "tests/unit/scwatch/virtual_cluster.hpp"

#include <algorithm>
#include <csignal>

#include "libbase/overloaded.hpp"
#include "libcomm/auth/identity.hpp"
#include "libcomm/job/job_spec.hpp"
#include "libcomm/proto/state_names.hpp"

namespace sc::test {
namespace {

template <typename Records, typename Record, typename Key>
void put(Records& records, const Record& record, Key key) {
  const auto same = std::ranges::find(records, key(record), key);
  *(same == records.end() ? records.Add() : &*same) = record;
}

pb::KeeperStatus status_of(const VirtualKeeper& keeper) {
  pb::KeeperStatus status;
  *status.mutable_report() = keeper.core.report();
  *status.mutable_control() = keeper.control;
  status.set_job_id(keeper.launch.job_id());
  status.set_leased(needs_lease(keeper.launch.spec()));
  return status;
}

}  // namespace

VirtualCluster::VirtualCluster() {
  config_.watch.timeout = kTimeout;
  config_.watch.heartbeat = kTimeout / 8;
  config_.watch.patience = kPatience;
  config_.watch.kill_timeout = 1s;
  config_.links.deadline = 5s;
}

void VirtualCluster::start(int count, int spares) {
  for (int i = 1; i <= count; ++i) {
    const std::string name = fmt::format("n{}", i);
    config_.nodes.push_back({name, {{name + ".lan", kNodePort}}, 2, i > count - spares});
    nodes_.emplace_back().name = name;
    start_daemon(nodes_.back());
  }
  start_watcher();
  run_for(50ms);
}

void VirtualCluster::start_watcher() {
  unwritten_.reset();
  for (auto& each : nodes_) each.peer.reset();
  watcher_ = std::make_unique<Watcher>(config_, store_, ++serial_, time());
  client_ = connect(std::string(kAdminIdentity));
}

void VirtualCluster::start_daemon(VirtualNode& node) {
  NodeSettings settings{node.name, {}, config_.watch.heartbeat, config_.watch.timeout};
  settings.identity.set_boot_id(node.boot_id);
  settings.identity.set_daemon_id(++serial_);
  node.daemon = std::make_unique<NodeCore>(settings);
  for (auto& [id, keeper] : node.keepers) {
    keeper.core.on_daemon_connected();
    keeper.finished ? node.daemon->on_keeper_finished(keeper.core.report())
                    : node.daemon->on_keeper_status(status_of(keeper));
  }
}

void VirtualCluster::kill_daemon(VirtualNode& node) {
  node.daemon.reset();
  if (const auto peer = std::exchange(node.peer, {}); peer && node.speaks)
    watcher_->on_disconnected(*peer, true, time());
  for (auto& [id, keeper] : node.keepers) keeper.core.on_daemon_gone(now_);
}

void VirtualCluster::reboot(VirtualNode& node) {
  kill_daemon(node);
  node.keepers.clear();
  node.boot_id = fmt::format("boot {}", ++serial_);
  start_daemon(node);
}

PeerId VirtualCluster::connect(const std::string& identity) {
  const PeerId peer{++serial_};
  watcher_->on_connected(peer, identity, "192.0.2.1", "tcp");
  return peer;
}

void VirtualCluster::deliver(PeerId peer, const pb::Heartbeat& beat, std::size_t backlog) {
  pb::FromNode message;
  *message.mutable_heartbeat() = beat;
  watcher_->on_message(peer, message.SerializeAsString(), time(), backlog);
}

void VirtualCluster::write_batch(const pb::Batch& batch) {
  *store_.mutable_cluster() = batch.cluster();
  for (const auto& record : batch.jobs())
    put(*store_.mutable_jobs(), record, [](const auto& r) { return r.view().id(); });
  for (const auto& record : batch.nodes())
    put(*store_.mutable_nodes(), record, [](const auto& r) { return r.name(); });
  store_.mutable_specs()->insert(batch.specs().begin(), batch.specs().end());
  auto& events = *store_.mutable_events();
  events.MergeFrom(batch.events());
  const auto is_dropped = [&](const pb::Event& event) {
    return std::ranges::count(batch.dropped_events(), event.seq()) > 0;
  };
  events.erase(std::ranges::remove_if(events, is_dropped).begin(), events.end());
}

void VirtualCluster::deliver_launch(const watch_effect::SendLaunch& send) {
  pb::ToNode message;
  message.ParseFromString(send.head.SerializeAsString() + *send.spec);
  for (auto& to : nodes_) {
    if (to.peer != send.peer) continue;
    to.launches.push_back(message.launch());
    if (to.hears && !to.hung && to.backlog == 0) to.daemon->on_launch(message.launch(), now_);
  }
}

void VirtualCluster::step_watcher() {
  using namespace watch_effect;
  for (const auto& effect : watcher_->step(time())) {
    std::visit(
        Overloaded{[&](const SendToNodes& send) {
                     for (auto& to : nodes_) {
                       if (to.peer != send.peers.front()) continue;
                       to.answers.push_back(send.message.answer());
                       if (to.hears && !to.hung) to.daemon->on_answer(send.message.answer(), now_);
                     }
                   },
                   [&](const SendLaunch& send) { deliver_launch(send); },
                   [&](const SendReply& send) { replies_[send.reply.id()] = with_jobs(send.reply, send.jobs); },
                   [&](const Probe& probe) {
                     for (const auto& to : nodes_) {
                       if (to.peer == probe.peer && to.hears && to.speaks)
                         watcher_->on_probe_result(probe.peer, to.probe_result);
                     }
                   },
                   [&](const Commit& commit) { unwritten_ = commit.batch; },
                   [&](const RunCommand& command) { commands_.push_back(command); },
                   [&](const Exit&) { watcher_exited_ = true; },
                   [&](const LogLine& line) { log_ += line.message + "\n"; }, [](const Disconnect&) {}},
        effect);
  }
}

void VirtualCluster::step_daemon(VirtualNode& node) {
  using namespace node_effect;
  const bool has_watcher = watcher_ && !watcher_stalled_ && node.speaks;
  if (!node.peer && has_watcher && node.hears) {
    node.peer = connect(node_identity(node.name));
    node.daemon->report_soon();
  }
  std::optional<Quit> quit;
  for (const auto& effect : node.daemon->step(now_)) {
    std::visit(
        Overloaded{
            [&](const SendHeartbeat& send) {
              pb::Heartbeat& beat = node.sent.emplace_back(send.beat);
              for (const auto& [name, port] : node.ports) *beat.add_ports() = port;
              if (node.peer && has_watcher) deliver(*node.peer, beat, node.backlog);
            },
            [&](const StartKeeper& start) {
              ++node.keepers_started;
              KeeperCore& core =
                  node.keepers.emplace(AttemptId{start.launch.attempt_id()}, start.launch).first->second.core;
              if (node.mount_hangs) return;
              core.finish_round(core.join_round(now_));
              core.on_peers_ready();
            },
            [&](const TellKeeper& tell) {
              node.keepers.at(tell.attempt).control = tell.control;
              node.keepers.at(tell.attempt).core.on_control(tell.control, now_);
            },
            [&](const Forget& forget) { node.keepers.erase(forget.attempt); },
            [&](const Quit& order) { quit = order; },
            [&](const LogLine& line) { log_ += node.name + ": " + line.message + "\n"; },
            // The keepers here always work, and so are left to hold the lease alone.
            [](const FreezeRanks&) {}, [](const Sweep&) {}},
        effect);
  }
  if (quit) kill_daemon(node);
  if (quit && quit->restart) start_daemon(node);
}

void VirtualCluster::end_ranks(VirtualKeeper& keeper, int wait_status) {
  for (std::uint32_t rank = 0; rank < keeper.launch.ranks_per_node(static_cast<int>(keeper.launch.position()));
       ++rank) {
    keeper.core.on_rank_exit(rank, wait_status, now_);
  }
  keeper.core.on_no_process_left();
  keeper.ranks = Ranks::kGone;
}

void VirtualCluster::step_keeper(VirtualNode& node, VirtualKeeper& keeper) {
  using Kind = KeeperAction::Kind;
  while (const auto action = keeper.core.next_action(now_)) {
    if (action->kind == Kind::kStartRank || action->kind == Kind::kThaw) keeper.ranks = Ranks::kRunning;
    if (action->kind == Kind::kFreeze) keeper.ranks = Ranks::kFrozen;
    if (action->kind == Kind::kSignalAll) keeper.told_to_stop = true;
    if (action->kind == Kind::kSignalRanks) keeper.signals.push_back(action->value);
    if (action->kind == Kind::kKillAll)
      node.ranks_unkillable ? void(keeper.ranks = Ranks::kFrozen) : end_ranks(keeper, SIGKILL);
    if (action->kind == Kind::kGiveUp) keeper.core.on_survivors("pid 42");
  }
  if (keeper.ranks == Ranks::kRunning) {
    std::uint32_t& latest = latest_started_[keeper.launch.job_id()];
    latest = std::max(latest, keeper.launch.earlier_attempts());
    EXPECT_EQ(keeper.launch.earlier_attempts(), latest) << "an old attempt runs on " << node.name << "\n"
                                                        << log_;
    if (keeper.told_to_stop && !node.ranks_ignore_stop && !node.ranks_unkillable) end_ranks(keeper, SIGTERM);
  }
  if (!node.daemon || node.hung || keeper.finished) return;
  keeper.finished = keeper.core.ended();
  keeper.finished ? node.daemon->on_keeper_finished(status_of(keeper).report())
                  : node.daemon->on_keeper_status(status_of(keeper));
}

void VirtualCluster::tick() {
  now_ += tick_length_;
  for (auto& each : nodes_) {
    if (each.daemon && !each.hung) step_daemon(each);
    for (auto& [id, keeper] : each.keepers) step_keeper(each, keeper);
  }
  if (!watcher_ || watcher_stalled_) return;
  if (unwritten_ && !disk_stalled_) {
    write_batch(*unwritten_);
    unwritten_.reset();
    watcher_->on_committed(time());
  }
  step_watcher();
}

void VirtualCluster::run_for(Duration length) {
  for (const TimePoint end = now_ + length; now_ < end && !HasFailure();) tick();
}

Duration VirtualCluster::run_until(const std::function<bool()>& condition) {
  const TimePoint began = now_;
  while (!HasFailure() && !condition()) {
    EXPECT_LT(now_ - began, 1min) << "it never happened\n" << log_;
    tick();
  }
  return now_ - began;
}

void VirtualCluster::run_until_state(pb::JobState state, std::uint64_t id) {
  run_until([&] { return job(id).state() == state; });
}

void VirtualCluster::run_until_attempt(std::uint32_t number) {
  run_until([&] { return latest_started_[1] + 1 == number; });
  run_for(10ms);
}

pb::JobSpec VirtualCluster::spec(std::uint32_t nodes, std::uint32_t restarts) {
  pb::JobSpec made;
  made.add_argv("train");
  made.set_nodes(nodes);
  made.set_ranks_per_node(2);
  made.set_max_restarts(restarts);
  made.set_stop_signal(SIGTERM);
  made.set_stop_grace(Duration(500ms).count());
  made.set_detached(true);
  return made;
}

std::uint64_t VirtualCluster::send(pb::Request request) {
  if (request.id() == 0) request.set_id(++serial_);
  watcher_->on_message(client_, request.SerializeAsString(), time());
  step_watcher();
  return request.id();
}

pb::Reply VirtualCluster::ask(pb::Request request) {
  const std::uint64_t id = send(std::move(request));
  run_until([&] { return replies_.contains(id); });
  pb::Reply reply = replies_[id];
  replies_.erase(id);
  return reply;
}

pb::Reply VirtualCluster::submit(const pb::JobSpec& job_spec) {
  pb::Request request;
  *request.mutable_submit() = job_spec;
  pb::Reply reply = ask(request);
  run_for(10ms);
  return reply;
}

pb::Reply VirtualCluster::control(pb::Request::ControlJob::Verb verb, std::uint64_t id) {
  pb::Request request;
  request.mutable_control_job()->set_job(id);
  request.mutable_control_job()->set_verb(verb);
  return ask(request);
}

void VirtualCluster::exit_ranks(const std::string& name, int code) {
  for (auto& [id, keeper] : node(name).keepers) {
    if (keeper.ranks == Ranks::kRunning) end_ranks(keeper, code << 8);
  }
}

void VirtualCluster::finish_command(std::size_t index, const Result<>& outcome) {
  watcher_->on_command_done(commands_.at(index).id, outcome, time());
}

VirtualNode& VirtualCluster::node(const std::string& name) {
  return *std::ranges::find(nodes_, name, &VirtualNode::name);
}

Ranks VirtualCluster::ranks_on(const std::string& name, std::uint64_t id) {
  const VirtualKeeper* latest = nullptr;
  for (const auto& [attempt, keeper] : node(name).keepers) {
    const bool later =
        latest == nullptr || keeper.launch.earlier_attempts() > latest->launch.earlier_attempts();
    if (keeper.launch.job_id() == id && later) latest = &keeper;
  }
  return latest == nullptr ? Ranks::kGone : latest->ranks;
}

pb::Status VirtualCluster::status() {
  pb::Request request;
  request.mutable_get_status();
  return ask(request).status();
}

pb::NodeView VirtualCluster::node_view(const std::string& name) {
  const pb::Status all = status();
  const auto found = std::ranges::find(all.nodes(), name, &pb::NodeView::name);
  return found == all.nodes().end() ? pb::NodeView() : *found;
}

pb::JobView VirtualCluster::job(std::uint64_t id) {
  const pb::Status all = status();
  const auto found = std::ranges::find(all.jobs(), id, &pb::JobView::id);
  return found == all.jobs().end() ? pb::JobView() : *found;
}

Words VirtualCluster::nodes_of_job(std::uint64_t id) {
  const pb::JobView view = job(id);
  return view.attempts().empty() ? Words() : nodes_of(*view.attempts().rbegin());
}

}  // namespace sc::test
