#include "scored/keeper/keeper.hpp"

#include <netinet/in.h>
#include <sys/mman.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/timerfd.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>

#include "libbase/exit_codes.hpp"
#include "libbase/os/random.hpp"
#include "libbase/text/signals.hpp"
#include "libcomm/job/job_spec.hpp"
#include "libcomm/job/plan.hpp"
#include "scored/attempt/attempt_files.hpp"
#include "scored/attempt/job_account.hpp"
#include "scored/keeper/launch/host_variables.hpp"
#include "scored/keeper/launch/rank_environment.hpp"
#include "scored/keeper/progress/rank_states.hpp"

namespace sc {
namespace {

// Finds a port for MASTER_PORT. It lies below the ephemeral range, so that no outgoing connection takes it
// before rank 0 listens on it.
Result<std::uint16_t> find_free_port() {
  for (int tries = 0; tries < 100; ++tries) {
    const auto port = static_cast<std::uint16_t>(20000 + random_id() % 12000);
    const sockaddr_in address{AF_INET, htons(port), {INADDR_ANY}, {}};
    const Fd trial(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
    if (bind(trial.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0) return port;
  }
  return fail_errno("cannot find a free port for MASTER_PORT");
}

}  // namespace

Keeper::Keeper(DaemonLink& link, pb::KeeperStart start, Fd signals)
    : link_(link),
      start_(std::move(start)),
      launch_(start_.launch()),
      mark_(attempt_mark(AttemptId{launch_.attempt_id()}, launch_.node())),
      core_(launch_),
      pmi_(launch_),
      containment_(start_.cgroup(), getpid()),
      signals_(std::move(signals)),
      // Unlike the timeout of poll(), this timer counts the time for which the host was suspended.
      timer_(timerfd_create(CLOCK_BOOTTIME, TFD_CLOEXEC | TFD_NONBLOCK)),
      ranks_(own_ranks(launch_).count),
      memory_(launch_.min_free_memory()) {}

void Keeper::run(std::string rank_oom_score) {
  if (const auto prepared = prepare(std::move(rank_oom_score)); !prepared) give_up(prepared.error());
  // A keeper that was swapped out could miss the end of its lease, or act too late on a lack of memory.
  if (is_leased(launch_) || launch_.min_free_memory() > 0) mlockall(MCL_CURRENT | MCL_ONFAULT);
  while (true) {
    const TimePoint now = step();
    if (core_.may_exit()) break;
    wait(next_deadline(now));
  }
  // The ranks are gone, so a slow disk can do no harm. If this write fails, scored still has the status.
  (void)AttemptFiles(start_.state_folder(), AttemptId{launch_.attempt_id()})
      .write_exit(status(boot_now()).report());
  output_.reset();
  containment_.remove_cgroup();
  remove_mpi_files();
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
  if (core_.awaits_scan() && scan_->findings() != nullptr) report_scan(*scan_->findings(), now);
  if (pmix_ && core_.ranks_are_over()) pmix_->stop_server_if_alone();
  while (true) {
    now = boot_now();
    const auto action = core_.next_action(now);
    if (!action) break;
    carry_out(*action);
  }
  step_containers();
  watch_progress(now);
  if (core_.ended()) memory_.retire();
  if (core_.needs_cleanup()) step_cleanup(now);
  link_.publish(status(now));
  return now;
}

void Keeper::report_scan(const JobFindings& found, TimePoint now) {
  std::optional<pb::Failure> obstacle;
  if (found.script.exit_code != 0) {
    obstacle = make_failure(pb::Failure::CANNOT_START, found.script.exit_code,
                            fmt::format("cannot run {} on {}: {}", printable(found.script.program, 500),
                                        launch_.node(), found.script.fault),
                            to_stamp(now));
  }
  core_.on_scanned(found.command.mpi, std::move(obstacle));
}

TimePoint Keeper::next_deadline(TimePoint now) const {
  if (cleanup_) return cleanup_->next_deadline();
  TimePoint next = std::min(core_.next_deadline(now), memory_.next_deadline());
  if (progress_) next = std::min(next, progress_->core().next_deadline(now));
  for (const RankContainer& container : containers_) next = std::min(next, container.next_deadline());
  return next;
}

Result<> Keeper::prepare(std::string rank_oom_score) {
  if (!timer_ || !signals_) return fail("cannot make a timer");
  auto account = account_for(launch_.spec().user());
  if (!account) {
    core_.on_failure(
        make_failure(pb::Failure::CANNOT_START, kExitRuntime,
                     fmt::format("cannot run the job on {}: {}", launch_.node(), account.error().message),
                     to_stamp(boot_now())));
    return {};
  }
  fit_variables_to_host(*start_.mutable_launch()->mutable_spec(), *account);
  if (launch_.spec().has_folders()) {
    const auto folder = prepare_job_folder(launch_, *account, *start_.mutable_launch()->mutable_spec());
    if (!folder) return fail("has no place for the job's folders: {}", folder.error().message);
    job_folder_ = *folder;
  }
  auto launcher = RankLauncher::make(start_, std::move(rank_oom_score), std::move(*account));
  if (!launcher) return fail(launcher.error());
  launcher_ = std::make_unique<RankLauncher>(std::move(*launcher));
  if (start_.has_inherited_failure()) {
    core_.replace_dead_keeper(start_.inherited_failure(), boot_now());
    return {};
  }

  linger_.secure(launcher_->uid());
  // The scan runs beside the rest of this, unless the files that it reads have yet to come.
  if (!launch_.spec().has_folders()) scan_ = std::make_unique<JobScan>(launch_.spec(), *launcher_);
  pmix_ = std::make_unique<PmixService>(launch_, *launcher_, pmix_handlers());
  if (watches_progress(launch_.spec()))
    progress_ = std::make_unique<ProgressMonitor>(launch_, core_.rank_of(0), *launcher_);
  if (auto opened = open_streams(); !opened) return opened;

  // This check may block, which is safe since no rank runs yet. If it fails, this node never joins round 0, and
  // the other nodes wait until the watcher stops them.
  if (auto failure = launcher_->check_directory(boot_now())) {
    core_.on_failure(std::move(*failure));
    return {};
  }
  if (!launch_.spec().has_folders()) return await_scan();
  core_.require_copier();
  return {};
}

Result<> Keeper::await_scan() {
  const auto port = launch_.position() == 0 ? find_free_port() : 0;
  return port.map([this](std::uint16_t number) { core_.on_prepared(number, boot_now()); });
}

// Makes the pipes and PMI sockets of all ranks, and starts the thread that reads their output.
Result<> Keeper::open_streams() {
  std::optional<LinePattern> pattern;
  if (!launch_.spec().progress_regex().empty()) {
    auto compiled = LinePattern::compile(launch_.spec().progress_regex());
    if (!compiled) return fail("finds that --progress-regex {}", compiled.error().message);
    pattern = std::move(*compiled);
  }

  const bool attached = !launch_.spec().detached();
  std::vector<OutputPump::Source> sources;
  for (std::uint32_t local = 0; local < ranks_.size(); ++local) {
    Rank& rank = ranks_[local];
    for (const bool is_error : {false, true}) {
      auto pipe = make_pipe();
      if (!pipe) return fail(pipe.error());
      Fd& stream = is_error ? rank.streams.errors : rank.streams.output;
      stream = std::move(pipe->write_end);
      sources.push_back({std::move(pipe->read_end), LineAssembler(core_.rank_of(local), is_error), pattern});
    }
    if (!offers_pmi(launch_)) continue;
    std::array<int, 2> ends{};
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
      return fail_errno("cannot make a socket");
    rank.pmi.reset(ends[0]);
    rank.streams.pmi.reset(ends[1]);
  }
  auto notes = make_pipe();
  if (!notes) return fail(notes.error());
  notes_ = std::move(notes->write_end);
  set_nonblocking(notes_.get());
  sources.push_back({std::move(notes->read_end), LineAssembler(core_.rank_of(0), true)});
  if (attached && launch_.position() == 0) {
    auto pipe = make_pipe();
    if (!pipe) return fail(pipe.error());
    ranks_.front().streams.input = std::move(pipe->read_end);
    input_ = RankInput(std::move(pipe->write_end));
  }
  output_ = std::make_unique<OutputPump>(std::move(sources), start_.state_folder(), launch_);
  return {};
}

void Keeper::give_up(const Error& error) {
  core_.abandon(fmt::format("the keeper on {} {}", launch_.node(), error.message), 0s, boot_now());
}

void Keeper::note(std::string_view text) const {
  const std::string line = fmt::format("score: {}\n", text);
  [[maybe_unused]] const ssize_t ignored = write(notes_.get(), line.data(), line.size());
}

void Keeper::watch_progress(TimePoint now) {
  if (!progress_ || !output_) return;
  progress_->step(core_.ranks_run() && !output_->holds_ranks_up(), output_->progress_count(), now);
  if (core_.ranks_are_over()) progress_->stop_probe();
}

// Records what the ranks are doing. Only the watcher knows whether a stop is for a hang, so this precedes every
// stop of a job whose progress is watched.
void Keeper::record_rank_states() {
  if (!progress_ || !rank_states_.empty()) return;
  Pids pids;
  for (const Rank& rank : ranks_) pids.push_back(rank.pid);
  std::ranges::transform(containers_, pids.begin(), &RankContainer::pid);
  rank_states_ = describe_ranks(pids, core_.rank_of(0));
  if (!progress_->core().report(boot_now()).probe_failure().empty())
    note("the probe " + progress_->probe_failure());
}

void Keeper::wait(TimePoint deadline) {
  const auto stamp = deadline == kNever ? 0 : to_stamp(deadline);
  const itimerspec when{{}, {stamp / std::nano::den, stamp % std::nano::den}};
  timerfd_settime(timer_.get(), TFD_TIMER_ABSTIME, &when, nullptr);

  PollSet ready;
  ready.add(timer_.get(), POLLIN, [] {});
  for (std::uint32_t local = 0; local < ranks_.size(); ++local) {
    ready.add(ranks_[local].pmi.get(), POLLIN, [this, local] { read_pmi(local); });
  }
  ready.add(signals_.get(), POLLIN, [this] { on_signals(); });
  ready.add(input_.blocked_fd(), POLLOUT, [this] { input_.write_some(); });
  if (output_) ready.add(output_->progress().fd(), POLLIN, [this] { output_->progress().clear(); });
  if (progress_) progress_->watch(ready);
  for (RankContainer& container : containers_) container.watch(ready);
  if (cleanup_) cleanup_->watch(ready);
  if (core_.awaits_scan()) ready.add(scan_->fd(), POLLIN, [] {});
  if (core_.awaits_pmix_call()) ready.add(pmix_->port_fd(), POLLIN, [this] { core_.on_pmix_call(); });
  if (pmix_) pmix_->watch(ready);
  copier_.watch(ready);
  link_.watch(ready);
  ready.wait(kNever);
}

void Keeper::obey(const pb::ToKeeper& message) {
  if (message.has_control()) {
    core_.on_control(message.control(), boot_now());
    copier_.give_orders(message.control().copies());
  } else if (message.has_exchange()) {
    on_gathered(message.exchange());
  } else if (message.has_input()) {
    input_.on_input(message.input());
  } else if (message.has_output_read() && output_) {
    output_->on_read(message.output_read());
  }
}

void Keeper::carry_out(const KeeperAction& action) {
  using Kind = KeeperAction::Kind;
  if (action.kind == Kind::kSignalAll || action.kind == Kind::kKillAll) {
    // This is the last chance to look at the ranks.
    record_rank_states();
    find_open_mpich_files();
  }
  switch (action.kind) {
    case Kind::kGreet: return contribute(core_.greeting(), Waiter::kCore);
    case Kind::kOpenPmixPort: return open_pmix_port();
    case Kind::kStartPmixServer: return start_pmix_server();
    case Kind::kStartRank: return start_rank(static_cast<std::uint32_t>(action.value));
    case Kind::kSteerCopier: return steer_copier(static_cast<CopierSteps::Step>(action.value));
    case Kind::kFreeze: return containment_.freeze();
    case Kind::kThaw: return thaw();
    case Kind::kSignalRanks: return signal_ranks(action.value);
    case Kind::kSignalAll: return containment_.signal_all(action.value);
    case Kind::kKillAll: return containment_.kill_all();
    case Kind::kGiveUp: return core_.on_survivors(describe_processes(containment_.processes()));
  }
}

void Keeper::thaw() const {
  containment_.thaw();
  wake_late_containers();
}

void Keeper::signal_ranks(int signal) {
  for (const Rank& rank : ranks_) {
    if (rank.pid > 0) kill(rank.pid, signal);
  }
  for (RankContainer& container : containers_) container.signal_rank(signal);
}

void Keeper::start_rank(std::uint32_t local_rank) {
  Rank& rank = ranks_[local_rank];
  Variables variables = rank_variables(launch_, local_rank, core_.master_port());
  pmix_->offer(local_rank, variables);
  apply_findings(variables, *scan_->findings(), !launch_.spec().container_image().empty());
  Words environment = to_entries(variables);
  if (progress_ && local_rank == 0)
    progress_->set_probe_environment(helper_environment(launch_, core_.master_port()));
  const auto offered = progress_ ? progress_->offer_socket(local_rank, environment) : Result<>();
  const auto pid = offered.and_then([&] {
    if (launch_.spec().container_image().empty()) return launcher_->start(environment, rank.streams);
    return start_container(local_rank, environment).map([] { return pid_t{0}; });
  });
  rank.streams = {};
  rank.pid = pid.value_or(0);
  if (pid) return;
  give_up(pid.error());
  // No SIGCHLD will come, so the core would otherwise never learn that there may be no process.
  reap();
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
    if (const auto warning = linger_.on_child_exit(pid, wait_status)) note(*warning);
    if (const auto how = copier_.on_child_exit(pid, wait_status)) core_.on_copier_exit(*how, boot_now());
    if (pmix_) pmix_->on_child_exit(pid, wait_status);
    if (progress_) progress_->on_child_exit(pid, wait_status, boot_now());
    for (RankContainer& container : containers_) container.on_child_exit(pid, wait_status);
    if (const auto remark = cleanup_ ? cleanup_->on_child_exit(pid, wait_status) : std::nullopt) note(*remark);
    const auto rank = std::ranges::find(ranks_, pid, &Rank::pid);
    if (rank == ranks_.end()) continue;
    rank->pid = 0;
    on_rank_exit(static_cast<std::uint32_t>(rank - ranks_.begin()), wait_status);
  }
  // More children may be waiting, so this brings the loop back here after its next step.
  kill(getpid(), SIGCHLD);
}

void Keeper::on_rank_exit(std::uint32_t local_rank, int wait_status) {
  if (auto failure = launcher_->take_failure(boot_now())) core_.on_failure(std::move(*failure));
  // What the rank last told MPI may explain its exit, and only the first failure counts.
  read_pmi(local_rank);
  pmix_->catch_up();
  const ScriptVerdict& script = scan_->findings()->script;
  if (WIFEXITED(wait_status) && wait_status != 0 && !script.fault.empty() && !explained_script_) {
    explained_script_ = true;
    note(fmt::format("{} on {} may have failed because {}", printable(script.program, 500), launch_.node(),
                     script.fault));
  }
  core_.on_rank_exit(local_rank, wait_status, boot_now(), wait_status != 0 && memory_.kernel_just_killed());
  if (progress_) progress_->on_rank_exit(local_rank, boot_now());
  carry_out(pmix_->on_rank_exit(local_rank), Waiter::kPmix);
  carry_out(pmi_.on_rank_exit(local_rank), Waiter::kPmi);
}

pb::KeeperStatus Keeper::status(TimePoint now) const {
  pb::KeeperStatus status = core_.status();
  if (progress_) *status.mutable_report()->mutable_progress() = progress_->core().report(now);
  status.mutable_report()->set_rank_states(rank_states_);
  if (launch_.spec().has_folders()) *status.mutable_report()->mutable_copies() = copy_report_;
  status.set_pid(getpid());
  status.set_cgroup(start_.cgroup());
  status.set_output_written(output_ ? output_->written() : 0);
  status.set_input_taken(input_.taken());
  return status;
}

}  // namespace sc
