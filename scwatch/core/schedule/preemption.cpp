#include "scwatch/core/schedule/preemption.hpp"

#include <algorithm>
#include <ranges>
#include <span>

namespace sc {
namespace {

// Lower is better, and each field counts only if those before it are equal.
struct Cost {
  std::int32_t priority = -kMaxPriority;
  std::size_t elastic_leavers = 0;
  std::uint32_t gpus = 0;
  std::uint32_t slots = 0;
  std::size_t jobs = 0;
  Duration run_time{};

  auto operator<=>(const Cost&) const = default;

  void add(const Job& job, std::span<const Hold> lost, bool leaves) {
    priority = std::max(priority, job.spec().priority());
    if (leaves && is_elastic(job.spec())) ++elastic_leavers;
    for (const Hold& hold : lost) {
      gpus += hold.amount.gpus;
      slots += hold.amount.slots;
    }
    ++jobs;
    run_time += job.run_clock().elapsed_in_attempt();
  }
};

// The smallest thing that can be displaced: a whole job, or one node of an elastic job.
struct Piece {
  std::span<const Hold> holds;
  std::span<const Hold> of_job;
  Cost cost;
};
using Pieces = std::vector<const Piece*>;

// Returns the cheapest pieces first. A job's holds must be next to each other.
std::vector<Piece> cut_into_pieces(std::span<const Hold> holds) {
  std::vector<Piece> pieces;
  while (!holds.empty()) {
    const Job& job = *holds.front().job;
    const std::span of_job(holds.begin(),
                           std::ranges::find_if(holds, [&](const Hold& hold) { return hold.job != &job; }));
    holds = holds.subspan(of_job.size());
    if (!is_elastic(job.spec())) {
      pieces.emplace_back(Piece{of_job, of_job}).cost.add(job, of_job, true);
      continue;
    }
    // The last nodes go first, since rank 0's may have the checkpoint.
    for (std::size_t rows = of_job.size(); rows > 0; --rows) {
      const bool leaves = rows <= job.spec().nodes();
      Piece& piece = pieces.emplace_back(Piece{of_job.subspan(rows - 1, 1), of_job});
      piece.cost.add(job, leaves ? of_job : piece.holds, leaves);
    }
  }
  std::ranges::stable_sort(pieces, {}, &Piece::cost);
  return pieces;
}

void add_holds(const Piece& piece, Usage& used) {
  for (const Hold& hold : piece.holds) used[hold.node] += hold.amount;
}

class VictimSearch {
 public:
  VictimSearch(const Capacity& capacity, const Job& job, const Usage& used)
      : capacity_(capacity), job_(job), used_(used) {}

  // Displaces the pieces in this order until the job fits, and then spares those that turn out not to matter.
  // The job must fit if they all go.
  std::pair<Cost, Displacement> try_order(const Pieces& order) const {
    const auto counts = std::views::iota(std::size_t{0}, order.size() + 1);
    const std::size_t count = *std::ranges::partition_point(
        counts.begin(), counts.end() - 1, [&](std::size_t taken) { return !fit(usage_without(order, taken)); });
    Usage used = usage_without(order, count);
    Displacement found{fit(used).value()};
    Usage needed(used.size());
    capacity_.take_slots(job_.spec(), found.layout, needed);

    Pieces taken;
    for (const Piece* piece : order | std::views::take(count) | std::views::reverse) {
      const auto is_in_the_way = [&](const Hold& hold) {
        return !capacity_.size_at(hold.node)
                    .without(used[hold.node])
                    .without(hold.amount)
                    .holds(needed[hold.node]);
      };
      if (std::ranges::any_of(piece->holds, is_in_the_way)) {
        taken.push_back(piece);
      } else {
        add_holds(*piece, used);
      }
    }
    const Cost cost = name_victims(std::move(taken), found.victims);
    return {cost, std::move(found)};
  }

 private:
  Usage usage_without(const Pieces& order, std::size_t taken) const {
    Usage used = used_;
    for (const Piece* piece : order | std::views::drop(taken)) add_holds(*piece, used);
    return used;
  }

  // An elastic job displaces others only for its smallest size.
  std::optional<Layout> fit(const Usage& used) const {
    auto layout = capacity_.fit(job_, used);
    if (layout && is_elastic(job_.spec())) layout->resize(job_.spec().nodes());
    return layout;
  }

  Cost name_victims(Pieces taken, std::vector<Victim>& victims) const {
    Cost cost;
    std::ranges::sort(taken, {}, [](const Piece* piece) { return piece->holds.data(); });
    for (auto piece = taken.begin(); piece != taken.end();) {
      const std::span<const Hold> of_job = (*piece)->of_job;
      Victim& victim = victims.emplace_back(Victim{of_job.front().job});
      std::vector<Hold> lost;
      for (; piece != taken.end() && (*piece)->of_job.data() == of_job.data(); ++piece)
        lost.insert(lost.end(), (*piece)->holds.begin(), (*piece)->holds.end());
      const bool leaves = of_job.size() - lost.size() < std::max(victim.job->spec().nodes(), 1U);
      cost.add(*victim.job, leaves ? of_job : lost, leaves);
      for (const Hold& hold : leaves ? std::span<const Hold>() : of_job) {
        if (std::ranges::count(lost, hold.node, &Hold::node) == 0)
          victim.kept_nodes.push_back(capacity_.node_at(hold.node).name());
      }
    }
    return cost;
  }

  const Capacity& capacity_;
  const Job& job_;
  const Usage& used_;
};

}  // namespace

std::optional<Displacement> choose_victims(const Capacity& capacity, const Job& job, const Usage& used,
                                           const std::vector<Hold>& yielding, std::size_t tries) {
  if (!capacity.fit(job, used)) return {};
  const std::vector<Piece> pieces = cut_into_pieces(yielding);
  Pieces cheapest_first;
  for (const Piece& piece : pieces) cheapest_first.push_back(&piece);

  const VictimSearch search(capacity, job, used);
  auto best = search.try_order(cheapest_first);
  // One larger piece may do what would take several small ones, so each gets a try at going first.
  for (std::size_t first = 1; first < std::min(pieces.size(), tries) && pieces[first].cost < best.first;
       ++first) {
    Pieces order = cheapest_first;
    const auto chosen = order.begin() + static_cast<std::ptrdiff_t>(first);
    std::rotate(order.begin(), chosen, chosen + 1);
    if (auto other = search.try_order(order); other.first < best.first) best = std::move(other);
  }
  return std::move(best.second);
}

}  // namespace sc
