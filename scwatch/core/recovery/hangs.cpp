#include "scwatch/core/recovery/hangs.hpp"

#include "libbase/exit_codes.hpp"
#include "libcomm/job/job_spec.hpp"
#include "libcomm/job/seats.hpp"
#include "scwatch/core/jobs/history.hpp"
#include "scwatch/core/recovery/cuts.hpp"

namespace sc {
namespace {

// A keeper gives up on the stacks after 5 s. This is for one that is older than that feature, or stuck.
constexpr Duration kStacksPatience = 6s;

// The progress of a role on all its rows together. It is overdue only if each row that still runs is.
struct JobProgress {
  bool seen = false;
  bool overdue = true;
  bool startup_overdue = true;
  bool has_watchdog = false;
  bool runs = false;
  bool is_current = true;  // No node that still runs is suspect.
  std::string silent_rank;
  std::string silent_node;
};

JobProgress combine_progress(const Job& job, RoleIndex role) {
  JobProgress all;
  for (const int row : rows_of_role(job.attempt(), role)) {
    const RowStatus& status = job.watch().row(row);
    const pb::Progress& one = status.progress_of(role);
    all.seen = all.seen || one.seen();
    all.has_watchdog = all.has_watchdog || one.has_watchdog();
    if (job.attempt().plan(row).gone() || status.stuck || status.role(role).finished()) continue;
    all.runs = true;
    all.overdue = all.overdue && one.overdue();
    all.startup_overdue = all.startup_overdue && one.startup_overdue();
    all.is_current = all.is_current && !job.node_in(row).health().is_suspect();
    if (!all.silent_rank.empty()) continue;
    all.silent_rank = one.silent_rank();
    all.silent_node = job.node_in(row).name();
  }
  return all;
}

std::string describe_missing_progress(const Job& job, RoleIndex role) {
  const pb::JobSpec& spec = options_of(job.spec(), role);
  Words signs;
  if (!spec.progress_regex().empty())
    signs.push_back(fmt::format(R"(no line matched "{}")", printable(spec.progress_regex(), 200)));
  if (!spec.probe().empty()) {
    const std::string& failure =
        job.watch().row(rows_of_role(job.attempt(), role).front()).progress_of(role).probe_failure();
    signs.push_back(failure.empty() ? "the probe gave no answer" : "the probe " + failure);
  }
  if (!signs.empty()) return join(signs, ", and ");
  return spec.must_notify() ? "no rank sent a message" : "no rank wrote any output";
}

// Dates the hang from the last progress, which was `silence` ago.
void stop_for_hang(const Context& context, Job& job, RoleIndex role, Duration silence, const std::string& how,
                   const std::string& node = {}) {
  const std::string subject = has_roles(job.spec()) ? "its role " + role_at(job.spec(), role).name() : "it";
  pb::Stop stop = make_stop(pb::Stop::HUNG, kExitTimeLimit, fmt::format("{} hung{}", subject, how));
  pb::Fault& fault = *stop.mutable_fault();
  fault = fault_at(context, context.now() - silence, node);
  fault.set_unix_ms(std::max(fault.unix_ms(), job.attempt().started_unix_ms()));
  if (has_roles(job.spec())) fault.set_role(role);
  job.prepare_stop_for_hang(std::move(stop));
}

void stop_if_role_hangs(Context& context, Job& job, RoleIndex role) {
  const pb::JobSpec& options = options_of(job.spec(), role);
  if (!watches_progress(options)) return;
  const JobProgress all = combine_progress(job, role);
  const bool has_silent_rank = all.has_watchdog && !all.silent_rank.empty();
  if (!all.runs || (!has_silent_rank && !(all.seen ? all.overdue : all.startup_overdue))) return;
  // A node that is falling silent may have progress that we have not heard of, or may be the real cause.
  if (!all.is_current) return context.agenda.wake_at(context.now() + context.config.watch.heartbeat);

  const Duration limit(all.seen ? options.hang_timeout() : startup_limit(options));
  if (has_silent_rank) return stop_for_hang(context, job, role, limit, ": " + all.silent_rank, all.silent_node);
  if (!all.seen) {
    return stop_for_hang(context, job, role, limit,
                         fmt::format(" in start-up, with no progress in its first {}: {}{}",
                                     format_duration(limit), describe_missing_progress(job, role),
                                     find_cut(job) ? "" : "; a slow starter needs a longer --startup-timeout"));
  }
  // A node that has finished may have been the one that showed the progress, so the count starts at its end.
  if (const auto ended = job.watch().last_row_ended()) {
    const TimePoint deadline = job.run_clock().reaches(*ended + limit);
    if (context.now() < deadline) return context.agenda.wake_at(deadline);
  }
  stop_for_hang(context, job, role, limit,
                fmt::format(", with no progress for {}: {}", format_duration(limit),
                            describe_missing_progress(job, role)));
}

// No node may stop its ranks before all have their stacks, or the peers of those ranks would move on to an
// error.
void stop_once_stacks_are_saved(Context& context, Job& job) {
  const TimePoint deadline = job.watch().await_stacks() + kStacksPatience;
  for (int row = 0; row < job.attempt().plan_size() && context.now() < deadline; ++row) {
    const RowStatus& status = job.watch().row(row);
    if (!status.has_saved_stacks && !status.has_ended && !job.attempt().plan(row).gone())
      return context.agenda.wake_at(deadline);
  }
  job.stop_for_hang();
}

}  // namespace

void stop_if_hung(Context& context, Job& job) {
  for (RoleIndex role = 0; role < role_count(job.spec()) && !job.record().has_hang(); ++role)
    stop_if_role_hangs(context, job, role);
  if (job.record().has_hang()) stop_once_stacks_are_saved(context, job);
}

}  // namespace sc
