// The keeper's part in roles: setting each up, watching its progress and readiness, and finding its processes.
#include <algorithm>
#include <csignal>

#include "libbase/exit_codes.hpp"
#include "libbase/time/clock.hpp"
#include "libcomm/job/job_spec.hpp"
#include "libcomm/job/job_variables.hpp"
#include "libcomm/job/plan.hpp"
#include "scored/core/role_launch.hpp"
#include "scored/keeper/keeper.hpp"
#include "scored/keeper/launch/rank_environment.hpp"
#include "scored/keeper/progress/rank_states.hpp"

namespace sc {

void Keeper::make_roles() {
  const pb::JobSpec& spec = launch_.spec();
  worlds_.emplace(0, WorldRun{launch_});
  for (std::uint32_t first_local = 0; const pb::Seat& seat : own_seats(launch_)) {
    const pb::Launch& own =
        has_roles(spec) ? launches_.emplace_back(launch_of_role(launch_, seat.role())) : launch_;
    const pb::Launch& in_world =
        spec.one_world() ? launches_.emplace_back(launch_in_world(launch_, seat.role())) : own;
    roles_.push_back({static_cast<std::uint32_t>(roles_.size()), seat.role(), first_local, own, in_world});
    if (has_separate_worlds(spec)) worlds_.emplace(own.world(), WorldRun{own, first_local});
    first_local += seat.ranks();
  }
}

void Keeper::make_monitors() {
  if (launch_.straggler_after() > 0 && world_size(launch_) > 1)
    pace_.emplace(ranks_.size(), Duration(launch_.straggler_after()));
  for (RoleRun& role : roles_) {
    WorldRun& world = world_of(role);
    if (!world.pmix) world.pmix = std::make_unique<PmixService>(world.launch, *launcher_, pmix_handlers(world));
    if (watches_progress(role.launch.spec()))
      role.progress = std::make_unique<ProgressMonitor>(role.launch, own_ranks(role.launch).first, *launcher_);

    const pb::JobRole& described = role_at(launch_.spec(), role.role);
    if (is_checked(described) || (!described.is_service() && described.readiness().timeout() > 0))
      role.readiness = std::make_unique<ReadinessMonitor>(described.readiness(), *launcher_);
  }
}

// A stranger on a role's port would make the role look ready, and would get its clients' calls.
std::optional<pb::Failure> Keeper::check_port(const RoleRun& role) const {
  const std::uint32_t port = role_at(launch_.spec(), role.role).readiness().port();
  if (port == 0 || !has_listener(port)) return {};
  return make_failure(pb::Failure::CANNOT_START, kExitRuntime,
                      fmt::format("the port {0} of the role {1} is in use on {2}; choose another, or stop the "
                                  "program that `ss -tlnp 'sport = {0}'` names there",
                                  port, role.launch.role_name(), launch_.node()),
                      to_stamp(boot_now()));
}

RoleRun& Keeper::role_of(std::uint32_t local_rank) {
  return *std::ranges::find_if(std::views::reverse(roles_),
                               [&](const RoleRun& role) { return role.first_local <= local_rank; });
}

Variables Keeper::variables_of(const RoleRun& role, std::uint32_t rank_in_seat) const {
  const std::uint32_t in_world = role.first_local + rank_in_seat - worlds_.at(role.launch.world()).first_local;
  Variables variables = rank_variables(role.in_world, in_world, core_.master_port(role.launch.world()));
  variables["ROLE_RANK"] = std::to_string(own_ranks(role.launch).first + rank_in_seat);
  variables["ROLE_WORLD_SIZE"] = std::to_string(world_size(role.launch));
  return variables;
}

Words Keeper::helper_environment_of(const RoleRun& role) const {
  return helper_environment(variables_of(role, 0));
}

void Keeper::watch_roles(TimePoint now) {
  if (!output_) return;
  for (RoleRun& role : roles_) {
    const bool running = core_.ranks_run(role.seat) && !output_->holds_ranks_up();
    const bool is_over = core_.ranks_are_over() || core_.seat(role.seat).have_ranks_ended();
    if (role.progress) role.progress->step(running, output_->progress_count(role.seat), now);
    if (role.progress && is_over) role.progress->stop_probe();
    if (role.readiness) watch_readiness(role, running, now);
    if (role.readiness && is_over) role.readiness->stop();
  }
}

void Keeper::watch_readiness(RoleRun& role, bool running, TimePoint now) {
  const std::uint32_t end = role.first_local + own_ranks(role.launch).count;
  std::uint32_t without_line = role.first_local;
  while (without_line < end && output_->has_ready_line(without_line)) ++without_line;
  // A container may take long to come up, and has a deadline of its own for that.
  const bool containers_run = std::ranges::none_of(containers_, [&](const auto& entry) {
    return entry.first >= role.first_local && entry.first < end && entry.second.is_starting();
  });
  role.readiness->step(running && containers_run, without_line == end, now);
  if (role.readiness->core().is_ready()) return core_.on_ready(role.seat);

  const auto lateness = role.readiness->core().describe_lateness(now);
  if (!lateness || role.is_lateness_reported) return;
  role.is_lateness_reported = true;
  const std::string subject = fmt::format("the role {} on {}", role.launch.role_name(), launch_.node());
  if (!role.readiness->last_failure().empty())
    note(fmt::format("the last test of {} {}", subject, role.readiness->last_failure()));
  core_.on_failure(
      make_failure(pb::Failure::RANK, kExitTimeLimit,
                   fmt::format("{} {}; a slow starter needs a longer ready_timeout", subject, *lateness),
                   to_stamp(now), core_.rank_of(without_line < end ? without_line : role.first_local)));
}

void Keeper::measure_pace(TimePoint now) {
  if (!pace_ || !output_) return;
  const bool ranks_run = core_.may_start_ranks(now) && !output_->holds_ranks_up();
  pace_->step(ranks_run, [this](std::uint32_t local_rank) { return first_process_of(local_rank); }, now);
}

// Records what the ranks are doing. Only the watcher knows whether a stop is for a hang, so this precedes every
// stop of a job whose progress is watched.
void Keeper::record_rank_states() {
  if (!rank_states_.empty()) return;
  Words parts;
  for (const RoleRun& role : roles_) {
    if (!role.progress) continue;
    Pids pids;
    for (std::uint32_t local = role.first_local; pids.size() < own_ranks(role.launch).count; ++local)
      pids.push_back(first_process_of(local));
    parts.push_back(describe_ranks(pids, role.launch.role_name(), own_ranks(role.launch).first));
    if (!role.progress->core().report(boot_now()).probe_failure().empty())
      note("the probe " + role.progress->probe_failure());
  }
  rank_states_ = join(parts, "; ");
}

// Each rank leads a session of its own. A process that has left that and lost its parent belongs to no role,
// and is stopped with the last.
Pids Keeper::processes_of(const RoleRun& role) const {
  std::set<pid_t> sessions;
  Pids first_in_container;
  for (std::uint32_t rank = 0; rank < own_ranks(role.launch).count; ++rank) {
    const std::uint32_t local = role.first_local + rank;
    if (ranks_[local].session != 0) sessions.insert(ranks_[local].session);
    if (containers_.contains(local) && containers_.at(local).pid() != 0)
      first_in_container.push_back(containers_.at(local).pid());
  }

  Pids found = descendants_of(first_in_container);
  std::set<pid_t> members;
  for (const pid_t pid : containment_.processes()) {
    const ProcessInfo info = inspect_process(pid).value_or(ProcessInfo{});
    if (!sessions.contains(pid) && !sessions.contains(info.session) && !members.contains(info.parent)) continue;
    members.insert(pid);
    found.push_back(pid);
  }
  return found;
}

void Keeper::signal_role(const RoleRun& role, int signal) {
  signalled_seats_.insert(role.seat);
  for (const pid_t pid : processes_of(role)) kill(pid, signal);
}

// Signals every process but those of the roles that have had their signal.
void Keeper::signal_the_rest(int signal) const {
  Pids spared;
  for (const std::uint32_t seat : signalled_seats_)
    std::ranges::copy(processes_of(roles_[seat]), std::back_inserter(spared));
  containment_.signal_all(signal, spared);
}

void Keeper::look_for_last_processes() {
  for (const RoleRun& role : roles_) {
    if (core_.seat(role.seat).awaits_last_process() && processes_of(role).empty())
      core_.on_seat_empty(role.seat, boot_now());
  }
}

}  // namespace sc
