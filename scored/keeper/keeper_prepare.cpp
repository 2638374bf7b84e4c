// The keeper's work before any rank starts: the account, the streams, the scans of the programs, and the ports.
#include <netinet/in.h>
#include <sys/socket.h>

#include <csignal>

#include "libbase/exit_codes.hpp"
#include "libbase/os/random.hpp"
#include "libcomm/job/job_spec.hpp"
#include "libcomm/job/plan.hpp"
#include "scored/attempt/job_account.hpp"
#include "scored/keeper/keeper.hpp"
#include "scored/keeper/launch/host_variables.hpp"
#include "scored/keeper/launch/rank_environment.hpp"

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

Result<std::optional<LinePattern>> compile_if_given(const std::string& expression) {
  if (expression.empty()) return std::nullopt;
  return LinePattern::compile(expression).map([](LinePattern pattern) {
    return std::optional(std::move(pattern));
  });
}

}  // namespace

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
  make_roles();
  standbys_.on_attempt(launch_);
  // The attempt is over only when the standbys are gone too, which they may be already.
  if (standbys_.has_started_any()) {
    core_.on_helper_started();
    kill(getpid(), SIGCHLD);
  }
  if (start_.has_inherited_failure()) {
    core_.replace_dead_keeper(start_.inherited_failure(), boot_now());
    return {};
  }

  linger_.secure(launcher_->uid());
  // The scan runs beside the rest of this, unless the files that it reads have yet to come.
  if (!launch_.spec().has_folders()) begin_scans();
  make_monitors();
  if (auto opened = open_streams(); !opened) return opened;

  // This check may block, which is safe since no rank runs yet. If it fails, this node never joins round 0, and
  // the other nodes wait until the watcher stops them.
  std::optional<pb::Failure> failure = launcher_->check_directory(boot_now());
  for (const RoleRun& role : roles_) {
    if (!failure) failure = check_port(role);
  }
  if (failure) {
    core_.on_failure(std::move(*failure));
    return {};
  }
  if (launch_.spec().has_folders()) core_.require_copier();
  find_images();
  is_prepared_ = true;
  return {};
}

void Keeper::begin_scans() {
  for (RoleRun& role : roles_) {
    if (!role.scan) role.scan = std::make_unique<JobScan>(role.launch.spec(), *launcher_);
  }
}

Result<> Keeper::offer_master_ports() {
  for (const auto& [index, world] : worlds_) {
    if (world.launch.position() != 0) continue;
    const auto port = find_free_port();
    if (!port) return fail(port.error());
    core_.offer_master_port(index, *port);
  }
  return {};
}

Result<> Keeper::open_streams_of(const RoleRun& role, std::vector<OutputPump::Source>& sources) {
  const auto progress_pattern = compile_if_given(role.launch.spec().progress_regex());
  if (!progress_pattern) return fail("finds that --progress-regex {}", progress_pattern.error().message);
  const auto ready_pattern = compile_if_given(role_at(launch_.spec(), role.role).readiness().line());
  if (!ready_pattern) return fail("finds that ready_line {}", ready_pattern.error().message);

  const bool has_input =
      takes_input(launch_.spec()) && role.role == input_role(launch_.spec()) && role.launch.position() == 0;
  for (std::uint32_t local = role.first_local; local < role.first_local + own_ranks(role.launch).count;
       ++local) {
    const bool gets_input = has_input && local == role.first_local;
    // A standby has its streams from the start, so the rank has the same, whether it starts warm or not.
    auto made = standbys_.take_channels(local);
    auto channels =
        made ? std::move(*made) : open_channels(launch_.spec(), gets_input, offers_pmi(role.launch));
    if (!channels) return fail(channels.error());
    for (Fd& end : channels->outputs) {
      const bool is_error = &end != &channels->outputs.front();
      sources.push_back({std::move(end),
                         LineAssembler(core_.rank_of(local), is_error, launch_.spec().has_terminal()),
                         *progress_pattern, *ready_pattern, role.seat, local});
    }
    Rank& rank = ranks_[local];
    rank.gets_input = gets_input;
    rank.streams = std::move(channels->ranks_ends);
    if (!gets_input && !channels->terminal) rank.streams.input.reset();
    rank.pmi = std::move(channels->pmi);
    rank.terminal = std::move(channels->terminal);
    if (gets_input && rank.terminal) input_.use_terminal(rank.terminal.get());
    if (gets_input && channels->input) input_.use_pipe(std::move(channels->input));
  }
  return {};
}

// Makes the pipes and PMI sockets of all ranks, and starts the thread that reads their output.
Result<> Keeper::open_streams() {
  std::vector<OutputPump::Source> sources;
  for (const RoleRun& role : roles_) {
    if (auto opened = open_streams_of(role, sources); !opened) return opened;
  }

  auto notes = make_pipe();
  if (!notes) return fail(notes.error());
  notes_ = std::move(notes->write_end);
  set_nonblocking(notes_.get());
  // A note is no progress of any rank.
  sources.push_back(
      {.pipe = std::move(notes->read_end), .lines = LineAssembler(core_.rank_of(0), true), .seat = kMaxRoles});

  output_ = std::make_unique<OutputPump>(std::move(sources), start_.state_folder(), launch_);
  return {};
}

// Scans the programs once the folders and the images are here, and reports each scan that is done.
void Keeper::step_start(TimePoint now) {
  if (is_prepared_ && !has_images_) step_images();
  if (is_prepared_ && has_images_ && (!launch_.spec().has_folders() || copy_report_.is_restored())) {
    is_prepared_ = false;
    begin_scans();
    if (const auto offered = offer_master_ports(); !offered) return give_up(offered.error());
    core_.on_prepared(now);
  }
  for (RoleRun& role : roles_) {
    if (core_.awaits_scan() && !role.is_scan_reported && role.scan->findings() != nullptr)
      report_scan(role, now);
  }
}

void Keeper::report_scan(RoleRun& role, TimePoint now) {
  role.is_scan_reported = true;
  const JobFindings& found = *role.scan->findings();
  std::optional<pb::Failure> obstacle;
  // A role that comes first may yet make the script's interpreter.
  if (found.script.exit_code != 0 && role_at(launch_.spec(), role.role).after().empty()) {
    obstacle = make_failure(pb::Failure::CANNOT_START, found.script.exit_code,
                            fmt::format("cannot run {} on {}: {}", printable(found.script.program, 500),
                                        launch_.node(), found.script.fault),
                            to_stamp(now));
  }
  core_.on_scanned(found.command.mpi, std::move(obstacle), role.launch.world());
}

}  // namespace sc
