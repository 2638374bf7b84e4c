#include "scwatch/core/schedule/forecast.hpp"

#include <algorithm>
#include <ranges>

namespace sc {
namespace {

// A hold lasts at least this long, so that it counts even if it is overdue.
constexpr Duration kShortestHold = 1ms;

// Stopping such a job would gain little, and would make it do all its work again.
bool is_finishing(const Job& job) {
  if (is_work_done(job.spec(), job.attempt().roles())) return true;
  return std::ranges::all_of(std::views::iota(0, job.attempt().plan_size()), [&](int row) {
    return job.attempt().plan(row).gone() || job.watch().row(row).cleaning_up;
  });
}

bool is_leaving(const Job& job, int row) {
  if (job.state() != pb::STOPPING) return false;
  const pb::Stop& stop = job.record().stop();
  // A preemptible job that restarts has no claim on its slots.
  if (stop.why() != pb::Stop::PREEMPTED) return !job.will_restart() || job.spec().preemptible();
  return std::ranges::count(stop.kept_nodes(), job.node_in(row).name()) == 0;
}

// Returns the most that this many attempts of the job could take of a node of this size.
Amount most_on_node(const pb::JobSpec& spec, std::uint32_t attempts, const Amount& size) {
  if (has_roles(spec)) return attempts == 1 ? whole_need(spec).at_most(size) : size;
  // Every other node has at least one rank.
  const std::uint64_t ranks =
      spec.ranks_per_node() != 0 ? spec.ranks_per_node() : spec.ranks() + 1 - std::max(spec.nodes(), 1U);
  return amount_for(
      spec, static_cast<std::uint32_t>(std::min<std::uint64_t>(ranks * attempts, ranks_that_fit(spec, size))));
}

}  // namespace

Forecast::Forecast(const Capacity& capacity, const std::vector<Job*>& placed, TimePoint now)
    : capacity_(capacity), now_(now) {
  for (Job* job : placed) add_placed(*job);
}

void Forecast::add_moves(const std::vector<Job*>& placed) {
  if (std::ranges::none_of(placed, [](const Job* job) { return is_moving(*job); })) return;
  const Usage in_use = peak(now_, now_ + kShortestHold, [](const Hold& /*any*/) { return true; });
  const Usage spoken_for = capacity_.with_moves(in_use);
  for (std::size_t node = 0; node < in_use.size(); ++node) {
    if (const Amount more = spoken_for[node].without(in_use[node]); more != Amount())
      holds_.push_back({Hold::Kind::kClaimed, nullptr, node, more, now_});
  }
}

TimePoint Forecast::end_of(const Job& job, TimePoint from) {
  const Duration limit(job.spec().time_limit());
  // The run time of a job that is frozen stands still, and a sharing job may be frozen at any time.
  if (limit == 0s || job.spec().share() || job.paused_as() != nullptr) return kNever;
  // An array's run time is the sum of its tasks', and the limit is for each.
  const Duration left = job.is_array() ? limit : limit - job.run_clock().elapsed();
  return from + std::max(left, kShortestHold) + Duration(job.spec().stop_grace());
}

void Forecast::add_placed(Job& job) {
  const bool shrinks = job.state() == pb::STOPPING && job.record().stop().why() == pb::Stop::PREEMPTED;
  const bool may_yield =
      job.spec().preemptible() && (job.state() == pb::STOPPING ? shrinks : !is_finishing(job));
  const TimePoint until = job.state() == pb::RUNNING ? end_of(job, now_) : kNever;
  for (int row = 0; row < job.attempt().plan_size(); ++row) {
    Hold hold{
        Hold::Kind::kPlaced, &job, job.node_in(row).index(), amount_in_row(job, row), now_, until, may_yield};
    if (is_leaving(job, row)) {
      hold.kind = Hold::Kind::kLeaving;
      hold.until = now_ + kShortestHold + Duration(job.spec().stop_grace());
      hold.may_yield = false;
    }
    holds_.push_back(hold);
  }
}

void Forecast::replace_placed(Job& job) {
  std::erase_if(holds_, [&](const Hold& hold) { return hold.job == &job; });
  add_placed(job);
}

void Forecast::add(Hold::Kind kind, Job& job, const Layout& layout, TimePoint from) {
  for (const Place& place : layout) {
    holds_.push_back({kind, &job, capacity_.nodes().at(place.node).index(),
                      amount_on_node(job.spec(), place.ranks, place.seats), from, end_of(job, from)});
  }
}

void Forecast::reserve_everywhere(Job& job, std::uint32_t attempts, TimePoint from) {
  for (const Node* node : capacity_.home_nodes(job.spec())) {
    const Amount most = most_on_node(job.spec(), attempts, size_of(*node));
    if (most.slots > 0) holds_.push_back({Hold::Kind::kReserved, &job, node->index(), most, from});
  }
}

std::vector<TimePoint> Forecast::turning_points() const {
  std::vector<TimePoint> times{now_};
  for (const Hold& hold : holds_) {
    if (hold.until != kNever && hold.until != times.back()) times.push_back(hold.until);
  }
  std::ranges::sort(times);
  times.erase(std::ranges::unique(times).begin(), times.end());
  return times;
}

Usage Forecast::peak(TimePoint from, TimePoint until, const Filter& counts) const {
  Usage used(capacity_.nodes().size());
  std::vector<const Hold*> beginning;
  std::vector<const Hold*> ending;
  for (const Hold& hold : holds_) {
    if (hold.until <= from || hold.from >= until || !counts(hold)) continue;
    if (hold.from <= from) {
      used[hold.node] += hold.amount;
    } else {
      beginning.push_back(&hold);
    }
    if (hold.until < until) ending.push_back(&hold);
  }
  if (beginning.empty()) return used;

  // The use of a node rises only when a hold begins, so those are the moments to look at.
  Usage most = used;
  std::ranges::sort(beginning, {}, &Hold::from);
  std::ranges::sort(ending, {}, &Hold::until);
  auto ended = ending.begin();
  for (const Hold* hold : beginning) {
    for (; ended != ending.end() && (*ended)->until <= hold->from; ++ended)
      used[(*ended)->node] = used[(*ended)->node].without((*ended)->amount);
    used[hold->node] += hold->amount;
    most[hold->node] = most[hold->node].at_least(used[hold->node]);
  }
  return most;
}

}  // namespace sc
