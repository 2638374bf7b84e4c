#include "tests/sim/node_host.hpp"

#include "libbase/exit_codes.hpp"
#include "libbase/overloaded.hpp"
#include "libcomm/auth/identity.hpp"
#include "libcomm/job/job_spec.hpp"

namespace sc::sim {

using namespace node_effect;

NodeHost::Run::Run(NodeHost& host)
    : core(host.settings()), process(host.world_, host.clock_, 5ms, [&host] { return host.step(); }) {}

NodeHost::NodeHost(World& world, Referee& referee, WatchHost& watcher, std::string name, std::size_t paths,
                   Claim claim)
    : world_(world),
      referee_(referee),
      watcher_(watcher),
      name_(std::move(name)),
      label_(claim == kRival ? name_ + ":rival" : name_),
      cables_(paths),
      clock_(world) {
  port_.set_name("fabric0");
  port_.set_up(true);
  port_.set_state("active");
  referee_.on_trouble(label_, true);
}

NodeSettings NodeHost::settings() {
  NodeSettings made{name_, {}, watcher_.config.watch.heartbeat, watcher_.config.watch.timeout};
  made.identity.set_boot_id(boot_id_);
  made.identity.set_daemon_id(world_.number());
  return made;
}

Attempt* NodeHost::some_attempt() {
  return attempts_.empty() ? nullptr
                           : std::next(attempts_.begin(), world_.below(attempts_.size()))->second.get();
}

bool NodeHost::has_stuck_ranks() const {
  return !forgotten_.empty() ||
         std::ranges::any_of(attempts_, [](const auto& entry) { return entry.second->is_stuck(); });
}

void NodeHost::power_on() {
  if (boot_id_.empty()) {
    boot_id_ = fmt::format("{:x}", world_.number());
    clock_ = Clock(world_);
  }
  start_daemon();
}

void NodeHost::power_off() {
  end_daemon(false);
  boot_id_.clear();
  for (const auto& [id, attempt] : attempts_) attempt->power_off();
  for (const auto& attempt : std::exchange(forgotten_, {})) attempt->power_off();
  // Nor was the note of a start synced.
  if (world_.chance(50)) return;
  attempts_.clear();
  with_output_.clear();
}

void NodeHost::start_daemon() {
  if (run_ || boot_id_.empty()) return;
  world_.trace(label_, "scored starts");
  referee_.on_trouble(label_, false);
  run_ = std::make_unique<Run>(*this);
  port_.set_quiet_since(to_stamp(clock_.read()));
  run_->core.on_ports({port_});
  for (const auto& [id, attempt] : attempts_) {
    run_->being_adopted.insert(id);
    attempt->keeper() != nullptr ? link(id) : run_->process.after(0s, [this, dead = id] { sweep(dead); });
  }
  join_when_ready();
}

void NodeHost::end_daemon(bool tells_peers) {
  if (!run_) return;
  referee_.on_trouble(label_, true);
  for (Route& route : run_->routes) route.caller.hang_up(tells_peers);
  run_.reset();
  for (const auto& [id, attempt] : attempts_) attempt->unlink();
  // With neither of the two running, P1 does not hold: that is one of its stated limits.
  if (tells_peers) resume_keepers();
}

void NodeHost::resume_keepers() {
  for (const auto& [id, attempt] : attempts_) {
    if (attempt->keeper() != nullptr && attempt->keeper()->is_stalled()) attempt->keeper()->resume();
  }
}

void NodeHost::terminate_daemon() {
  if (run_) run_->process.after(0s, [this] { run_->core.on_stop_request(clock_.read()); });
}

void NodeHost::set_port(bool up) {
  port_.set_up(up);
  port_.set_state(up ? "active" : "down");
  port_.set_quiet_since(to_stamp(clock_.read()));
  port_.set_disturbances(port_.disturbances() + 1);
  if (run_) run_->process.after(0s, [this] { run_->core.on_ports({port_}); });
}

void NodeHost::join_when_ready() {
  if (!run_->being_adopted.empty() || std::exchange(run_->has_joined, true)) return;
  for (Cable& cable : cables_) {
    const std::size_t index = run_->routes.size();
    const auto route = [this, index]() -> Route& {
      return *std::next(run_->routes.begin(), static_cast<long>(index));
    };
    Caller::Handlers handlers{.on_open =
                                  [this, route] {
                                    route().unanswered = 0;
                                    run_->core.report_soon();
                                    run_->path_opened = true;
                                  },
                              .on_message =
                                  [this, route](const std::string& bytes) {
                                    if (deafness > 0) return;
                                    route().unanswered = 0;
                                    on_watcher_message(bytes);
                                  }};
    run_->routes.emplace_back(world_, run_->process, cable, watcher_.listener_for(node_identity(name_)),
                              std::move(handlers));
  }
}

void NodeHost::on_watcher_message(const std::string& bytes) {
  pb::ToNode message;
  message.ParseFromString(bytes);
  if (message.has_answer()) {
    run_->heard_only_wrong_store =
        run_->heard_only_wrong_store && watcher_.had_wrong_store(message.answer().run());
    if (on_accepted && message.answer().refusal().empty()) std::exchange(on_accepted, nullptr)();
    return run_->core.on_answer(message.answer(), clock_.read());
  }
  if (message.has_launch()) return run_->core.on_launch(message.launch(), clock_.read());
  const auto found = attempts_.find(AttemptId{message.exchange().attempt_id()});
  if (found != attempts_.end()) found->second->on_gathered();
}

TimePoint NodeHost::step() {
  if (!run_->has_joined) return kNever;
  for (auto& effect : run_->core.step(clock_.read())) {
    std::visit(
        Overloaded{
            [&](const SendHeartbeat& order) { send(order.beat); },
            [&](StartKeeper& order) { start_keeper(std::move(order.launch)); },
            [&](const TellKeeper& order) { attempts_.at(order.attempt)->tell(order.control); },
            [&](const FreezeRanks& order) {
              attempts_.at(order.attempt)->freeze_ranks();
              run_->process.after(world_.up_to(1ms), [this, id = order.attempt] { run_->core.on_frozen(id); });
            },
            [&](const Sweep& order) { run_->process.after(0s, [this, id = order.attempt] { sweep(id); }); },
            [&](const Forget& order) { forget(order.attempt); },
            [&](const Quit& order) { quit(order.restart); },
            [&](const LogLine& line) { read_log(line); },
        },
        effect);
  }
  run_->heard_only_wrong_store = true;
  if (std::exchange(run_->path_opened, false)) {
    for (const auto& [id, part] : run_->contributions) send(part);
  }
  return run_->core.next_deadline();
}

void NodeHost::read_log(const LogLine& line) {
  world_.trace(label_, "{}", line.message);
  world_.require(
      !run_->heard_only_wrong_store || line.message.find("moved on without") == std::string::npos,
      [&] { return fmt::format("P6: {} gives up its ranks for a store that never had them", name_); });
}

// Whoever stopped the daemon starts it again a little later.
void NodeHost::quit(bool restart) {
  world_.after(world_.up_to(10ms), [this, restart, quitter = std::weak_ptr(run_->alive)] {
    if (quitter.expired()) return;
    kill_daemon();
    world_.after(world_.up_to(restart ? 20ms : 3s), [this] { start_daemon(); });
  });
}

void NodeHost::send(const pb::Heartbeat& beat) {
  constexpr unsigned kUnansweredBeats = 3;
  pb::FromNode message;
  *message.mutable_heartbeat() = beat;
  for (int index = 0; Route & route : run_->routes) {
    if (route.unanswered++ == 0) route.waiting_since = clock_.read();
    if (route.unanswered > kUnansweredBeats && clock_.read() - route.waiting_since > run_->core.timeout())
      route.caller.redial();
    message.mutable_heartbeat()->set_path(fmt::format("net{}", ++index));
    route.caller.send(message.SerializeAsString());
  }
}

void NodeHost::send(const pb::Exchange& exchange) {
  pb::FromNode message;
  *message.mutable_exchange() = exchange;
  for (Route& route : run_->routes) route.caller.send(message.SerializeAsString());
}

void NodeHost::start_keeper(pb::Launch launch) {
  const AttemptId id{launch.attempt_id()};
  world_.require(!attempts_.contains(id),
                 [&] { return fmt::format("P1: {} starts an attempt that it has noted", name_); });
  attempts_[id] = std::make_unique<Attempt>(world_, referee_, clock_, std::move(launch));
  run_->swept.erase(id);
  if (!with_output_.insert(id).second) return run_->process.after(0s, [this, id] { sweep(id); });
  attempts_[id]->fork_keeper(hung_mounts == 0);
  link(id);
}

void NodeHost::link(AttemptId id) {
  // In order, and never from within the keeper's own step.
  const auto pass = [this, deliver = run_->process.inbox()](Callback work) {
    world_.after(10us, [deliver, work = std::move(work)] { deliver(work); });
  };
  attempts_.at(id)->link({.on_status =
                              [this, id, pass](const pb::KeeperStatus& status) {
                                pass([this, id, status] {
                                  if (run_->swept.contains(id)) return;
                                  run_->reports[id] = status.report();
                                  run_->core.on_keeper_status(status);
                                  mark_adopted(id);
                                });
                              },
                          .on_contribution =
                              [this, id, pass](const pb::Exchange& part) {
                                pass([this, id, part] { send(run_->contributions[id] = part); });
                              },
                          .on_closed = [this, id, pass] { pass([this, id] { sweep(id); }); }});
}

void NodeHost::sweep(AttemptId id) {
  if (!run_->swept.insert(id).second) return;
  Attempt& attempt = *attempts_.at(id);
  attempt.unlink();
  attempt.kill_keeper();
  pb::AttemptReport report = attempt.exit_record().value_or(run_->reports[id]);
  if (report.phase() != pb::AttemptReport::ENDED && !report.has_failure()) {
    *report.mutable_failure() =
        make_failure(pb::Failure::NODE, kExitRuntime, "its keeper died", to_stamp(clock_.read()));
  }
  report.set_attempt_id(raw(id));
  report.set_phase(pb::AttemptReport::ENDED);
  if (attempt.is_stuck()) report.set_survivors("pid 42");
  run_->core.on_keeper_finished(report);
  mark_adopted(id);
}

void NodeHost::mark_adopted(AttemptId id) {
  run_->being_adopted.erase(id);
  join_when_ready();
}

void NodeHost::forget(AttemptId id) {
  run_->contributions.erase(id);
  auto entry = attempts_.extract(id);
  if (!entry || !entry.mapped()->is_stuck()) return;
  // Restarting scored under a wrong store is how an admin gives ranks up, so the right one cannot learn of
  // them.
  if (run_->heard_only_wrong_store) entry.mapped()->power_off();
  forgotten_.push_back(std::move(entry.mapped()));
}

}  // namespace sc::sim
