#include "scwatch/core/jobs/attempt_watch.hpp"

#include <algorithm>

#include "libcomm/job/job_spec.hpp"

namespace sc {

std::optional<std::uint32_t> AttemptWatch::slow_round() const {
  return std::ranges::max_element(rows_, {}, &RowStatus::slow_round)->slow_round;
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

void AttemptWatch::take_report(int index, const pb::AttemptReport* report, bool knows_of_stop,
                               Duration run_time) {
  RowStatus& status = edit_row(index);
  status.knows_of_stop = knows_of_stop;
  status.cleaning_up =
      report != nullptr && (report->phase() == pb::AttemptReport::KILLING || report->copies().is_finishing());
  // A keeper that is stopping or cleaning up reports its final count of rounds, and waits in none.
  const bool waits =
      report != nullptr && report->phase() < pb::AttemptReport::STOPPING && report->rounds_joined() > 0;
  agenda_.update(status.slow_round, waits ? std::optional(report->rounds_joined() - 1) : std::nullopt);
  if (report == nullptr) return;

  if (report->lease_taken()) agenda_.update(status.lease_taken, true);
  status.failure_seen = status.failure_seen || report->has_failure();
  if (!same_message(status.progress, report->progress())) {
    status.progress = report->progress();
    agenda_.note_change();
  }
  if (report->has_copies()) {
    const bool has_changed = !same_message(status.copies, report->copies());
    status.is_restoring = has_changed && !status.copies.is_restored();
    status.copies = report->copies();
    if (has_changed) agenda_.note_change();
  }
  if (report->phase() == pb::AttemptReport::ENDED && !status.rounds_joined) {
    status.rounds_joined = report->rounds_joined();
    status.stuck = !report->survivors().empty();
    last_row_ended_ = run_time;
    agenda_.note_change();
  }
}

}  // namespace sc
