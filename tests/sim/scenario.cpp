#include "tests/sim/scenario.hpp"

namespace sc::sim {
namespace {

constexpr Duration kRecoveryLimit = 10min;
// Once all is mended, a few takeovers may still follow from what was under way.
constexpr std::uint32_t kMaxLateTakeovers = 6;

void report_two_gpus(pb::Heartbeat& heartbeat) {
  heartbeat.set_hardware_id(1);
  for (const char* id : {"0", "1"}) heartbeat.mutable_hardware()->add_gpus()->set_id(id);
}

}  // namespace

Scenario::Scenario(std::uint64_t seed, std::uint32_t nodes, bool tracing)
    : world_(seed, tracing),
      referee_(world_),
      config_(draw_config(store_of(seed), nodes)),
      is_about_queue_(world_.chance(20)),
      cluster_(world_, referee_, config_,
               config_.elects_leader() && world_.chance(70) ? 1 : 1 + world_.below(2)) {
  // A race that is a few microseconds wide on a fast cluster is easy to hit on a slow one.
  const Duration cable_delay = world_.chance(30) ? 30ms : 200us;
  if (world_.chance(30)) {
    watchers_.front().usual_disk_delay = 500ms;
    // A site's etcd gives every proof, so it must be quick enough for the shortest timeout.
    cluster_.etcd.usual_delay = config_.runs_own_etcd() ? 100ms : 20ms;
  }
  const Duration takeover_cost = config_.elects_leader() && world_.chance(10) ? world_.up_to(1500ms) : 0s;
  for (WatchHost& watcher : watchers_) watcher.takeover_cost = takeover_cost;
  for (NodeHost& node : nodes_) {
    node.set_port(true);
    node.on_heartbeat = report_two_gpus;
    for (Cable& cable : node.cables()) cable.usual_delay = cable_delay;
  }
  draw_faults();
}

void Scenario::draw_faults() {
  if (is_about_queue_) {
    faults_.assign(12, &Scenario::submit);
    faults_.insert(faults_.end(), {&Scenario::control_job, &Scenario::crash_ranks, &Scenario::kill_watcher,
                                   &Scenario::stall_watcher});
    return;
  }
  // Each run uses only some kinds of fault, and so meets more of their combinations than an even mix would.
  const auto draw = [this](unsigned percent, std::initializer_list<Fault> kinds) {
    for (const Fault fault : kinds)
      faults_.insert(faults_.end(), world_.chance(percent) ? 1 + world_.below(3) : 0, fault);
  };
  const unsigned usual = config_.elects_leader() ? 20 : 35;
  draw(usual, {&Scenario::cut_one_path, &Scenario::cut_node, &Scenario::cut_at_launch,
               &Scenario::cut_until_keeper_stalls, &Scenario::flap_cables, &Scenario::drop_answers,
               &Scenario::slow_path, &Scenario::break_connections, &Scenario::flap_link});
  draw(usual, {&Scenario::kill_daemon, &Scenario::terminate_daemon, &Scenario::stall_daemon, &Scenario::reboot,
               &Scenario::wipe_state_folder, &Scenario::start_rival, &Scenario::hang_mount,
               &Scenario::crash_ranks, &Scenario::make_ranks_unkillable, &Scenario::hang_ranks,
               &Scenario::kill_keeper, &Scenario::stall_keeper});
  draw(usual,
       {&Scenario::cut_watcher, &Scenario::kill_watcher, &Scenario::retune_watcher, &Scenario::change_spares,
        &Scenario::stall_watcher, &Scenario::slow_disk, &Scenario::slow_launches});
  draw(usual, {&Scenario::submit, &Scenario::control_job, &Scenario::drain, &Scenario::declare_dead,
               &Scenario::restart_cluster});
  if (config_.elects_leader()) {
    draw(50, {&Scenario::stall_etcd, &Scenario::lose_etcd_messages, &Scenario::kill_host, &Scenario::cut_pair,
              &Scenario::hold_up_heartbeats, &Scenario::split, &Scenario::split_before_submit,
              &Scenario::split_with_late_answers, &Scenario::split_at_launch});
  } else {
    draw(35, {&Scenario::swap_store, &Scenario::fail_disk});
  }
  faults_.push_back(&Scenario::submit);
}

Config Scenario::draw_config(std::string_view store, std::uint32_t nodes) {
  Config config;
  config.watchers = {{"scwatch"}};
  if (store != "sqlite") config.watchers = {{"w1"}, {"w2"}, {"w3"}};
  if (store == "site") config.watch.etcd.endpoints = {{"etcd"}};
  if (store == "site" && world_.chance(50)) config.watchers.pop_back();
  config.watch.timeout = world_.chance(15) ? kLongestTimeout : 1s;
  config.watch.heartbeat = config.watch.timeout / (4 + world_.below(3));
  if (config.watch.timeout == kLongestTimeout) config.watch.idle_heartbeat = config.watch.timeout / 3;
  config.watch.patience = world_.chance(30) ? 0s : world_.up_to(2s);
  config.watch.kill_timeout = 1s;
  config.watch.time_slice = 100ms + world_.up_to(1s);
  config.watch.on_timeout = world_.chance(10) ? OnTimeout::kCluster : OnTimeout::kJob;
  if (world_.chance(20)) config.watch.fence_command = {"fence", "{node}"};
  if (world_.chance(20)) config.watch.revive_command = {"revive", "{node}"};
  config.links.stable_for = world_.up_to(500ms);
  config.links.deadline = 2s;
  const std::uint32_t workers = nodes != 0 ? nodes : 2 + world_.below(3);
  // Without a spare, a job that needs every node has no lease.
  const std::uint32_t spares = world_.chance(50) ? 0 : 1 + world_.below(2);
  for (std::uint32_t number = 1; number <= workers + spares; ++number) {
    const std::string name = fmt::format("n{}", number);
    config.nodes.push_back({name, {{name, kNodePort}}, kSlotsPerNode, number > workers, Words{"fabric0"}});
  }
  return config;
}

void Scenario::begin_site_command(WatchHost& watcher, const watch_effect::RunCommand& command) {
  // A watcher can be replaced while the answer to its commit is on its way. That commit has told the successor.
  world_.require(!watcher.is_replaced() || watcher.has_just_committed(), [&] {
    return fmt::format("P9: {} runs {} after it was replaced", watcher.name(), command.words.front());
  });
  world_.require(!is_only_watcher_cut_off_ || command.words.front() != "fence", [&] {
    return fmt::format("a false alarm: {} is fenced for the watcher's own cable", command.words.at(1));
  });
  // The command takes effect a little later, even if the watcher has died by then.
  world_.after(world_.up_to(500ms), [this, command, report = watcher.reporter_for(command.id)] {
    report(run_site_command(command.words) ? Result<>() : fail("it exited with status 1"));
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

Duration Scenario::timeout() {
  const WatchHost* leader = cluster_.leader();
  return (leader != nullptr ? *leader : watchers_.front()).config.watch.timeout;
}

WatchHost& Scenario::some_watcher() {
  WatchHost* leader = cluster_.leader();
  return leader != nullptr && world_.chance(50) ? *leader : one_of(watchers_);
}

Duration Scenario::draw_length() {
  if (world_.chance(25)) return world_.up_to(timeout() / 10);
  return world_.chance(50) ? timeout() / 2 + world_.up_to(timeout()) : world_.up_to(5 * timeout());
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

bool Scenario::is_calm() {
  return open_faults_ == 0 && !referee_.was_troubled("scwatch", 1s) &&
         std::ranges::all_of(nodes_, [this](const NodeHost& node) {
           return referee_.counts_as_up(node.name()) && !referee_.was_troubled(node.name(), 1s);
         });
}

void Scenario::inject() {
  is_only_watcher_cut_off_ = false;
  const Fault fault = one_of(faults_);
  (this->*fault)(one_of(nodes_));
}

void Scenario::inject_after(Duration delay, Callback fault) {
  ++open_faults_;
  world_.after(delay, [this, fault = std::move(fault)] {
    --open_faults_;
    fault();
  });
}

// This follows a commit or a takeover. That is when a decision goes out, so the fault hits it halfway.
void Scenario::maybe_inject_soon() {
  if (timed_faults_ == 0 || !world_.chance(30)) return;
  --timed_faults_;
  inject_after(world_.up_to(300us), [this] { inject(); });
}

void Scenario::on_commit() {
  if (at_next_commit_) inject_after(0s, std::exchange(at_next_commit_, {}));
  maybe_inject_soon();
}

// Does what an admin would: reboots nodes with stuck ranks, lifts drains and quarantines, and resumes all jobs.
// Only the admin can say that a rival host is off for good.
void Scenario::heal() {
  for (const NodeHost& rival : rivals_) {
    if (referee_.describe_unfinished().find("--dead") == std::string::npos) break;
    declare_dead(*std::ranges::find(nodes_, rival.name(), &NodeHost::name));
  }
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

std::string Scenario::describe_unfinished() {
  if (cluster_.count_leaders() != 1) return fmt::format("P9: {} watchers lead", cluster_.count_leaders());
  if (config_.elects_leader() && world_.now() < took_over_at_ + timeout()) return "P9: no leader lasts";
  return user_.is_waiting() ? "P4: a request has no answer" : referee_.describe_unfinished();
}

void Scenario::watch_queue() {
  referee_.queue().look_for_inversion(is_calm() && cluster_.count_leaders() == 1);
  world_.after(250ms, [this] { watch_queue(); });
}

std::string Scenario::run() {
  timed_faults_ = world_.below(20);
  cluster_.etcd.on_takeover = [this] { on_takeover(); };
  for (WatchHost& watcher : watchers_) {
    watcher.on_commit = [this] { on_commit(); };
    watcher.on_command = [this, &watcher](const auto& command) { begin_site_command(watcher, command); };
  }
  cluster_.power_on();
  if (is_about_queue_) {
    Words workers;
    for (const NodeConfig& node : config_.nodes) {
      if (!node.spare) workers.push_back(node.name);
    }
    referee_.queue().judge_order_on(workers);
    watch_queue();
  }
  submit(nodes_.front());
  for (std::uint32_t faults = 5 + world_.below(20); faults > 0; --faults) {
    // Faults come in bursts, so that one lands in the recovery from another.
    world_.run_for(world_.up_to(world_.chance(40) ? 20ms : 1500ms));
    inject();
  }
  timed_faults_ = 0;
  at_next_commit_ = nullptr;
  while (open_faults_ > 0 && world_.violation().empty()) world_.run_for(100ms);
  is_healed_ = true;
  world_.trace("", "everything is mended");
  takeovers_ = 0;
  took_over_at_ = world_.now();
  const auto unfinished = [this] { return describe_unfinished(); };
  const TimePoint deadline = world_.now() + kRecoveryLimit;
  for (unsigned round = 0; world_.violation().empty() && !unfinished().empty(); ++round) {
    world_.require(world_.now() < deadline, unfinished);
    world_.require(takeovers_ <= kMaxLateTakeovers, [] { return "P9: the takeovers do not end"; });
    if (round % 20 == 0 && !user_.is_waiting()) heal();
    world_.run_for(500ms);
  }
  return world_.violation();
}

}  // namespace sc::sim
