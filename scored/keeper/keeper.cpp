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
#include "scored/attempt/attempt_files.hpp"
#include "scored/keeper/launch/host_variables.hpp"
#include "scored/keeper/launch/job_account.hpp"
#include "scored/keeper/launch/rank_environment.hpp"
#include "scored/keeper/progress/rank_states.hpp"

namespace sc {
namespace {

// Below the ephemeral range, so that no outgoing connection takes the port before rank 0 listens on it.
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
      core_(launch_),
      pmi_(launch_),
      containment_(start_.cgroup(), getpid()),
      signals_(std::move(signals)),
      // Unlike poll's own timeout, this one counts a suspend.
      timer_(timerfd_create(CLOCK_BOOTTIME, TFD_CLOEXEC | TFD_NONBLOCK)),
      ranks_(launch_.ranks_per_node(static_cast<int>(launch_.position()))),
      memory_(launch_.min_free_memory()) {}

void Keeper::run(std::string rank_oom_score) {
  if (const auto prepared = prepare(std::move(rank_oom_score)); !prepared) give_up(prepared.error());
  // Swapped out, the keeper could miss its deadline.
  if (needs_lease(launch_.spec()) || launch_.min_free_memory() > 0) mlockall(MCL_CURRENT | MCL_ONFAULT);
  while (true) {
    for (const auto& message : link_.take_messages()) obey(message);
    link_.connected() ? core_.on_daemon_connected() : core_.on_daemon_gone(boot_now());
    TimePoint now = boot_now();
    if (const auto memory = memory_.step(containment_, now)) core_.on_memory(*memory, now);
    if (pmix_) pmix_->step(now);
    for (now = boot_now(); const auto action = core_.next_action(now); now = boot_now()) carry_out(*action);
    step_containers();
    watch_progress(now);
    if (core_.ended()) memory_.retire();
    step_aftermath(now);
    link_.publish(status(now));
    if (core_.ended() && !is_tidying()) break;
    wait(next_deadline(now));
  }
  // Only now may the disk hold us up. If this write fails, scored still has the status.
  (void)AttemptFiles(start_.state_folder(), AttemptId{launch_.attempt_id()})
      .write_exit(status(boot_now()).report());
  output_.reset();
  containment_.remove_cgroup();
  remove_mpi_files();
}

void Keeper::remove_mpi_files() {
  remove_tree(mpi_folder(attempt_mark(AttemptId{launch_.attempt_id()}, launch_.node())));
  if (!pmix_) return;
  for (const std::string& world : {pmi_.served_space(), pmix_->served_namespace()}) {
    if (world.empty()) continue;
    mpich_files_.note_world(world);
    mpich_files_.remove(launcher_->uid());
  }
}

TimePoint Keeper::next_deadline(TimePoint now) const {
  if (aftermath_) return aftermath_->next_deadline();
  TimePoint next = std::min(core_.next_deadline(now), memory_.next_deadline());
  if (pmix_) next = std::min(next, pmix_->next_deadline());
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
  auto launcher = RankLauncher::make(start_, std::move(rank_oom_score), std::move(*account));
  if (!launcher) return fail(launcher.error());
  launcher_ = std::make_unique<RankLauncher>(std::move(*launcher));
  if (start_.has_inherited_failure()) {
    core_.on_failure(start_.inherited_failure());
    core_.abandon({}, 0s, boot_now());
    return {};
  }

  linger_.secure(launcher_->uid());
  pmix_ = std::make_unique<PmixService>(launch_, *launcher_, core_,
                                        [this](const PmiWork& work) { carry_out(work, Interface::kPmix); });
  if (watches_progress(launch_.spec()))
    progress_ = std::make_unique<ProgressMonitor>(launch_, core_.rank_of(0), *launcher_);
  if (auto opened = open_streams(); !opened) return opened;

  // It may block, but no rank runs yet. Without this node's part, the others wait until the watcher stops them.
  if (auto failure = launcher_->check_directory(boot_now())) {
    core_.on_failure(std::move(*failure));
    return {};
  }
  const auto port = launch_.position() == 0 ? find_free_port() : 0;
  return port.map([this](std::uint16_t number) { pmix_->greet(number, boot_now()); });
}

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
      (is_error ? rank.streams.errors : rank.streams.output) = std::move(pipe->write_end);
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

// Only the watcher knows whether a stop is for a hang, so this comes before any.
void Keeper::record_rank_states() {
  if (!progress_ || !rank_states_.empty()) return;
  Pids pids;
  for (const Rank& rank : ranks_) pids.push_back(rank.pid);
  std::ranges::transform(containers_, pids.begin(), &RankContainer::pid);
  rank_states_ = describe_ranks(pids, core_.rank_of(0));
  if (!progress_->core().report(boot_now()).probe_failure().empty())
    note("the probe " + progress_->probe_failure());
}

// The last chance to look at the ranks.
void Keeper::before_signals() {
  record_rank_states();
  if (searched_open_files_ || !pmix_ || (pmi_.served_space().empty() && pmix_->served_namespace().empty()))
    return;
  searched_open_files_ = true;
  mpich_files_.note_open_files(containment_.processes());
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
  if (aftermath_) aftermath_->watch(ready);
  if (pmix_) pmix_->watch(ready);
  link_.watch(ready);
  ready.wait(kNever);
}

void Keeper::obey(const pb::ToKeeper& message) {
  if (message.has_control()) {
    control_ = message.control();
    core_.on_control(control_, boot_now());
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
  switch (action.kind) {
    case Kind::kStartRank: return start_rank(static_cast<std::uint32_t>(action.value));
    case Kind::kFreeze: return containment_.freeze();
    case Kind::kThaw: containment_.thaw(); return wake_late_containers();
    case Kind::kKillAll: before_signals(); return containment_.kill_all();
    case Kind::kGiveUp: return core_.on_survivors(describe_processes(containment_.processes()));
    case Kind::kSignalAll: before_signals(); return containment_.signal_all(action.value);
    case Kind::kSignalRanks:
      for (const Rank& rank : ranks_) {
        if (rank.pid > 0) kill(rank.pid, action.value);
      }
      for (RankContainer& container : containers_) container.signal_rank(action.value);
      return;
  }
}

void Keeper::start_rank(std::uint32_t local_rank) {
  Rank& rank = ranks_[local_rank];
  Variables variables = rank_variables(launch_, local_rank, master_port_);
  pmix_->offer(local_rank, variables);
  apply_findings(variables, pmix_->findings(), !launch_.spec().container_image().empty());
  Words environment = to_entries(variables);
  if (progress_ && local_rank == 0) progress_->set_probe_environment(helper_environment(launch_, master_port_));
  const auto offered = progress_ ? progress_->offer_socket(local_rank, environment) : Result<>();
  const auto pid = offered.and_then([&] {
    if (launch_.spec().container_image().empty()) return launcher_->start(environment, rank.streams);
    return start_container(local_rank, environment).map([] { return pid_t{0}; });
  });
  rank.streams = {};
  rank.pid = pid.value_or(0);
  if (pid) return;
  give_up(pid.error());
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
  // A job that sheds orphans without end must not keep us from the lease.
  constexpr int kMaxPerTurn = 256;
  for (int reaped = 0; reaped < kMaxPerTurn; ++reaped) {
    int wait_status = 0;
    const pid_t pid = waitpid(-1, &wait_status, WNOHANG | __WALL);
    // A subreaper with no child has no descendant.
    if (pid < 0 && errno == ECHILD && containment_.containers().empty()) core_.on_no_process_left();
    if (pid <= 0) return;
    if (const auto warning = linger_.on_child_exit(pid, wait_status)) note(*warning);
    if (pmix_) pmix_->on_child_exit(pid, wait_status, boot_now());
    if (progress_) progress_->on_child_exit(pid, wait_status, boot_now());
    for (RankContainer& container : containers_) container.on_child_exit(pid, wait_status);
    if (const auto remark = aftermath_ ? aftermath_->on_child_exit(pid, wait_status) : std::nullopt)
      note(*remark);
    const auto rank = std::ranges::find(ranks_, pid, &Rank::pid);
    if (rank == ranks_.end()) continue;
    rank->pid = 0;
    on_rank_exit(static_cast<std::uint32_t>(rank - ranks_.begin()), wait_status);
  }
  kill(getpid(), SIGCHLD);
}

void Keeper::on_rank_exit(std::uint32_t local_rank, int wait_status) {
  if (auto failure = launcher_->take_failure(boot_now())) core_.on_failure(std::move(*failure));
  read_pmi(local_rank);
  pmix_->catch_up();
  const ScriptVerdict& script = pmix_->findings().script;
  if (WIFEXITED(wait_status) && wait_status != 0 && !script.fault.empty() && !explained_script_) {
    explained_script_ = true;
    note(fmt::format("{} on {} may have failed because {}", printable(script.program, 500), launch_.node(),
                     script.fault));
  }
  core_.on_rank_exit(local_rank, wait_status, boot_now(), wait_status != 0 && memory_.kernel_just_killed());
  if (progress_) progress_->on_rank_exit(local_rank, boot_now());
  carry_out(pmix_->on_rank_exit(local_rank), Interface::kPmix);
  carry_out(pmi_.on_rank_exit(local_rank), Interface::kPmi);
}

void Keeper::read_pmi(std::uint32_t local_rank) {
  Fd& socket = ranks_[local_rank].pmi;
  if (!socket) return;
  std::array<char, 4096> buffer{};
  const ssize_t count = recv(socket.get(), buffer.data(), buffer.size(), MSG_DONTWAIT);
  if (count > 0)
    return carry_out(pmi_.on_bytes(local_rank, {buffer.data(), static_cast<std::size_t>(count)}),
                     Interface::kPmi);
  if (count == 0 || errno != EAGAIN) socket.reset();
}

void Keeper::carry_out(const PmiWork& work, Interface from) {
  for (const std::string& value : work.published) mpich_files_.note_published(value);
  for (const auto& [local_rank, line] : work.replies) {
    // A client reads each reply before it asks again, so a full socket means that it is no client.
    Fd& socket = ranks_[local_rank].pmi;
    if (send(socket.get(), line.data(), line.size(), MSG_DONTWAIT | MSG_NOSIGNAL) != std::ssize(line))
      socket.reset();
  }
  if (work.fault) {
    core_.on_failure(make_failure(pb::Failure::RANK, work.fault->exit_code,
                                  fmt::format("rank {} on {} {}", core_.rank_of(work.fault->local_rank),
                                              launch_.node(), work.fault->what),
                                  to_stamp(boot_now()), core_.rank_of(work.fault->local_rank)));
  }
  if (work.contribution) contribute(*work.contribution, from);
}

void Keeper::contribute(std::string part, Interface from) {
  open_rounds_.push_back(from);
  pb::Exchange exchange;
  exchange.set_attempt_id(launch_.attempt_id());
  exchange.set_round(core_.join_round(boot_now()));
  exchange.add_parts(std::move(part));
  launch_.ranks_per_node_size() == 1 ? on_gathered(exchange) : link_.contribute(exchange);
}

void Keeper::on_gathered(const pb::Exchange& everyone) {
  if (everyone.parts().empty() || !core_.finish_round(everyone.round())) return;
  const Interface waiting = open_rounds_.front();
  open_rounds_.pop_front();
  if (waiting == Interface::kPmi) return carry_out(pmi_.on_gathered(everyone), waiting);
  if (everyone.round() > 0) return pmix_->on_gathered(everyone);
  master_port_ = port_in_greeting(everyone.parts(0));
  pmix_->on_greetings(everyone, boot_now());
}

pb::KeeperStatus Keeper::status(TimePoint now) const {
  pb::KeeperStatus status;
  *status.mutable_report() = core_.report();
  if (progress_) *status.mutable_report()->mutable_progress() = progress_->core().report(now);
  status.mutable_report()->set_rank_states(rank_states_);
  // The attempt is not gone yet, and scored must not freeze the cleanup.
  if (is_tidying()) status.mutable_report()->set_phase(pb::AttemptReport::KILLING);
  if (aftermath_ && !is_tidying()) status.mutable_report()->set_cleanup_failure(aftermath_->failures());
  status.set_has_containers(!launch_.spec().container_image().empty());
  status.set_has_cleanup(!launch_.spec().cleanup().empty());
  *status.mutable_control() = control_;
  status.set_job_id(launch_.job_id());
  status.set_leased(needs_lease(launch_.spec()));
  status.set_stop_grace(launch_.spec().stop_grace());
  status.set_pid(getpid());
  status.set_owner(launch_.spec().user().name());
  status.set_cgroup(start_.cgroup());
  status.set_output_written(output_ ? output_->written() : 0);
  status.set_input_taken(input_.taken());
  return status;
}

}  // namespace sc
