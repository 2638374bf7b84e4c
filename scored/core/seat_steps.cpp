#include "scored/core/seat_steps.hpp"

#include <algorithm>

#include "libcomm/job/plan.hpp"

namespace sc {
namespace {

constexpr Duration kTimeToDie = 1s;

}  // namespace

SeatSteps::SeatSteps(const pb::JobSpec& spec, const pb::Seat& seat, std::uint32_t first_local)
    : spec_(&spec),
      role_(seat.role()),
      first_local_(first_local),
      first_rank_(seat.first_rank()),
      count_(seat.ranks()),
      dependents_(dependents_of(spec, role_)),
      time_for_dependents_(time_for_dependents(spec, role_)),
      may_start_(role_at(spec, role_).after().empty()),
      has_live_dependents_(!dependents_.empty()) {}

std::string SeatSteps::name_of(std::uint32_t local_rank) const {
  return name_rank(role_at(*spec_, role_).name(), first_rank_ + local_rank - first_local_);
}

void SeatSteps::on_job_states(const RoleStates& states, TimePoint now) {
  if (states.empty() || states.size() != spec_->roles_size()) return;
  const auto state_of = [&](RoleIndex other) -> const pb::RoleState& {
    return states[static_cast<int>(other)];
  };
  const pb::JobRole& own = role_at(*spec_, role_);
  may_start_ = std::ranges::all_of(own.after(), &pb::RoleState::ready, state_of);
  has_live_dependents_ = !std::ranges::all_of(dependents_, &pb::RoleState::gone, state_of);

  if (!own.is_service() || is_ending() || !is_work_done(*spec_, states)) return;
  is_dismissed_ = true;
  stop(now);
}

std::optional<std::uint32_t> SeatSteps::start_next() {
  if (!may_start_ || started_ == count_ || is_ending()) return {};
  return first_local_ + started_++;
}

bool SeatSteps::on_rank_exit(bool has_succeeded) {
  ++exited_;
  if (has_succeeded) ++succeeded_;
  const bool is_service = role_at(*spec_, role_).is_service();
  // A rank that exits with 0 on the stop signal has not finished its work.
  if (succeeded_ == count_ && !is_service && !is_ending()) has_finished_ = true;
  return is_service ? is_dismissed_ : has_succeeded;
}

// The role waits for its dependents only for as long as their graces add up to, so a stop is always bounded.
TimePoint SeatSteps::signal_time() const {
  if (!is_ending()) return kNever;
  return has_live_dependents_ && !have_ranks_ended() ? stop_began_ + time_for_dependents_ : stop_began_;
}

TimePoint SeatSteps::kill_time() const {
  return is_signalled() ? signalled_at_ + Duration(options_of(*spec_, role_).stop_grace()) : kNever;
}

bool SeatSteps::take_due_kill(TimePoint now) {
  if (!has_roles(*spec_) || is_empty_ || is_killed_ || now < kill_time()) return false;
  is_killed_ = true;
  return true;
}

bool SeatSteps::take_survival(TimePoint now) {
  if (!is_dismissed_ || !is_killed_ || is_over() || now < kill_time() + kTimeToDie) return false;
  has_survived_ = true;
  return true;
}

TimePoint SeatSteps::next_deadline() const {
  if (is_killed_) return kill_time() + kTimeToDie;
  return is_signalled() ? kill_time() : signal_time();
}

bool SeatSteps::has_succeeded() const {
  if (is_dismissed_) return is_over();
  // A service is meant to die of its stop signal, which must not cost the other roles their last save.
  if (role_at(*spec_, role_).is_service()) return is_signalled() && !is_killed_ && have_ranks_ended();
  return succeeded_ == count_;
}

pb::RoleState SeatSteps::state() const {
  const pb::JobRole& own = role_at(*spec_, role_);
  pb::RoleState state;
  state.set_role(role_);
  state.set_started(started_ == count_);
  state.set_finished(has_finished_);
  state.set_ready(has_passed_checks_ || has_finished_ ||
                  (own.is_service() && !is_checked(own) && state.started()));
  state.set_gone(is_empty_);
  return state;
}

}  // namespace sc
