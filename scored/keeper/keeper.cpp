#include "scored/keeper/keeper.hpp"

#include <sys/mman.h>
#include <sys/signalfd.h>
#include <sys/timerfd.h>
#include <sys/wait.h>

#include <algorithm>

#include "libbase/os/pty.hpp"
#include "libbase/text/signals.hpp"
#include "libcomm/job/job_spec.hpp"
#include "libcomm/job/plan.hpp"
#include "scored/attempt/attempt_files.hpp"
#include "scored/keeper/launch/rank_environment.hpp"

namespace sc {

Keeper::Keeper(DaemonLink& link, pb::KeeperStart start, Fd signals, Standbys& standbys)
    : link_(link),
      standbys_(standbys),
      start_(std::move(start)),
      launch_(start_.launch()),
      mark_(attempt_mark(AttemptId{launch_.attempt_id()}, launch_.node())),
      core_(launch_),
      containment_(start_.cgroup(), getpid()),
      signals_(std::move(signals)),
      // Unlike the timeout of poll(), this timer counts the time for which the host was suspended.
      timer_(timerfd_create(CLOCK_BOOTTIME, TFD_CLOEXEC | TFD_NONBLOCK)),
      ranks_(own_ranks(launch_).count),
      memory_(launch_.min_free_memory(), launch_.joins_others()) {}

void Keeper::run(std::string rank_oom_score) {
  if (const auto prepared = prepare(std::move(rank_oom_score)); !prepared) give_up(prepared.error());
  // A keeper that was swapped out could miss the end of its lease, or act too late on a lack of memory.
  if (is_leased(launch_) || launch_.min_free_memory() > 0) mlockall(MCL_CURRENT | MCL_ONFAULT);
  while (true) {
    const TimePoint now = step();
    if (core_.may_exit()) break;
    publish(now);
    wait(next_deadline(now));
  }
  finish();
}

void Keeper::publish(TimePoint now) {
  if (auto last = output_ ? output_->take_last_records() : std::nullopt) link_.offer(std::move(*last));
  link_.publish(status(now));
}

// Reports the attempt's end. What needs no disk comes first, because `score run` may return with that report.
void Keeper::finish() {
  containment_.remove_cgroup();
  remove_mpi_files();
  if (auto last = output_ ? output_->drain(core_.report().has_failure()) : std::nullopt)
    link_.offer(std::move(*last));
  link_.publish(status(boot_now()));
  // The ranks are gone, so a slow disk can do no harm. If this write fails, scored still has the status.
  (void)AttemptFiles(start_.state_folder(), AttemptId{launch_.attempt_id()})
      .write_exit(status(boot_now()).report());
  output_.reset();
}

// Does all that is due, and returns the time at which the core had nothing more to do.
TimePoint Keeper::step() {
  for (const auto& message : link_.take_messages()) obey(message);
  TimePoint now = boot_now();
  if (link_.connected()) {
    core_.on_daemon_connected();
  } else {
    core_.on_daemon_gone(now);
  }
  if (const auto memory = memory_.step(containment_, now)) core_.on_memory(*memory, now);
  step_start(now);
  look_for_last_processes();
  if (core_.ranks_are_over()) stop_pmix_servers_if_alone();
  while (true) {
    now = boot_now();
    const auto action = core_.next_action(now);
    if (!action) break;
    carry_out(*action);
    // A pull that the freeze has held back has no deadline of its own to start it.
    if (action->kind == KeeperAction::Kind::kThaw) step_start(now);
  }
  step_containers();
  watch_roles(now);
  measure_pace(now);
  step_stacks(now);
  input_.step(now);
  imports_.step(now);
  if (core_.ranks_are_over()) standbys_.drop_all();
  if (core_.ended()) memory_.retire();
  if (core_.ended() && output_) output_->on_ranks_gone(wall_now());
  if (core_.needs_cleanup()) step_cleanup(now);
  return now;
}

TimePoint Keeper::next_deadline(TimePoint now) const {
  TimePoint next = capture_ ? capture_->deadline() : kNever;
  if (cleanup_) return std::min(next, cleanup_->next_deadline());
  next = std::min({next, core_.next_deadline(now), memory_.next_deadline(), input_.next_deadline(),
                   imports_.next_deadline()});
  if (pace_) next = std::min(next, pace_->next_deadline());
  for (const RoleRun& role : roles_) {
    if (role.progress) next = std::min(next, role.progress->core().next_deadline(now));
    if (role.readiness) next = std::min(next, role.readiness->core().next_deadline(now));
  }
  for (const ImageFetch& image : images_ | std::views::values) next = std::min(next, image.next_deadline());
  for (const RankContainer& container : containers_ | std::views::values)
    next = std::min(next, container.next_deadline());
  return next;
}

void Keeper::give_up(const Error& error) {
  core_.abandon(fmt::format("the keeper on {} {}", launch_.node(), error.message), 0s, boot_now());
}

void Keeper::note(std::string_view text) const {
  const std::string line = fmt::format("score: {}\n", text);
  [[maybe_unused]] const ssize_t ignored = write(notes_.get(), line.data(), line.size());
}

void Keeper::wait(TimePoint deadline) {
  const auto stamp = deadline == kNever ? 0 : to_stamp(deadline);
  const itimerspec when{{}, {stamp / std::nano::den, stamp % std::nano::den}};
  timerfd_settime(timer_.get(), TFD_TIMER_ABSTIME, &when, nullptr);

  PollSet ready;
  ready.add(timer_.get(), POLLIN, [] {});
  for (std::uint32_t local = 0; local < ranks_.size(); ++local) {
    ready.add(ranks_[local].pmi.get(), POLLIN, [this, local] { read_pmi(local); });
    ranks_[local].warm.watch(ready, [this](const WarmPacket& packet) { on_warm_packet(packet); });
  }
  ready.add(signals_.get(), POLLIN, [this] { on_signals(); });
  ready.add(input_.blocked_fd(), POLLOUT, [this] { input_.write_some(); });
  if (output_) ready.add(output_->progress().fd(), POLLIN, [this] { output_->progress().clear(); });
  for (RoleRun& role : roles_) {
    if (role.progress) role.progress->watch(ready);
    if (role.readiness) role.readiness->watch(ready);
    if (core_.awaits_scan() && !role.is_scan_reported) ready.add(role.scan->fd(), POLLIN, [] {});
  }
  for (ImageFetch& image : images_ | std::views::values) image.watch(ready);
  for (RankContainer& container : containers_ | std::views::values) container.watch(ready);
  if (cleanup_) cleanup_->watch(ready);
  for (auto& [index, world] : worlds_) {
    if (core_.awaits_pmix_call(index))
      ready.add(world.pmix->port_fd(), POLLIN, [this, called = index] { core_.on_pmix_call(called); });
    if (world.pmix) world.pmix->watch(ready);
  }
  copier_.watch(ready);
  door_.watch(ready, [this](Visitor visitor) { on_visit(std::move(visitor)); });
  if (capture_) capture_->watch(ready);
  link_.watch(ready);
  ready.wait(kNever);
}

void Keeper::obey(const pb::ToKeeper& message) {
  if (message.has_control()) {
    core_.on_control(message.control(), boot_now());
    copier_.give_orders(message.control().copies());
    for (ImageFetch& image : images_ | std::views::values) image.on_orders(message.control().images());
  } else if (message.has_exchange()) {
    on_gathered(message.exchange());
  } else if (message.has_input()) {
    take_input(message.input());
  } else if (message.has_window()) {
    for (const Rank& rank : ranks_)
      resize_pty(rank.terminal.get(), message.window().rows(), message.window().columns());
  } else if (message.has_output_read() && output_) {
    output_->on_read(message.output_read());
  }
}

void Keeper::take_input(const pb::Input& input) {
  const std::uint32_t local = input.rank() - own_ranks(launch_).first;
  input_.on_input(input, input.has_rank() && local < ranks_.size() ? ranks_[local].terminal.get() : -1,
                  boot_now());
}

void Keeper::carry_out(const KeeperAction& action) {
  using Kind = KeeperAction::Kind;
  const auto index = static_cast<std::uint32_t>(action.value);
  const bool stops_seat = action.kind == Kind::kSignalSeat || action.kind == Kind::kKillSeat;
  // A keeper that could not even prepare has no roles, and no processes either.
  if (stops_seat && roles_.empty()) return;
  if (stops_seat || action.kind == Kind::kSignalAll || action.kind == Kind::kKillAll) {
    // This is the last chance to look at the ranks.
    record_rank_states();
    find_open_mpich_files();
  }
  switch (action.kind) {
    case Kind::kGreet: return contribute(worlds_.at(0), core_.greeting(), Waiter::kCore);
    case Kind::kOpenPmixPort: return open_pmix_port(worlds_.at(index));
    case Kind::kStartPmixServer: return start_pmix_server(worlds_.at(index));
    case Kind::kStartRank: return start_rank(index);
    case Kind::kSteerCopier: return steer_copier(static_cast<CopierSteps::Step>(action.value));
    case Kind::kFreeze: return freeze();
    case Kind::kThaw: return thaw();
    case Kind::kSignalRanks: return signal_ranks(action.value);
    case Kind::kSignalAll: return signal_the_rest(action.value);
    case Kind::kSignalSeat: return signal_role(roles_[index], roles_[index].launch.spec().stop_signal());
    case Kind::kKillSeat: return signal_role(roles_[index], SIGKILL);
    case Kind::kKillAll: return containment_.kill_all();
    case Kind::kGiveUp: return core_.on_survivors(describe_processes(containment_.processes()));
  }
}

void Keeper::freeze() {
  containment_.freeze();
  frozen_time_.set_running(true, boot_now());
  if (core_.awaits_rest() && containment_.is_at_rest()) core_.on_at_rest();
}

void Keeper::thaw() {
  // sccopy is frozen with the ranks, and must not take that time for one in which they wrote nothing.
  frozen_time_.set_running(false, boot_now());
  pb::ToCopier message;
  message.set_frozen_time(frozen_time_.elapsed(boot_now()).count());
  copier_.send(message);
  containment_.thaw();
  wake_late_containers();
}

void Keeper::signal_ranks(int signal) {
  for (const Rank& rank : ranks_) {
    if (rank.pid > 0) kill(rank.pid, signal);
  }
  for (RankContainer& container : containers_ | std::views::values) container.signal_rank(signal);
}

void Keeper::start_rank(std::uint32_t local_rank) {
  Rank& rank = ranks_[local_rank];
  RoleRun& role = role_of(local_rank);
  const WorldRun& world = world_of(role);
  const std::uint32_t in_seat = local_rank - role.first_local;
  const bool in_container = !role.launch.spec().container_image().empty();

  Variables variables = variables_of(role, in_seat);
  world.pmix->offer(local_rank - world.first_local, variables);
  apply_findings(variables, *role.scan->findings(), in_container);
  Words environment = to_entries(variables);
  if (role.progress && in_seat == 0) role.progress->set_probe_environment(helper_environment_of(role));
  // The role may have waited for hours since the attempt's first look at its port.
  if (auto taken = in_seat == 0 ? check_port(role) : std::nullopt) core_.on_failure(std::move(*taken));
  if (role.readiness && in_seat == 0) role.readiness->set_environment(helper_environment_of(role));

  if (launch_.spec().detached() && rank.gets_input) input_.await_sender(boot_now());
  const auto offered = role.progress ? role.progress->offer_socket(in_seat, environment) : Result<>();
  const auto pid = offered.and_then([&]() -> Result<pid_t> {
    const cpu_set_t cpus = cpus_of(role.launch, in_seat);
    if (launch_.spec().warm() && start_warm(local_rank, environment, cpus)) return rank.pid;
    Words command(role.launch.spec().argv().begin(), role.launch.spec().argv().end());
    if (records_imports(local_rank)) add_recorder(rank, command, environment);
    if (!in_container) return launcher_->start(role.role, command, environment, cpus, rank.streams);
    return start_container(role, local_rank, command, environment, cpus).map([] { return pid_t{0}; });
  });
  rank.streams = {};
  rank.has_started = true;
  rank.pid = pid.value_or(0);
  rank.session = rank.pid;
  if (pid) return;
  give_up(pid.error());
  // No SIGCHLD will come, so the core would otherwise never learn that there may be no process.
  reap();
}

pid_t Keeper::first_process_of(std::uint32_t local_rank) const {
  if (!containers_.contains(local_rank)) return ranks_[local_rank].pid;
  return containers_.at(local_rank).runs() ? containers_.at(local_rank).pid() : 0;
}

void Keeper::on_signals() {
  signalfd_siginfo info{};
  while (read(signals_.get(), &info, sizeof info) == sizeof info) {
    if (info.ssi_signo == SIGCHLD) continue;
    core_.abandon(
        fmt::format("the keeper on {} got {}", launch_.node(), signal_name(static_cast<int>(info.ssi_signo))),
        info.ssi_signo == SIGQUIT ? 0s : Duration(launch_.spec().stop_grace()), boot_now());
  }
  reap();
}

void Keeper::reap() {
  // A job that sheds orphans without end must not keep the keeper from watching its lease.
  constexpr int kMaxPerTurn = 256;
  for (int reaped = 0; reaped < kMaxPerTurn; ++reaped) {
    int wait_status = 0;
    const pid_t pid = waitpid(-1, &wait_status, WNOHANG | __WALL);
    // The keeper is a subreaper, so if it has no child, it has no descendant either.
    if (pid < 0 && errno == ECHILD && containment_.containers().empty()) core_.on_no_process_left();
    if (pid <= 0) return;
    // A child shows as stopped only while one of the tracers looks at it.
    if (!WIFSTOPPED(wait_status)) on_child_exit(pid, wait_status);
  }
  // More children may be waiting, so this brings the loop back here after its next step.
  kill(getpid(), SIGCHLD);
}

void Keeper::on_child_exit(pid_t pid, int wait_status) {
  standbys_.on_child_exit(pid, wait_status);
  if (const auto warning = linger_.on_child_exit(pid, wait_status)) note(*warning);
  if (const auto how = copier_.on_child_exit(pid, wait_status)) core_.on_copier_exit(*how, boot_now());
  for (const WorldRun& world : worlds_ | std::views::values) {
    if (world.pmix) world.pmix->on_child_exit(pid, wait_status);
  }
  for (const RoleRun& role : roles_) {
    if (role.progress) role.progress->on_child_exit(pid, wait_status, boot_now());
    if (role.readiness) role.readiness->on_child_exit(pid, wait_status, boot_now());
  }
  for (ImageFetch& image : images_ | std::views::values) image.on_child_exit(pid, wait_status);
  for (RankContainer& container : containers_ | std::views::values) container.on_child_exit(pid, wait_status);
  if (const auto remark = cleanup_ ? cleanup_->on_child_exit(pid, wait_status) : std::nullopt) note(*remark);

  const auto rank = std::ranges::find(ranks_, pid, &Rank::pid);
  if (rank == ranks_.end()) return;
  rank->pid = 0;
  on_rank_exit(static_cast<std::uint32_t>(rank - ranks_.begin()), wait_status);
}

void Keeper::on_rank_exit(std::uint32_t local_rank, int wait_status) {
  RoleRun& role = role_of(local_rank);
  WorldRun& world = world_of(role);
  if (auto failure = launcher_->take_failure(boot_now())) core_.on_failure(std::move(*failure));
  // What the rank last told MPI may explain its exit, and only the first failure counts.
  read_pmi(local_rank);
  world.pmix->catch_up();

  const ScriptVerdict& script = role.scan->findings()->script;
  if (WIFEXITED(wait_status) && wait_status != 0 && !script.fault.empty() && !role.is_script_explained) {
    role.is_script_explained = true;
    note(fmt::format("{} on {} may have failed because {}", printable(script.program, 500), launch_.node(),
                     script.fault));
  }

  core_.on_rank_exit(local_rank, wait_status, boot_now(), wait_status != 0 && memory_.kernel_just_killed());
  if (role.progress) role.progress->on_rank_exit(local_rank - role.first_local, boot_now());
  // A service that is stopped at the end of the job has no chance to leave MPI in good order.
  if (core_.seat(role.seat).is_dismissed()) return;
  carry_out(world, world.pmix->on_rank_exit(local_rank - world.first_local), Waiter::kPmix);
  carry_out(world, world.pmi.on_rank_exit(local_rank - world.first_local), Waiter::kPmi);
}

pb::KeeperStatus Keeper::status(TimePoint now) const {
  pb::KeeperStatus status = core_.status();
  for (const RoleRun& role : roles_) {
    if (!role.progress) continue;
    pb::Progress& progress = *status.mutable_report()->add_progress();
    progress = role.progress->core().report(now);
    progress.set_role(role.role);
  }
  for (const ImageFetch& image : images_ | std::views::values) {
    if (const auto found = image.steps().report(); found && !core_.ranks_are_over())
      *status.mutable_report()->add_images() = *found;
  }
  status.mutable_report()->set_awaits_images(!images_.empty() && !has_images_ && !core_.ranks_are_over());
  status.mutable_report()->set_rank_states(rank_states_);
  if (launch_.spec().has_folders()) *status.mutable_report()->mutable_copies() = copy_report_;
  if (pace_ && !pace_->report().least_waiting().empty())
    *status.mutable_report()->mutable_pace() = pace_->report();
  status.mutable_report()->mutable_imports()->Add(imports_.settled().begin(), imports_.settled().end());
  status.set_pid(getpid());
  status.set_cgroup(start_.cgroup());
  status.set_output_written(output_ ? output_->written() : 0);
  status.set_input_taken(input_.taken());
  status.set_input_sender(input_.sender());
  status.set_door(door_.name());
  return status;
}

}  // namespace sc
