#include "scwatch/core/jobs/attempt_watch.hpp"

#include <algorithm>

#include "libcomm/job/job_spec.hpp"
#include "libcomm/job/seats.hpp"

namespace sc {

const pb::Progress& RowStatus::progress_of(RoleIndex index) const {
  const auto found = std::ranges::find(progress, index, &pb::Progress::role);
  return found == progress.end() ? pb::Progress::default_instance() : *found;
}

const pb::RoleState& RowStatus::role(RoleIndex index) const {
  const auto found = std::ranges::find(roles, index, &pb::RoleState::role);
  return found == roles.end() ? pb::RoleState::default_instance() : *found;
}

AttemptWatch::AttemptWatch(Agenda& agenda, const pb::JobSpec& spec, const pb::Attempt& attempt)
    : agenda_(agenda), rows_(static_cast<std::size_t>(attempt.plan_size())) {
  for (std::uint32_t world = 0; world <= world_of(spec, role_count(spec) - 1); ++world)
    gathers_.emplace_back(rows_of_world(attempt, world));
}

std::optional<std::uint32_t> AttemptWatch::slow_round(std::uint32_t world) const {
  std::optional<std::uint32_t> latest;
  for (const RowStatus& status : rows_) {
    if (status.slow_rounds.contains(world)) latest = std::max(latest.value_or(0), status.slow_rounds.at(world));
  }
  return latest;
}

template <typename Message>
void AttemptWatch::take_list(std::vector<Message>& known,
                             const google::protobuf::RepeatedPtrField<Message>& reported) {
  if (std::ranges::equal(known, reported, same_message<Message>)) return;
  known.assign(reported.begin(), reported.end());
  agenda_.note_change();
}

void AttemptWatch::set_unready(int index, bool holds, Duration run_time) {
  std::optional<Duration>& since = edit_row(index).unready_since;
  since = holds ? std::optional(since.value_or(run_time)) : std::nullopt;
}

void AttemptWatch::set_mended(std::size_t pairs) {
  if (pairs != mended_pairs_) mended_since_ = kNever;
  mended_pairs_ = pairs;
  set_timer(mended_since_, pairs > 0);
}

bool AttemptWatch::take_turn_to_show_progress(Duration pause) {
  if (agenda_.now().time < show_progress_at_) {
    agenda_.wake_at(show_progress_at_);
    return false;
  }
  show_progress_at_ = agenda_.now().time + pause;
  return true;
}

bool AttemptWatch::take_turn_to_compare_paces(Duration delay) {
  if (new_pace_since_ == kNever) return false;
  agenda_.wake_at(new_pace_since_ + delay);
  if (agenda_.now().time < new_pace_since_ + delay) return false;
  new_pace_since_ = kNever;
  return true;
}

void AttemptWatch::take_report(int index, const pb::AttemptReport* report, bool knows_of_stop,
                               Duration run_time) {
  RowStatus& status = edit_row(index);
  status.knows_of_stop = knows_of_stop;
  status.cleaning_up =
      report != nullptr && (report->phase() == pb::AttemptReport::KILLING || report->copies().is_finishing());
  // A keeper that is stopping or cleaning up reports its final count of rounds, and waits in none.
  const bool may_wait = report != nullptr && report->phase() < pb::AttemptReport::STOPPING;
  std::map<std::uint32_t, std::uint32_t> slow_rounds;
  for (int world = 0; may_wait && world < report->rounds_joined_size(); ++world) {
    if (const std::uint32_t joined = report->rounds_joined(world); joined > 0)
      slow_rounds[static_cast<std::uint32_t>(world)] = joined - 1;
  }
  agenda_.update(status.slow_rounds, slow_rounds);
  if (report == nullptr) return;

  if (report->lease_taken()) agenda_.update(status.lease_taken, true);
  status.failure_seen = status.failure_seen || report->has_failure();
  const auto finished = [](const auto& roles) {
    return std::ranges::count_if(roles, &pb::RoleState::finished);
  };
  if (finished(report->roles()) > finished(status.roles)) last_row_ended_ = run_time;
  take_list(status.roles, report->roles());
  take_list(status.progress, report->progress());
  take_list(status.images, report->images());
  agenda_.update(status.awaits_images, report->awaits_images());
  agenda_.update(status.has_saved_stacks, report->has_saved_stacks());
  if (report->has_pace() && !same_message(status.pace, report->pace())) {
    status.pace = report->pace();
    agenda_.update(new_pace_since_, std::min(new_pace_since_, agenda_.now().time));
  }
  if (report->has_copies()) {
    const bool has_changed = !same_message(status.copies, report->copies());
    status.is_restoring = has_changed && !status.copies.is_restored();
    status.copies = report->copies();
    if (has_changed) agenda_.note_change();
  }
  if (report->phase() == pb::AttemptReport::ENDED && !status.has_ended) {
    status.has_ended = true;
    status.rounds_joined.assign(report->rounds_joined().begin(), report->rounds_joined().end());
    status.rounds_joined.resize(gathers_.size());
    status.stuck = !report->survivors().empty();
    last_row_ended_ = run_time;
    agenda_.note_change();
  }
}

}  // namespace sc
