#include "tests/sim/model/watch_host.hpp"

#include "libbase/overloaded.hpp"
#include "libcomm/auth/identity.hpp"

namespace sc::sim {

WatchHost::Run::Run(WatchHost& host)
    : role(host.make_role()),
      timeout(host.config.watch.timeout),
      process(host.world_, host.clock_, 500us, [&host] { return host.step(); }) {
  // A step looks at every node.
  process.set_step_cost(1us * std::ssize(host.config.nodes));
}

WatchHost::WatchHost(World& world, Observer& observer, Config first_config)
    : config(std::move(first_config)), world_(world), observer_(observer), clock_(world) {}

Cable& WatchHost::join_election(std::string name, Etcd& etcd) {
  name_ = std::move(name);
  etcd_ = &etcd;
  return cable_to_etcd_;
}

Cable& WatchHost::add_watcher(WatchHost& other) {
  other_watchers_.push_back({other});
  return other_watchers_.back().cable;
}

WatcherRole WatchHost::make_role() {
  if (etcd_ == nullptr) return {config, load(), world_.number(), now()};
  return {config, name_, world_.number(), now()};
}

Now WatchHost::now() const {
  return {clock_.read(),
          wall_at_zero + std::chrono::floor<std::chrono::milliseconds>(world_.now().time_since_epoch())};
}

void WatchHost::start(Store which) {
  if (run_) return;
  store_in_use_ = which;
  // The wall clock may have been set while the watcher was down.
  if (world_.chance(30)) wall_at_zero += world_.chance(50) ? 2h : -2h;
  world_.trace(name_, "starts, with a timeout of {} ms", config.watch.timeout / 1ms);
  observer_.on_watcher_started(config);
  for (const auto& connection : std::exchange(forgotten_connections_, {})) connection->close(kDown, true);
  run_ = std::make_unique<Run>(*this);
  if (etcd_ != nullptr) run_->role.set_store(Etcd::holding(), {});
  const auto on_answer = [this](const std::string& bytes) {
    pb::WatcherReport report;
    report.ParseFromString(bytes);
    run_->role.on_report(report, now());
  };
  for (OtherWatcher& other : other_watchers_) {
    run_->other_watchers.emplace_back(world_, run_->process, other.cable,
                                      other.host.listener_for(std::string(kWatcherIdentity)),
                                      Caller::Handlers{[] {}, on_answer});
  }
}

void WatchHost::power_off() {
  end_run(false);
  clock_ = Clock(world_);
}

void WatchHost::end_run(bool tells_peers) {
  if (!run_) return;
  // A commit that is under way may or may not have reached the disk.
  if (run_->being_written && disk_faults == 0 && world_.chance(50)) write(*run_->being_written);
  for (const auto& [peer, connection] : run_->connections) {
    connection->close(kDown, tells_peers);
    if (!tells_peers) forgotten_connections_.push_back(connection);
  }
  for (Caller& caller : run_->other_watchers) caller.hang_up(tells_peers);
  const bool was_leading = term() != 0;
  run_.reset();
  if (was_leading) observer_.on_leader_gone();
}

std::function<void(const Result<>&)> WatchHost::reporter_for(CommandId id) {
  return [this, id, office = std::weak_ptr(run_->office),
          deliver = run_->process.inbox()](const Result<>& outcome) {
    deliver(guarded(office, [this, id, outcome] { run_->role.on_command_done(id, outcome, now()); }));
  };
}

PeerId WatchHost::admit(const std::string& identity) {
  const PeerId peer{++peers_admitted_};
  run_->role.on_connected(peer, identity, "192.0.2.1", "tcp");
  return peer;
}

Caller::Listener WatchHost::listener_for(std::string identity) {
  return [this, identity = std::move(identity)](const std::shared_ptr<Connection>& connection) {
    if (!run_ || run_->process.is_stalled()) return false;
    if (store_in_use_ != Store::kRight && !node_named_by(identity)) return false;
    const PeerId peer = admit(identity);
    run_->connections[peer] = connection;
    connection->cable().peer = peer;
    connection->receive(kUp, [this, peer, deliver = run_->process.inbox()](std::optional<std::string> message) {
      deliver([this, peer, message = std::move(message)] { receive(peer, message); });
    });
    return true;
  };
}

void WatchHost::receive(PeerId peer, const std::optional<std::string>& message) {
  const auto found = run_->connections.find(peer);
  if (found == run_->connections.end()) return;
  if (!message) return drop(peer, true);
  run_->role.on_message(peer, *message, now(), run_->backlogs[peer] + found->second->cable().backlog);
}

void WatchHost::drop(PeerId peer, bool by_its_host) {
  const auto entry = run_->connections.extract(peer);
  if (!entry) return;
  entry.mapped()->close(kDown, true);
  run_->role.on_disconnected(peer, by_its_host, now());
}

void WatchHost::send(PeerId peer, const std::string& bytes) {
  const auto found = run_->connections.find(peer);
  if (found != run_->connections.end()) found->second->send(kDown, bytes);
}

void WatchHost::send_to_nodes(watch_effect::SendToNodes& order) {
  if (store_in_use_ != Store::kRight) runs_on_wrong_store_.insert(order.message.answer().run());
  // The pretend ranks need only the first node's part. All parts for thousands of nodes would take gigabytes.
  if (const int parts = order.message.exchange().parts_size(); parts > 1) {
    order.message.mutable_exchange()->mutable_parts()->DeleteSubrange(1, parts - 1);
  }
  const std::string bytes = order.message.SerializeAsString();
  for (const PeerId peer : order.peers) send(peer, bytes);
}

void WatchHost::send_launch(const watch_effect::SendLaunch& order) {
  const std::string bytes = order.head.SerializeAsString() + *order.spec;
  if (launch_delay == 0s) return send(order.peer, bytes);
  run_->backlogs[order.peer] += bytes.size();
  run_->process.after(world_.up_to(launch_delay), [this, peer = order.peer, bytes] {
    run_->backlogs[peer] -= bytes.size();
    send(peer, bytes);
  });
}

void WatchHost::send_reply(const watch_effect::SendReply& order) {
  const pb::Reply reply = with_jobs(order.reply, order.jobs);
  observer_.on_reply(reply);
  if (run_->connections.contains(order.peer)) send(order.peer, reply.SerializeAsString());
}

TimePoint WatchHost::step() {
  using namespace watch_effect;
  if (takeover_cost > 0s && term() > run_->paid_term) {
    run_->paid_term = term();
    run_->process.stall();
    world_.after(takeover_cost, guarded(run_->office, [this] { run_->process.resume(); }));
    return kNever;
  }
  for (auto& effect : run_->role.step(now())) {
    std::visit(Overloaded{
                   [&](SendToNodes& order) { send_to_nodes(order); },
                   [&](const SendLaunch& order) { send_launch(order); },
                   [&](const SendReply& order) { send_reply(order); },
                   [&](const Probe& order) { probe(order.peer); },
                   [&](const Disconnect& order) {
                     run_->process.after(0s, [this, peer = order.peer] { drop(peer, false); });
                   },
                   [&](Commit& order) { commit(std::move(order.batch)); },
                   [&](const RunCommand& order) { on_command(order); },
                   [&](const Exit& /*order*/) { observer_.on_watcher_exit(); },
                   [&](const TellWatchers& order) {
                     for (Caller& other : run_->other_watchers) other.send(order.report.SerializeAsString());
                   },
                   [&](const AnswerWatcher& order) { send(order.peer, order.report.SerializeAsString()); },
                   [&](const SwapLeader& order) { swap_leader(order); },
                   [&](const LoadStore& order) { load_from_etcd(order.term); },
                   [&](const StepDown& /*order*/) {
                     run_->office = make_token();
                     observer_.on_leader_gone();
                   },
                   [&](const LogLine& line) { read_log(line); },
               },
               effect);
  }
  run_->has_just_committed = false;
  if (etcd_ != nullptr && term() != 0) observer_.on_leading(name_, term(), run_->timeout);
  return run_->role.next_deadline();
}

void WatchHost::probe(PeerId peer) {
  run_->process.after(world_.up_to(30ms), guarded(run_->office, [this, peer] {
                        const auto found = run_->connections.find(peer);
                        if (found == run_->connections.end() || !found->second->acknowledges()) return;
                        run_->role.on_probe_result(peer, found->second->cable().probe_result);
                      }));
}

void WatchHost::read_log(const LogLine& line) {
  world_.trace(name_, "{}", line.message);
  // What a replaced leader concludes is never stored, and so has no consequence.
  if (!is_replaced()) observer_.on_watcher_log(line);
}

void WatchHost::report_commit() {
  run_->has_just_committed = true;
  run_->role.on_committed(now());
  if (on_commit) on_commit();
}

}  // namespace sc::sim
