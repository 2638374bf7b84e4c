#include "scwatch/core/schedule/scheduler.hpp"

#include <algorithm>

#include "scwatch/core/copies/holders.hpp"
#include "scwatch/core/schedule/growth.hpp"
#include "scwatch/core/schedule/planner.hpp"
#include "scwatch/core/schedule/queue_order.hpp"
#include "scwatch/core/schedule/wait_reasons.hpp"

namespace sc {
namespace {

// A pass tries this many jobs even if that takes more looks than it has.
constexpr std::size_t kLeastDepth = 4;
// Each change of a job's reason costs a row in the store and a line in the log. So only this many jobs get a
// reason of their own.
constexpr std::size_t kMaxExplained = 100;
constexpr const char* kExpectsNodes = "the watcher has just started, and has yet to hear from some nodes";

}  // namespace

// What one pass through the queue has found so far.
struct Scheduler::Pass {
  // What the last new job with some demand has found. Once it is settled, the next would find the same, and
  // would add nothing to the reservations.
  struct Precedent {
    Wait wait;
    bool is_settled = false;
  };

  Planner planner;
  QueueOrder order;
  // After a takeover, some nodes have yet to be heard from. They will be, or be lost, within the timeout.
  bool expects_nodes = false;
  std::size_t nodes_state = 0;
  std::map<Demand, Precedent> precedents;
  std::set<JobId> explained;
  std::set<JobId> claiming;  // These have been given slots on which they cannot start yet.
  std::size_t depth = 0;
  bool has_learnt = false;  // It has found a job unfit, which the next pass can skip.
  bool is_whole = false;    // It has reached the end of the queue.

  bool is_settled(Demand demand) const {
    return precedents.contains(demand) && precedents.at(demand).is_settled;
  }
};

void Scheduler::schedule() {
  gate_.forget_ended_jobs();
  const std::vector<Job*> placed = jobs_.placed();
  std::vector<Job*> growing = placed;
  std::erase_if(growing, [](const Job* job) { return !wants_to_grow(*job); });
  if (jobs_.queue().lines().empty() && growing.empty()) return;

  Pass pass{{context_, capacity_, placed}, {jobs_.queue(), capacity_, placed}};
  pass.expects_nodes = std::ranges::any_of(capacity_.nodes(), [](const Node& node) {
    return node.is_configured() && node.health().state() == Liveness::kExpected;
  });
  pass.nodes_state = capacity_.state_of_nodes();
  work_through(placed, pass);
  if (pass.has_learnt && !pass.is_whole) context_.agenda.note_change();
  if (context_.journal.is_crowded()) return explained_.merge(pass.explained);
  for (const JobId id : std::exchange(explained_, pass.explained)) {
    Job* job = jobs_.find(id);
    if (job == nullptr || job->is_placed() || pass.explained.contains(id)) continue;
    job->set_wait_reason(kBehindOthers);
    job->set_expected_start(kNever);
  }

  // Growth gets only the slots that no job in the queue waits for.
  if (growing.empty() || !pass.is_whole) return;
  Usage used = pass.planner.forecast().peak(context_.now(), kNever, [](const Hold& /*any*/) { return true; });
  for (Job* job : growing) {
    if (job->state() == pb::RUNNING && pass.planner.take_looks())
      grow_if_due(context_, ports_, capacity_, *job, used);
  }
}

// If the journal is crowded, the end of its next commit asks for another pass.
bool Scheduler::may_go_on(const Pass& pass) const {
  return !context_.journal.is_crowded() && (pass.depth < kLeastDepth || pass.planner.has_looks_left());
}

void Scheduler::work_through(const std::vector<Job*>& placed, Pass& pass) {
  const bool is_stopping = context_.journal.decided().has_stopping() || closed_;
  std::vector<JobId> claimants;
  for (const JobId id : jobs_.queue().restarts()) {
    if (!is_stopping && jobs_.at(id).has_claim()) claimants.push_back(id);
  }
  for (const JobId id : claimants) {
    if (!may_go_on(pass)) return;
    reclaim_slots(jobs_.at(id), pass);
  }
  pass.planner.forecast().add_moves(placed);

  const auto may_skip = [&](Demand demand) {
    return pass.explained.size() >= kMaxExplained && pass.is_settled(demand);
  };
  while (may_go_on(pass)) {
    const std::optional<JobId> id = pass.order.next(may_skip);
    pass.is_whole = !id;
    if (!id || (is_stopping && pass.explained.size() >= kMaxExplained)) return;
    Job& job = jobs_.at(*id);
    if (is_stopping) {
      explain(job, {"the cluster is being restarted or shut down"}, pass);
    } else if (!job.has_claim()) {
      consider(job, pass);
    }
  }
}

// A failure must not cost a job its slots, whatever its priority. But a restart that has to wait for more than
// those goes back to its place in the queue.
void Scheduler::reclaim_slots(Job& job, Pass& pass) {
  ++pass.depth;
  if (find_obstacle(job, pass).empty() && try_to_start(job, pass) != Try::kNoRoom) return;
  if (pass.expects_nodes) {
    pass.planner.forecast().reserve_everywhere(job, 1, context_.now());
    return explain(job, {kExpectsNodes}, pass);
  }
  job.lose_claim();
  context_.agenda.note_change();
}

// Returns a wait that may be long, and so must hold no slots. It is empty if there is none.
std::string Scheduler::find_obstacle(const Job& job, Pass& pass) const {
  // A node that answers from the same boot will soon report the last ranks gone.
  const auto is_silent = [&](int row) {
    const Node& node = job.node_in(row);
    return !node.health().is_up() || node.boot_id() != job.attempt().plan(row).boot_id();
  };
  if (std::ranges::any_of(job.record().unconfirmed_rows(), is_silent) && pass.planner.fits_if_idle(job))
    return job.describe_unconfirmed();
  if (!job.spec().has_folders()) return {};
  pass.planner.take_looks();
  return describe_missing_holders(ports_, job.copies());
}

// Jobs that wait for a node must not use up the looks of every pass, or they would hide all that are behind
// them.
bool Scheduler::is_known_unfit(Job& job, Pass& pass) {
  const pb::JobView& view = job.record().view();
  const bool needs_reason = pass.explained.size() < kMaxExplained;
  if (pass.expects_nodes || !job.is_unfit_for(pass.nodes_state) || (needs_reason && !view.waits_for_nodes()))
    return false;
  if (needs_reason) pass.explained.insert(job.id());
  if (needs_reason && !job.has_run()) pass.precedents[job.demand()] = {{view.reason(), kNever, true}, true};
  return true;
}

// Starts the job, lets it wait, or ends it if it can never fit. An array does that for one task after another.
void Scheduler::consider(Job& job, Pass& pass) {
  std::uint32_t wanted = job.starts_wanted();
  if (wanted == 0) return explain(job, {describe_idle_array(job)}, pass);
  if (!job.has_run() && pass.is_settled(job.demand()))
    return explain(job, pass.precedents.at(job.demand()).wait, pass);
  if (is_known_unfit(job, pass)) return;
  ++pass.depth;
  if (const std::string obstacle = find_obstacle(job, pass); !obstacle.empty())
    return explain(job, {obstacle}, pass);

  while (true) {
    Try outcome = try_to_start(job, pass);
    // The nodes that have yet to be heard from may have room, or jobs that are already leaving.
    if (outcome == Try::kNoRoom && !pass.expects_nodes) outcome = try_to_displace(job, pass);
    if (outcome == Try::kNoRoom)
      return pass.planner.fits_if_idle(job) ? wait_for_slots(job, wanted, pass) : wait_for_nodes(job, pass);
    if (outcome == Try::kStarted) {
      pass.order.note_start(job);
    } else {
      pass.order.note_wait(job);
    }
    --wanted;
    if (wanted == 0 || !may_go_on(pass)) return;
    // An array's claims are not counted in starts_wanted(), so one that has any must go on now.
    if (!pass.claiming.contains(job.id()) && pass.order.put_back_if_outranked()) return;
    ++pass.depth;
  }
}

Scheduler::Try Scheduler::try_to_start(Job& job, Pass& pass) {
  const auto opening = pass.planner.fit_now(job);
  if (!opening) return Try::kNoRoom;
  // An array's tasks start in order, so those after one that waits only claim their slots.
  if (!pass.claiming.contains(job.id())) {
    const std::string unconfirmed = job.describe_unconfirmed();
    const auto started = unconfirmed.empty() ? gate_.start_if_ready(job, opening->layout, opening->joins_others)
                                             : fail("{}", unconfirmed);
    if (started) {
      pass.planner.forecast().add_placed(**started);
      return Try::kStarted;
    }
    explain(job, {started.error().message}, pass);
  }
  pass.claiming.insert(job.id());
  pass.planner.forecast().add(Hold::Kind::kClaimed, job, opening->layout, context_.now());
  return Try::kClaimed;
}

// Preempting is only an orderly stop. The job then waits like any other for slots that are being left.
Scheduler::Try Scheduler::try_to_displace(Job& job, Pass& pass) {
  const auto found = pass.planner.fit_by_displacing(job);
  if (!found) return Try::kNoRoom;
  Forecast& forecast = pass.planner.forecast();
  for (const Victim& victim : found->victims) {
    victim.job->preempt(fmt::format("job {} has a higher priority, and needs {} slots", job.id(),
                                    victim.kept_nodes.empty() ? "its" : "some of its"),
                        victim.kept_nodes);
    forecast.replace_placed(*victim.job);
  }
  explain(job, {describe_leavers(capacity_, forecast, found->layout)}, pass);
  pass.claiming.insert(job.id());
  forecast.add(Hold::Kind::kClaimed, job, found->layout, context_.now());
  return Try::kClaimed;
}

void Scheduler::wait_for_slots(Job& job, std::uint32_t attempts, Pass& pass) {
  const bool needs_reason = pass.explained.size() < kMaxExplained;
  const std::string reason =
      needs_reason ? describe_slot_wait(context_, capacity_, pass.planner.forecast(), job) : "";
  // The second of a kind whose start is unknown reserves for all the others too.
  const bool is_repeat = !job.has_run() && pass.precedents.contains(job.demand());
  const TimePoint start =
      pass.planner.reserve(job, is_repeat ? jobs_.queue().count_new(job.demand()) - 1 : attempts);
  pass.order.note_wait(job);
  explain(job, {reason, start}, pass);
  if (!job.has_run() && (start == kNever || is_repeat))
    pass.precedents[job.demand()] = {{describe_wait_behind(job.spec(), job.id())}, is_repeat};
}

// The job waits for nodes, and not for other jobs, so it holds none of them up.
void Scheduler::wait_for_nodes(Job& job, Pass& pass) {
  const auto fits = capacity_.check_ever_fits(job.spec(), job.record());
  if (!fits) return jobs_.give_up(job, fits.error().message);
  if (pass.expects_nodes) {
    pass.planner.forecast().reserve_everywhere(job, kMaxRanks, context_.now());
  } else {
    // The link gate may have set nodes aside since the pass began.
    pass.nodes_state = capacity_.state_of_nodes();
    job.note_unfit_for(pass.nodes_state);
    pass.has_learnt = true;
  }
  Wait wait{.reason = capacity_.describe_missing_nodes(job.spec()), .is_for_nodes = true};
  if (!job.has_run()) pass.precedents[job.demand()] = {wait, true};
  if (const std::string unconfirmed = job.describe_unconfirmed(); !unconfirmed.empty())
    wait.reason += "; " + unconfirmed;
  explain(job, wait, pass);
}

// The first reason that a pass finds for a job stands.
void Scheduler::explain(Job& job, const Wait& wait, Pass& pass) {
  if (pass.explained.size() >= kMaxExplained || !pass.explained.insert(job.id()).second) return;
  job.set_expected_start(wait.expected_start);
  const bool is_new = job.set_wait_reason(wait.reason, wait.is_for_nodes);
  // An array whose tasks run is always waiting for the next slot.
  if (is_new && job.record().view().array().active() == 0)
    context_.log(Level::kInfo, {}, fmt::format("job {} is waiting: {}", job.id(), wait.reason));
}

}  // namespace sc
