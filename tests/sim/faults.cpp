// The faults that the simulator injects into the nodes, and what its user does meanwhile.
#include <csignal>

#include "libcomm/job/job_spec.hpp"
#include "tests/sim/scenario.hpp"

namespace sc::sim {
namespace {

constexpr std::uint32_t kMaxJobs = 8;

}  // namespace

void Scenario::cut_one_path(NodeHost& node) {
  Cable& cable = one_of(node.cables());
  const Direction direction = world_.chance(50) ? kUp : kDown;
  for_a_while(
      node.name(),
      direction == kUp ? "one path carries nothing to the watcher"
                       : "one path carries nothing from the watcher",
      [&] { cable.cut(direction); }, [&cable, direction] { cable.mend(direction); });
}

Callback Scenario::expect_loss(const NodeHost& node) {
  return [this, &node, since = world_.now()] {
    const bool has_rival = std::ranges::count(rivals_, node.name(), &NodeHost::name) > 0;
    // Messages that were under way on a slow path may have kept it alive for one more timeout.
    if (!has_rival && world_.now() - since > 3 * timeout()) referee_.expect_lost(node.name(), since);
  };
}

void Scenario::cut_node(NodeHost& node) {
  const std::uint32_t kind = world_.below(4);
  const auto each = [&node, kind](void (Cable::*act)(Direction)) {
    for (Cable& cable : node.cables()) {
      if (kind != 0) (cable.*act)(kUp);
      if (kind != 1) (cable.*act)(kDown);
    }
  };
  constexpr std::array kKinds{"it hears nothing", "it is not heard", "it is cut off", "it is cut off"};
  for_a_while(
      node.name(), kKinds.at(kind), [&] { each(&Cable::cut); },
      [each, check = expect_loss(node)] {
        check();
        each(&Cable::mend);
      });
}

// The launch reaches the node at about the time when the watcher gives the attempt up.
void Scenario::cut_at_launch(NodeHost& node) {
  pb::JobSpec spec = draw_job();
  spec.set_nodes(1);
  spec.clear_max_nodes();
  spec.add_node_list(node.name());
  spec.set_patience(0);
  submit_job(spec);
  at_next_commit_ = [this, &node] { cut_node(node); };
}

// The node comes back with ranks that it is slow to kill.
void Scenario::cut_until_keeper_stalls(NodeHost& node) {
  const Wires wires = cluster_.wires({node.name()}, cluster_.all_but({}));
  for_a_while(
      node.name(), "it is not heard", [&] { cut(wires); },
      [this, &node, wires] {
        stall_keeper(node);
        mend(wires);
      });
}

void Scenario::flap_cables(NodeHost& node) {
  Duration delay{};
  for (int cuts = 0; cuts < 4; ++cuts) {
    ++open_faults_;
    delay += world_.up_to(1500ms);
    world_.after(delay, [this, &node] {
      --open_faults_;
      cut_node(node);
    });
  }
}

void Scenario::drop_answers(NodeHost& node) {
  // A launch is sent once on a connection, so one that has lost messages must break.
  for_a_while(
      node.name(), "its answers are dropped", [&] { ++node.deafness; },
      [&node, check = expect_loss(node)] {
        check();
        --node.deafness;
        for (Cable& cable : node.cables()) cable.break_connections();
      });
}

void Scenario::slow_path(NodeHost& node) {
  Cable& cable = one_of(node.cables());
  const auto set = [&cable](Duration delay, unsigned repeats) {
    cable.extra_delay = delay;
    cable.repeat_percent = repeats;
  };
  for_a_while(
      node.name(), "one path is slow, and repeats messages", [&] { set(world_.up_to(2s), 10); },
      [set] { set(0s, 0); });
}

void Scenario::break_connections(NodeHost& node) {
  const bool of_user = world_.chance(30);
  Cable& cable = one_of(of_user ? user_.cables() : node.cables());
  for_a_while(
      of_user ? "score" : node.name(), "a connection breaks", [&] { cable.break_connections(); }, [] {});
}

void Scenario::kill_daemon(NodeHost& node) {
  for_a_while(node.name(), "scored is killed", [&] { node.kill_daemon(); }, [&node] { node.start_daemon(); });
}

void Scenario::terminate_daemon(NodeHost& node) {
  for_a_while(node.name(), "scored gets SIGTERM", [&] { node.terminate_daemon(); }, [] {});
}

// A keeper and its scored never stall together, since the lease holds only if one of them gets the CPU.
void Scenario::stall_daemon(NodeHost& node) {
  if (node.process() == nullptr || stalled_.contains(&node)) return;
  stalled_.insert(&node);
  for_a_while(
      node.name(), "scored stalls", [&] { node.process()->stall(); },
      [this, &node] {
        stalled_.erase(&node);
        if (node.process() != nullptr) node.process()->resume();
      });
}

void Scenario::stall_keeper(NodeHost& node) {
  Attempt* attempt = node.some_attempt();
  if (attempt == nullptr || attempt->keeper() == nullptr || !node.is_serving() || stalled_.contains(&node))
    return;
  stalled_.insert(&node);
  referee_.excuse_hang(attempt->launch.job_id());
  for_a_while(
      node.name(), "a keeper stalls", [&] { attempt->keeper()->stall(); },
      [this, &node] {
        stalled_.erase(&node);
        node.resume_keepers();
      });
}

void Scenario::reboot(NodeHost& node) {
  for_a_while(node.name(), "it loses power", [&] { node.power_off(); }, [&node] { node.power_on(); });
}

void Scenario::wipe_state_folder(NodeHost& node) {
  for_a_while(
      node.name(), "its state folder is wiped", [&] { node.wipe_state_folder(); },
      [&node] { node.start_daemon(); });
}

void Scenario::start_rival(NodeHost& node) {
  if (node.is_unplugged) return;
  NodeHost& rival = rivals_.emplace_back(world_, referee_, watchers_.front(), node.name(), 1, NodeHost::kRival);
  for (std::size_t index = 1; index < watchers_.size(); ++index) rival.add_watcher(watchers_[index]);
  rival.set_port(true);
  rival.on_accepted = [this, name = node.name()] {
    const Duration lately = 2 * kLongestTimeout;
    world_.require(referee_.was_troubled(name, lately) || referee_.was_troubled("scwatch", lately),
                   [&] { return fmt::format("P8: another host took the name of {}, which was well", name); });
    referee_.on_trouble(name, true);
  };
  for_a_while(
      node.name() + ":rival", "another host claims its name", [&] { rival.power_on(); },
      [this, &rival] {
        rival.power_off();
        if (!rival.on_accepted) referee_.on_trouble(rival.name(), false);
      });
}

void Scenario::flap_link(NodeHost& node) {
  for_a_while(
      node.name() + ":port", "it is down", [&] { node.set_port(false); }, [&node] { node.set_port(true); });
}

void Scenario::crash_ranks(NodeHost& node) {
  Attempt* attempt = node.some_attempt();
  if (attempt == nullptr) return;
  world_.trace(node.name(), "FAULT: ranks crash");
  attempt->exit_ranks(SIGSEGV);
}

void Scenario::make_ranks_unkillable(NodeHost& node) {
  Attempt* attempt = node.some_attempt();
  if (attempt == nullptr) return;
  world_.trace(node.name(), "FAULT: ranks become unkillable");
  attempt->make_unkillable();
}

void Scenario::hang_ranks(NodeHost& node) {
  Attempt* attempt = node.some_attempt();
  if (attempt == nullptr) return;
  world_.trace(node.name(), "FAULT: ranks hang");
  const bool hangs = attempt->hang_ranks();
  if (hangs) referee_.excuse_hang(attempt->launch.job_id());
}

void Scenario::kill_keeper(NodeHost& node) {
  Attempt* attempt = node.some_attempt();
  if (attempt == nullptr) return;
  world_.trace(node.name(), "FAULT: a keeper is killed");
  attempt->kill_keeper();
}

void Scenario::hang_mount(NodeHost& node) {
  for_a_while(node.name(), "a mount hangs", [&] { ++node.hung_mounts; }, [&node] { --node.hung_mounts; });
}

namespace {

// Makes the job's last node a client, and the others a service that it comes after.
void divide_into_roles(pb::JobSpec& spec) {
  pb::JobSpec options = spec;
  options.clear_cleanup();
  pb::JobRole& server = *spec.add_roles();
  server.set_name("server");
  server.set_is_service(true);
  server.mutable_readiness()->set_port(80);
  *server.mutable_options() = options;
  server.mutable_options()->set_nodes(spec.nodes() - 1);
  server.mutable_options()->mutable_argv()->RemoveLast();

  pb::JobRole& client = *spec.add_roles();
  client.set_name("client");
  client.add_after(0);
  *client.mutable_options() = options;
  client.mutable_options()->set_nodes(1);
  spec.clear_argv();
}

}  // namespace

pb::JobSpec Scenario::draw_job() {
  const auto workers = static_cast<std::uint32_t>(std::ranges::count(config_.nodes, false, &NodeConfig::spare));
  pb::JobSpec spec;
  spec.add_argv("work");
  spec.add_argv(std::to_string(world_.up_to(world_.chance(20) ? 100ms : 6s) / 1ms));
  const bool takes_all = world_.chance(25);
  spec.set_nodes(takes_all ? workers : 1 + world_.below(workers));
  if (!takes_all && world_.chance(30)) {
    spec.set_max_nodes(spec.nodes() + 1 + world_.below(2));
    if (world_.chance(80)) spec.set_grow_after(world_.up_to(1500ms).count());
  }
  if (world_.chance(30)) spec.set_grace_after_loss(world_.up_to(500ms).count());
  spec.set_ranks_per_node(1);
  spec.set_max_restarts(world_.chance(60) ? kRestartAlways : world_.below(3));
  spec.set_stop_signal(SIGTERM);
  spec.set_stop_grace(world_.up_to(1500ms).count());
  spec.set_detached(true);
  if (world_.chance(20)) spec.set_patience(world_.up_to(2s).count());
  if (world_.chance(10)) spec.set_time_limit(Duration(3s).count());
  if (world_.chance(30)) spec.set_hang_timeout(Duration(1s).count());
  if (world_.chance(30)) spec.set_cleanup("tidy");
  if (world_.chance(30)) spec.set_gpus_per_rank(1 + world_.below(2));
  draw_queue_options(spec);
  if (spec.nodes() > 1 && spec.max_nodes() == 0 && !is_about_queue_ && world_.chance(40))
    divide_into_roles(spec);
  return spec;
}

void Scenario::draw_queue_options(pb::JobSpec& spec) {
  const unsigned often = is_about_queue_ ? 40 : 20;
  spec.mutable_user()->set_name(world_.chance(50) ? "ann" : "bob");
  if (world_.chance(2 * often)) spec.set_priority(static_cast<int>(world_.below(3)) - 1);
  spec.set_preemptible(world_.chance(often));
  spec.set_share(world_.chance(35));
  // Only a long job shows whether it yields.
  if (is_about_queue_ && spec.preemptible() && world_.chance(30)) spec.set_argv(1, "12000");
  if (jobs_ > 0 && world_.chance(often / 3)) spec.add_after(1 + world_.below(jobs_));
  if (!world_.chance(often / 2)) return;
  pb::ArraySpec::Range& range = *spec.mutable_array()->add_ranges();
  range.set_last(1 + world_.below(4));
  range.set_step(1);
  spec.mutable_array()->set_limit(world_.below(3));
  spec.set_argv(1, std::to_string(world_.up_to(1500ms) / 1ms));
}

void Scenario::submit_job(const pb::JobSpec& spec) {
  if (jobs_ == (is_about_queue_ ? 2 : 1) * kMaxJobs) return;
  ++jobs_;
  pb::Request request;
  *request.mutable_submit() = spec;
  user_.ask(request);
}

void Scenario::submit(NodeHost& /*node*/) { submit_job(draw_job()); }

void Scenario::control_job(NodeHost& /*node*/) {
  using Control = pb::Request::ControlJob;
  constexpr std::array kVerbs{Control::CANCEL, Control::KILL,   Control::PAUSE,
                              Control::PAUSE,  Control::RESUME, Control::SIGNAL};
  pb::Request request;
  const JobId job{world_.chance(50) ? jobs_ : 1 + world_.below(jobs_)};
  request.mutable_control_job()->set_job(raw(world_.chance(15) ? task_id(job, world_.below(3)) : job));
  request.mutable_control_job()->set_verb(kVerbs.at(world_.below(kVerbs.size())));
  request.mutable_control_job()->set_signal(SIGUSR1);
  user_.ask(request);
}

void Scenario::drain(NodeHost& node) {
  pb::Request request;
  request.mutable_drain()->add_nodes(node.name());
  if (world_.chance(60)) request.mutable_drain()->set_reason("a new fan");
  user_.ask(request);
}

// The admin's word is true: every host of that name is off, and stays so until the command has ended.
void Scenario::declare_dead(NodeHost& node) {
  const auto is_live_rival = [&](const NodeHost& rival) {
    return rival.name() == node.name() && rival.has_power();
  };
  if (node.is_unplugged || std::ranges::any_of(rivals_, is_live_rival)) return;
  world_.trace(node.name(), "FAULT: it is unplugged, to be declared dead");
  node.power_off();
  node.is_unplugged = true;
  pb::Request request;
  request.mutable_drain()->add_nodes(node.name());
  request.mutable_drain()->set_reason("it is off");
  request.mutable_drain()->set_dead(true);
  const auto plug_in = [this, &node] {
    for (Cable& cable : user_.cables()) cable.break_connections();
    node.is_unplugged = false;
    node.power_on();
  };
  inject_after(timeout() / 4 + world_.up_to(2 * timeout()),
               [this, request, plug_in] { user_.ask(request, plug_in); });
}

void Scenario::restart_cluster(NodeHost& /*node*/) {
  pb::Request request;
  request.mutable_stop_cluster()->set_restart(true);
  request.mutable_stop_cluster()->set_confirmed(true);
  user_.ask(request);
}

}  // namespace sc::sim
