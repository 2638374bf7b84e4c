#include "tests/sim/scenario.hpp"

namespace sc::sim {
namespace {

constexpr Duration kRecoveryLimit = 3min;

}  // namespace

Scenario::Scenario(std::uint64_t seed, std::uint32_t nodes, bool tracing)
    : world_(seed, tracing),
      referee_(world_),
      watcher_(world_, referee_, draw_config(nodes)),
      user_(world_, watcher_) {
  const std::size_t paths = 1 + world_.below(2);
  // A race that is a few microseconds wide on a fast cluster is easy to hit on a slow one.
  const Duration cable_delay = world_.chance(30) ? 30ms : 200us;
  if (world_.chance(30)) watcher_.usual_disk_delay = 500ms;
  for (const auto& node : watcher_.config.nodes) {
    NodeHost& host = nodes_.emplace_back(world_, referee_, watcher_, node.name, paths);
    host.set_port(true);
    for (Cable& cable : host.cables()) cable.usual_delay = cable_delay;
  }
  // Each run uses only some kinds of fault, and so meets more of their combinations than an even mix would.
  for (const Fault fault :
       {&Scenario::cut_one_path,      &Scenario::cut_node,       &Scenario::flap_cables,
        &Scenario::drop_answers,      &Scenario::cut_watcher,    &Scenario::slow_path,
        &Scenario::break_connections, &Scenario::kill_daemon,    &Scenario::terminate_daemon,
        &Scenario::stall_daemon,      &Scenario::reboot,         &Scenario::start_rival,
        &Scenario::flap_link,         &Scenario::crash_ranks,    &Scenario::make_ranks_unkillable,
        &Scenario::hang_ranks,        &Scenario::kill_keeper,    &Scenario::stall_keeper,
        &Scenario::kill_watcher,      &Scenario::retune_watcher, &Scenario::swap_store,
        &Scenario::stall_watcher,     &Scenario::slow_disk,      &Scenario::slow_launches,
        &Scenario::hang_mount,        &Scenario::fail_disk,      &Scenario::submit,
        &Scenario::control_job,       &Scenario::drain,          &Scenario::restart_cluster}) {
    faults_.insert(faults_.end(), world_.chance(35) ? 1 + world_.below(3) : 0, fault);
  }
  faults_.push_back(&Scenario::submit);
}

Config Scenario::draw_config(std::uint32_t nodes) {
  Config config;
  config.watch.timeout = world_.chance(15) ? kLongestTimeout : 1s;
  config.watch.heartbeat = config.watch.timeout / (4 + world_.below(3));
  config.watch.patience = world_.chance(30) ? 0s : world_.up_to(2s);
  config.watch.kill_timeout = 1s;
  config.watch.on_timeout = world_.chance(10) ? OnTimeout::kCluster : OnTimeout::kJob;
  if (world_.chance(20)) config.watch.fence_command = {"fence", "{node}"};
  if (world_.chance(20)) config.watch.revive_command = {"revive", "{node}"};
  config.links.stable_for = world_.up_to(500ms);
  config.links.deadline = 2s;
  const std::uint32_t workers = nodes != 0 ? nodes : 2 + world_.below(3);
  const std::uint32_t spares = world_.below(3);
  for (std::uint32_t number = 1; number <= workers + spares; ++number) {
    const std::string name = fmt::format("n{}", number);
    config.nodes.push_back({name, {{name, kNodePort}}, 2, number > workers, Words{"fabric0"}});
  }
  return config;
}

void Scenario::begin_site_command(const watch_effect::RunCommand& command) {
  world_.require(!is_only_watcher_cut_off_ || command.words.front() != "fence", [&] {
    return fmt::format("a false alarm: {} is fenced for the watcher's own cable", command.words.at(1));
  });
  // The command takes effect a little later, even if the watcher has died by then.
  world_.after(world_.up_to(500ms), [this, command, deliver = watcher_.process()->inbox()] {
    const Result<> outcome = run_site_command(command.words) ? Result<>() : fail("it exited with status 1");
    deliver(
        [this, id = command.id, outcome] { watcher_.core()->on_command_done(id, outcome, watcher_.now()); });
  });
}

bool Scenario::run_site_command(const Words& command) {
  if (!is_healed_ && world_.chance(30)) return false;
  for (auto* hosts : {&nodes_, &rivals_}) {
    for (NodeHost& node : *hosts) {
      if (node.name() != command.at(1)) continue;
      if (command.front() == "revive") node.start_daemon();
      if (command.front() != "fence") continue;
      node.power_off();
      if (hosts == &nodes_) world_.after(world_.up_to(3s), [&node] { node.power_on(); });
    }
  }
  return true;
}

Duration Scenario::draw_length() {
  const Duration timeout = watcher_.config.watch.timeout;
  if (world_.chance(25)) return world_.up_to(timeout / 10);
  return world_.chance(50) ? timeout / 2 + world_.up_to(timeout) : world_.up_to(5 * timeout);
}

void Scenario::for_a_while(const std::string& who, std::string_view what, const Callback& begin, Callback end) {
  const Duration length = draw_length();
  world_.trace(who, "FAULT for {} ms: {}", length / 1ms, what);
  ++open_faults_;
  referee_.on_trouble(who, true);
  begin();
  world_.after(length, [this, who, end = std::move(end)] {
    --open_faults_;
    referee_.on_trouble(who, false);
    end();
  });
}

void Scenario::set_timeout(Duration timeout) {
  watcher_.config.watch.timeout = timeout;
  watcher_.config.watch.heartbeat = timeout / 4;
}

bool Scenario::is_calm() {
  return open_faults_ == 0 && !referee_.was_troubled("scwatch", 1s) &&
         std::ranges::all_of(nodes_, [this](const NodeHost& node) {
           return referee_.counts_as_up(node.name()) && !referee_.was_troubled(node.name(), 1s);
         });
}

void Scenario::inject() {
  is_only_watcher_cut_off_ = false;
  const Fault fault = faults_[world_.below(faults_.size())];
  (this->*fault)(nodes_[world_.below(nodes_.size())]);
}

// May inject a fault right after a commit. That is when a decision goes out, so the fault hits it halfway.
void Scenario::on_commit() {
  if (faults_at_commits_ == 0 || !world_.chance(30)) return;
  --faults_at_commits_;
  ++open_faults_;
  world_.after(world_.up_to(300us), [this] {
    --open_faults_;
    inject();
  });
}

// Does what an admin would: reboots nodes with stuck ranks, lifts drains and quarantines, and resumes all jobs.
void Scenario::heal() {
  pb::Request request;
  for (NodeHost& node : nodes_) {
    if (node.has_stuck_ranks()) node.power_off();
    node.power_on();
    request.mutable_drain()->add_nodes(node.name());
  }
  user_.ask(request);
  for (std::uint32_t job = 1; job <= jobs_; ++job) {
    request.mutable_control_job()->set_job(job);
    request.mutable_control_job()->set_verb(pb::Request::ControlJob::RESUME);
    user_.ask(request);
  }
}

std::string Scenario::run() {
  faults_at_commits_ = world_.below(20);
  watcher_.on_commit = [this] { on_commit(); };
  watcher_.on_command = [this](const watch_effect::RunCommand& command) { begin_site_command(command); };
  watcher_.start();
  for (NodeHost& node : nodes_) node.power_on();
  submit(nodes_.front());
  for (std::uint32_t faults = 5 + world_.below(20); faults > 0; --faults) {
    // Faults come in bursts, so that one lands in the recovery from another.
    world_.run_for(world_.up_to(world_.chance(40) ? 20ms : 1500ms));
    inject();
  }
  faults_at_commits_ = 0;
  while (open_faults_ > 0 && world_.violation().empty()) world_.run_for(100ms);
  is_healed_ = true;
  world_.trace("", "everything is mended");
  const auto unfinished = [this] {
    return user_.is_waiting() ? "P4: a request has no answer" : referee_.describe_unfinished();
  };
  const TimePoint deadline = world_.now() + kRecoveryLimit;
  for (unsigned round = 0; world_.violation().empty() && !unfinished().empty(); ++round) {
    world_.require(world_.now() < deadline, unfinished);
    if (round % 20 == 0 && !user_.is_waiting()) heal();
    world_.run_for(500ms);
  }
  return world_.violation();
}

}  // namespace sc::sim
