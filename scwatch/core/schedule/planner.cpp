#include "scwatch/core/schedule/planner.hpp"

#include <algorithm>
#include <bit>

#include "scwatch/core/schedule/turns.hpp"

namespace sc {
namespace {

constexpr std::size_t kLooksPerPass = 8192;
constexpr std::size_t kMaxVictimTries = 64;

// A preemptible job may use what is reserved for a higher priority, since it leaves when that job can start.
bool is_in_the_way(const Hold& hold, const Job& job) {
  return hold.kind != Hold::Kind::kReserved || !job.spec().preemptible() ||
         hold.job->spec().priority() <= job.spec().priority();
}

// A job that shrinks starts again only on the nodes that it was left, since another counts on the rest.
void fill_other_nodes(const Capacity& capacity, const Job& job, Usage& used) {
  const auto& kept = job.record().stop().kept_nodes();
  if (kept.empty() || !job.has_claim()) return;
  const std::set<std::string_view> names(kept.begin(), kept.end());
  for (const Node& node : capacity.nodes()) {
    if (!names.contains(node.name())) used[node.index()] += size_of(node);
  }
}

}  // namespace

// A hold costs far less to look at than a node, and each fit has some cost of its own.
std::size_t Planner::looks_per_fit() const {
  return 32 + capacity_.nodes().size() + (forecast_.holds().size() / 4);
}

bool Planner::has_looks_left() const { return looks_ < kLooksPerPass; }

bool Planner::take_looks() {
  const bool had_any = has_looks_left();
  looks_ += looks_per_fit();
  return had_any;
}

std::optional<Layout> Planner::fit(const Job& job, const Usage& used) {
  take_looks();
  return capacity_.fit(job, used);
}

bool Planner::fits_if_idle(const Job& job) { return fit(job, Usage(capacity_.nodes().size())).has_value(); }

std::optional<Planner::Opening> Planner::fit_now(const Job& job) {
  const TimePoint now = forecast_.now();
  const auto counts = [&](const Hold& hold) { return is_in_the_way(hold, job); };
  if (job.spec().share()) return fit_by_sharing(job, counts);
  Usage used = forecast_.peak(now, Forecast::end_of(job, now), counts);
  fill_other_nodes(capacity_, job, used);
  auto layout = fit(job, used);
  if (!layout) return {};
  return Opening{std::move(*layout)};
}

std::optional<Planner::Opening> Planner::fit_by_sharing(const Job& job, const Forecast::Filter& counts) {
  Usage used = forecast_.peak(forecast_.now(), kNever, counts);
  fill_other_nodes(capacity_, job, used);
  Usage shared(used.size());
  std::vector<bool> is_promised(used.size());
  for (const Hold& hold : forecast_.holds()) {
    if (!counts(hold)) continue;
    if (hold.kind == Hold::Kind::kPlaced && hold.job->spec().share()) shared[hold.node] += hold.amount;
    // Those who hold the slots would end later if they had fewer turns, which delays whoever waits for them.
    if (hold.kind >= Hold::Kind::kClaimed) is_promised[hold.node] = true;
  }
  const std::uint64_t least_memory = min_free_memory_of(context_.config, job.spec());
  for (const Node& node : capacity_.nodes()) {
    // The frozen jobs keep their memory. New vitals ask for no pass, so this must look again by itself.
    const bool lacks_memory = shared[node.index()].slots > 0 && node.is_short_of_memory(least_memory);
    if (lacks_memory) context_.agenda.wake_at(context_.now() + context_.config.watch.heartbeat);
    if (lacks_memory || is_promised[node.index()]) shared[node.index()] = {};
  }

  // A new job goes where it shares least. A restart wants its last nodes, and an elastic job the most.
  for (std::uint32_t depth = job.has_run() || is_elastic(job.spec()) ? kMaxSharers : 1; depth <= kMaxSharers;
       ++depth) {
    Usage seen = used;
    for (std::size_t node = 0; node < used.size(); ++node) {
      const Amount size = capacity_.size_at(node);
      const Amount room = size.without(used[node].without(shared[node]));
      seen[node] = size.without(room.times(depth).without(shared[node]).at_most(room));
    }
    auto layout = fit(job, seen);
    if (!layout) continue;
    const bool joins_others = std::ranges::any_of(*layout, [&](const Place& place) {
      const Node& node = capacity_.nodes().at(place.node);
      return !size_of(node)
                  .without(used[node.index()])
                  .holds(amount_on_node(job.spec(), place.ranks, place.seats));
    });
    return Opening{std::move(*layout), joins_others};
  }
  return {};
}

// A sharing job may need only the leaving jobs gone, or one more, in order to join those that stay.
std::optional<Displacement> Planner::join_by_displacing(const Job& job, const std::vector<Hold>& yielding) {
  std::vector<Job*> victims;
  for (const Hold& hold : yielding) {
    // An elastic job should shrink, which choose_victims() sees to.
    if (!is_elastic(hold.job->spec()) && (victims.empty() || victims.back() != hold.job))
      victims.push_back(hold.job);
  }
  std::ranges::sort(victims, {}, [](const Job* victim) {
    return std::tuple(victim->spec().priority(), whole_need(victim->spec()),
                      victim->run_clock().elapsed_in_attempt(), victim->id());
  });
  victims.resize(std::min<std::size_t>(victims.size(), 2 * kMaxSharers));
  victims.insert(victims.begin(), nullptr);
  for (Job* victim : victims) {
    auto opening = fit_by_sharing(job, [&](const Hold& hold) {
      return is_in_the_way(hold, job) && hold.kind != Hold::Kind::kLeaving &&
             (victim == nullptr || hold.job != victim);
    });
    if (opening)
      return Displacement{std::move(opening->layout),
                          victim == nullptr ? std::vector<Victim>() : std::vector{Victim{victim}}};
  }
  return {};
}

std::optional<Displacement> Planner::fit_by_displacing(const Job& job) {
  const auto may_go = [&](const Hold& hold) {
    return hold.kind == Hold::Kind::kLeaving || hold.yields_to(job);
  };
  if (std::ranges::none_of(forecast_.holds(), may_go)) return {};
  const TimePoint now = forecast_.now();
  const Usage used = forecast_.peak(now, Forecast::end_of(job, now), [&](const Hold& hold) {
    return is_in_the_way(hold, job) && !may_go(hold);
  });
  std::vector<Hold> yielding;
  std::ranges::copy_if(forecast_.holds(), std::back_inserter(yielding),
                       [&](const Hold& hold) { return hold.yields_to(job); });
  if (auto joined = job.spec().share() ? join_by_displacing(job, yielding) : std::nullopt) return joined;
  const std::size_t looks_per_try = looks_per_fit() * (2 + std::bit_width(yielding.size()));
  const std::size_t tries = std::clamp<std::size_t>(4 * kLooksPerPass / looks_per_try, 2, kMaxVictimTries);
  auto found = choose_victims(capacity_, job, used, yielding, tries);
  looks_ += !found ? looks_per_fit()
                   : looks_per_try * (found->victims.empty() ? 1 : std::min(tries, yielding.size()));
  return found;
}

std::optional<Layout> Planner::fit_later(const Job& job, TimePoint start) {
  looks_ahead_ += looks_per_fit();
  return capacity_.fit(job, forecast_.peak(start, Forecast::end_of(job, start),
                                           [&](const Hold& hold) { return !hold.yields_to(job); }));
}

// Returns the first of `times` at which the job could start if every job without a time limit ended at once, as
// it may. Where the looks run out, it returns an earlier time, which is the safe side.
Planner::Time Planner::find_earliest(const Job& job, const std::vector<TimePoint>& times) {
  const auto fits = [&](TimePoint from, TimePoint until, const Forecast::Filter& is_certain) {
    looks_ahead_ += looks_per_fit();
    const auto counts = [&](const Hold& hold) { return !hold.yields_to(job) && is_certain(hold); };
    return capacity_.fit(job, forecast_.peak(from, until, counts)).has_value();
  };
  const auto last = looks_ahead_ < 2 * kLooksPerPass ? times.end() - 1 : times.begin();
  // The placed jobs only ever leave, so that part can be found by halving.
  auto time = std::partition_point(times.begin(), last, [&](TimePoint from) {
    return !fits(from, from + Duration(1),
                 [](const Hold& hold) { return hold.kind <= Hold::Kind::kLeaving && hold.until != kNever; });
  });
  for (; time != last && looks_ahead_ < kLooksPerPass; ++time) {
    const auto is_certain = [&](const Hold& hold) { return hold.until != kNever || hold.from > *time; };
    if (fits(*time, Forecast::end_of(job, *time), is_certain)) break;
  }
  return time;
}

TimePoint Planner::reserve(Job& job, std::uint32_t attempts) {
  const std::vector<TimePoint> times = forecast_.turning_points();
  const auto earliest = find_earliest(job, times);
  // If it does not fit when all that has an end has ended, no search is worth its looks.
  const bool is_worth_a_search =
      times.size() > 1 && looks_ahead_ < kLooksPerPass && fit_later(job, times.back());
  for (auto time = earliest; is_worth_a_search && time != times.end(); ++time) {
    if (const auto layout = *time > forecast_.now() ? fit_later(job, *time) : std::nullopt) {
      forecast_.add(Hold::Kind::kReserved, job, *layout, *time);
      if (attempts > 1) forecast_.reserve_everywhere(job, attempts - 1, *time);
      return *time;
    }
    if (looks_ahead_ >= kLooksPerPass) break;
  }
  forecast_.reserve_everywhere(job, attempts, *earliest);
  return kNever;
}

}  // namespace sc
