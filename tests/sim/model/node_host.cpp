#include "tests/sim/model/node_host.hpp"

#include "libbase/overloaded.hpp"
#include "libcomm/auth/identity.hpp"

namespace sc::sim {

NodeHost::Run::Run(NodeHost& host)
    : supervisor(host.name_, host.watchers_.front()->config.watch.kill_timeout),
      process(host.world_, host.clock_, 5ms, [&host] { return host.step(); }) {}

NodeHost::NodeHost(World& world, Observer& observer, WatchHost& watcher, std::string name, std::size_t paths,
                   Claim claim)
    : world_(world),
      observer_(observer),
      watchers_{&watcher},
      paths_(paths),
      name_(std::move(name)),
      label_(claim == kRival ? name_ + ":rival" : name_),
      cables_(paths),
      clock_(world) {
  observer_.on_daemon(label_, false);
}

void NodeHost::add_watcher(WatchHost& watcher) {
  watchers_.push_back(&watcher);
  cables_.resize(cables_.size() + paths_);
}

Attempt* NodeHost::some_attempt() {
  return keepers.empty() ? nullptr : &std::next(keepers.begin(), world_.below(keepers.size()))->second;
}

bool NodeHost::has_stuck_ranks() const {
  const auto is_stuck = [](const auto& entry) { return entry.second.is_stuck(); };
  return std::ranges::any_of(forgotten_, is_stuck) || std::ranges::any_of(keepers, is_stuck);
}

void NodeHost::power_on() {
  if (!has_power() && !is_unplugged) {
    kernel_id_ = fmt::format("{:x}", world_.number());
    clock_ = Clock(world_);
  }
  start_daemon();
}

void NodeHost::power_off() {
  end_daemon(false);
  kernel_id_.clear();
  for (auto& [id, attempt] : keepers) attempt.power_off();
  for (auto& [id, attempt] : forgotten_) attempt.power_off();
  forgotten_.clear();
  // The note of a start is not synced to disk, so it may or may not survive.
  if (world_.chance(50)) return;
  keepers.clear();
  with_output_.clear();
}

void NodeHost::start_daemon() {
  if (run_ || !has_power()) return;
  world_.trace(label_, "scored starts");
  observer_.on_daemon(label_, true);
  const WatchConfig& watch = watchers_.front()->config.watch;
  NodeSettings settings{name_, {}, watch.heartbeat, watch.timeout};
  settings.identity.set_boot_id(fmt::format("{}/{}", kernel_id_, folder_id_));
  settings.identity.set_host_name(label_);
  settings.identity.set_daemon_id(world_.number());
  daemon = std::make_unique<NodeCore>(std::move(settings));
  run_ = std::make_unique<Run>(*this);
  if (port_) {
    port_->set_quiet_since(to_stamp(clock_.read()));
    daemon->on_ports({*port_});
  }
  for (auto& [id, attempt] : keepers) {
    const bool has_keeper = attempt.keeper() != nullptr;
    run_->supervisor.adopt(id, has_keeper, clock_.read());
    if (has_keeper) link(id);
  }
}

void NodeHost::end_daemon(bool tells_peers) {
  if (!run_) return;
  observer_.on_daemon(label_, false);
  for (Route& route : run_->routes) route.caller.hang_up(tells_peers);
  run_.reset();
  daemon.reset();
  for (auto& [id, attempt] : keepers) attempt.unlink();
  // Nothing can freeze the ranks while neither scored nor the keeper runs. That is a stated limit of the lease,
  // so the model does not go there.
  if (tells_peers) resume_keepers();
}

void NodeHost::wipe_state_folder() {
  kill_daemon();
  resume_keepers();
  ++folder_id_;
  forgotten_.merge(keepers);
  with_output_.clear();
}

void NodeHost::resume_keepers() {
  for (auto& [id, attempt] : keepers) {
    if (attempt.keeper() != nullptr && attempt.keeper()->is_stalled()) attempt.keeper()->resume();
  }
}

void NodeHost::terminate_daemon() {
  if (run_) run_->process.after(0s, [this] { daemon->on_stop_request(clock_.read()); });
}

void NodeHost::set_port(bool up) {
  const std::uint32_t disturbances = port_ ? port_->disturbances() + 1 : 0;
  pb::Port& port = port_.emplace();
  port.set_name("fabric0");
  port.set_up(up);
  port.set_state(up ? "active" : "down");
  port.set_quiet_since(to_stamp(clock_.read()));
  port.set_disturbances(disturbances);
  if (run_) run_->process.after(0s, [this] { daemon->on_ports({*port_}); });
}

void NodeHost::dial_watchers() {
  for (Cable& cable : cables_) {
    const std::size_t index = run_->routes.size();
    const auto on_open = [this, index] {
      run_->routes[index].silence.on_sign_of_life();
      daemon->on_path_opened();
    };
    const auto on_message = [this, index](const std::string& bytes) {
      if (deafness > 0) return;
      run_->routes[index].silence.on_sign_of_life();
      on_watcher_message(bytes);
    };
    WatchHost& watcher = *watchers_[index / paths_];
    run_->routes.emplace_back(world_, run_->process, cable, watcher.listener_for(node_identity(name_)),
                              Caller::Handlers{on_open, on_message});
  }
}

void NodeHost::on_watcher_message(const std::string& bytes) {
  pb::ToNode message;
  message.ParseFromString(bytes);
  if (message.has_answer()) {
    if (!watchers_.front()->had_wrong_store(message.answer().run())) run_->heard_only_wrong_store = false;
    if (on_accepted && message.answer().refusal().empty()) {
      on_accepted();
      on_accepted = nullptr;
    }
    return daemon->on_answer(message.answer(), clock_.read());
  }
  if (message.has_launch()) return daemon->on_launch(message.launch(), clock_.read());
  if (message.role().leads()) return daemon->on_path_opened();
  const AttemptId id{message.exchange().attempt_id()};
  if (run_->links.contains(id)) keepers.at(id).on_gathered(message.exchange());
}

TimePoint NodeHost::step() {
  step_supervisor();
  if (!is_serving() && run_->supervisor.is_adopting()) return run_->supervisor.next_deadline();
  if (!is_serving()) dial_watchers();
  step_node_core();
  return std::min(daemon->next_deadline(), run_->supervisor.next_deadline());
}

void NodeHost::step_node_core() {
  using namespace node_effect;
  for (auto& effect : daemon->step(clock_.read())) {
    std::visit(Overloaded{
                   [&](SendHeartbeat& order) { send(std::move(order.heartbeat)); },
                   [&](const SendContribution& order) { send(order.exchange); },
                   [&](StartKeeper& order) { start_keeper(std::move(order.launch)); },
                   [&](const TellKeeper& order) {
                     if (run_->links.contains(order.attempt)) keepers.at(order.attempt).tell(order.control);
                   },
                   [&](const FreezeRanks& order) { freeze_ranks(order.attempt); },
                   [&](const Sweep& order) {
                     run_->supervisor.sweep(order.attempt);
                     step_supervisor();
                   },
                   [&](const Forget& order) { forget(order.attempt); },
                   [&](const Quit& order) { quit(order.restart); },
                   [&](const LogLine& line) { read_log(line); },
               },
               effect);
  }
  run_->heard_only_wrong_store = true;
}

void NodeHost::step_supervisor() {
  using namespace supervisor_effect;
  for (const auto& effect : run_->supervisor.step(clock_.read())) {
    std::visit(Overloaded{
                   [&](const SpawnKeeper& order) { spawn_keeper(order.start); },
                   [&](const Unlink& order) { unlink(order.attempt); },
                   [&](const ReadExitRecord& order) { read_exit_record(order.attempt); },
                   [&](const KillProcesses& order) { kill_processes(order.attempt); },
                   [&](const ReportStatus& order) { daemon->on_keeper_status(order.status); },
                   [&](const ReportFinished& order) { daemon->on_keeper_finished(order.report); },
               },
               effect);
  }
}

void NodeHost::read_log(const LogLine& line) {
  world_.trace(label_, "{}", line.message);
  observer_.on_node_log(label_, line);
  world_.require(
      !run_->heard_only_wrong_store || line.message.find("moved on without") == std::string::npos,
      [&] { return fmt::format("P6: {} gives up its ranks for a store that never had them", name_); });
}

void NodeHost::quit(bool restart) {
  world_.after(world_.up_to(10ms), guarded(run_->alive, [this, restart] {
                 kill_daemon();
                 if (!restart && !restarts_daemon) return;
                 world_.after(world_.up_to(restart ? 20ms : 3s), [this] { start_daemon(); });
               }));
}

void NodeHost::send(pb::Heartbeat heartbeat) {
  if (on_heartbeat) on_heartbeat(heartbeat);
  pb::FromNode message;
  *message.mutable_heartbeat() = std::move(heartbeat);
  for (std::size_t index = 0; index < cables_.size(); ++index) {
    Route& route = run_->routes[index];
    message.mutable_heartbeat()->set_hears_no_answer(route.silence.awaits_answer());
    route.silence.on_heartbeat_sent(clock_.read());
    if (route.silence.should_redial(clock_.read(), daemon->timeout()) && !cables_[index].is_lossy) {
      route.caller.redial();
    }
    message.mutable_heartbeat()->set_path(fmt::format("cable{}", index + 1));
    route.caller.send(message.SerializeAsString());
  }
}

void NodeHost::send(const pb::Exchange& exchange) {
  pb::FromNode message;
  *message.mutable_exchange() = exchange;
  for (Route& route : run_->routes) route.caller.send(message.SerializeAsString());
}

void NodeHost::start_keeper(pb::Launch launch) {
  pb::KeeperStart start;
  *start.mutable_launch() = std::move(launch);
  run_->supervisor.start(std::move(start));
  step_supervisor();
}

void NodeHost::spawn_keeper(const pb::KeeperStart& start) {
  const AttemptId id{start.launch().attempt_id()};
  if (!start.has_inherited_failure()) {
    world_.require(!keepers.contains(id),
                   [&] { return fmt::format("P1: {} starts an attempt that it has noted", name_); });
    keepers.try_emplace(id, world_, observer_, clock_, *this, start.launch());
    if (with_output_.contains(id)) {
      return run_->process.after(0s, [this, id] {
        run_->supervisor.on_spawn_failed(id, "cannot make the output folder", clock_.read());
      });
    }
    with_output_.insert(id);
  }
  ++keepers_started;
  keepers.at(id).fork_keeper(start);
  link(id);
}

void NodeHost::link(AttemptId id) {
  run_->links[id] = make_token();
  // Messages arrive in order, never within the keeper's own step, and not at all once the link is closed.
  const auto pass = [this, id](Callback work) {
    run_->process.after(10us, guarded(run_->links.at(id), std::move(work)));
  };
  const auto on_status = [this, id, pass](const pb::KeeperStatus& status) {
    pass([this, id, status] { run_->supervisor.on_status(id, status, clock_.read()); });
  };
  const auto on_contribution = [this, pass](const pb::Exchange& part) {
    pass([this, part] { daemon->on_contribution(part); });
  };
  const auto on_closed = [this, id, pass] { pass([this, id] { run_->supervisor.on_link_closed(id); }); };
  keepers.at(id).link({on_status, on_contribution, on_closed});
}

void NodeHost::unlink(AttemptId id) {
  run_->links.erase(id);
  keepers.at(id).unlink();
}

void NodeHost::freeze_ranks(AttemptId id) {
  keepers.at(id).freeze_ranks();
  run_->process.after(world_.up_to(1ms), [this, id] { daemon->on_frozen(id); });
}

void NodeHost::read_exit_record(AttemptId id) {
  run_->process.after(world_.up_to(1ms), [this, id, record = keepers.at(id).exit_record()] {
    run_->supervisor.on_exit_record(id, record, clock_.read());
  });
}

void NodeHost::kill_processes(AttemptId id) {
  Attempt& attempt = keepers.at(id);
  const bool found_any = attempt.keeper() != nullptr || attempt.is_stuck();
  attempt.kill_keeper();
  run_->process.after(world_.up_to(1ms), [this, id, found_any] {
    run_->supervisor.on_killed(id, found_any ? "pid 42" : "", clock_.read());
  });
}

void NodeHost::forget(AttemptId id) {
  run_->supervisor.forget(id);
  auto entry = keepers.extract(id);
  if (!entry || !entry.mapped().is_stuck()) return;
  // Restarting scored under a wrong store is how an admin gives ranks up. The right store can then never learn
  // of them, so they count as gone.
  if (run_->heard_only_wrong_store) entry.mapped().power_off();
  forgotten_.insert(std::move(entry));
}

}  // namespace sc::sim
