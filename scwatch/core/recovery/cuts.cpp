#include "scwatch/core/recovery/cuts.hpp"

#include <algorithm>

#include "libbase/exit_codes.hpp"
#include "libcomm/job/job_spec.hpp"
#include "scwatch/core/jobs/history.hpp"
#include "scwatch/core/jobs/trouble_spots.hpp"

namespace sc {
namespace {

// A report that lasts this long has outlived a round of probes. It is thus neither one lost packet, nor left
// over from a time when the neighbor was down.
Duration time_to_believe(const Context& context) { return std::max<Duration>(context.timeout(), 1s) * 3 / 2; }

bool has_passed(Context& context, TimePoint since, Duration length) {
  if (since == kNever) return false;
  context.agenda.wake_at(since + length);
  return context.now() >= since + length;
}

// Returns whether the pair is being probed from the open attempt, and answers.
bool works_again(const Context& context, const Capacity& capacity, const Job& job,
                 const pb::TroubleSpot& pair) {
  const auto is_in_pair = [&](const Node* node) { return involves(pair, node->name()); };
  if (!is_pair(pair) || std::ranges::none_of(job.plan_nodes(), is_in_pair)) return false;
  return std::ranges::all_of(pair.nodes(), [&](const pb::Neighbor& end) {
    const Node* node = capacity.nodes().find_configured(end.node());
    return node != nullptr && node->health().is_steady() && node->time_back() >= time_to_believe(context) &&
           std::ranges::none_of(node->unreached(),
                                [&](const pb::Unreached& other) { return involves(pair, other.node()); });
  });
}

// An elastic job may then grow again, so a pair must have worked for as long as a node must have been back.
void forget_mended_pairs(Context& context, const Capacity& capacity, Job& job) {
  const auto works = [&](const pb::TroubleSpot& pair) { return works_again(context, capacity, job, pair); };
  const auto& spots = job.record().trouble_spots();
  if (std::ranges::none_of(spots, is_pair)) return;
  // A neighbor's return asks for no pass once it has been back for long enough.
  context.agenda.wake_at(context.now() + time_to_believe(context));
  job.watch().set_mended(static_cast<std::size_t>(std::ranges::count_if(spots, works)));
  const Duration wait = std::max(2 * time_to_believe(context), Duration(job.spec().grow_after()));
  if (has_passed(context, job.watch().mended_since(), wait)) job.forget_trouble_spots(works);
}

bool fits_without(const Capacity& capacity, const Job& job, const pb::TroubleSpot& pair) {
  // Each move avoids one more pair than the last, so this bounds the moves in a cluster where no pair works.
  if (job.record().trouble_spots_size() >= kMaxTroubleSpots) return false;
  pb::JobRecord record = job.record();
  count_failure(record, pair);
  const auto layout = capacity.layout_after_move(job, record);
  if (!layout) return false;
  return std::ranges::none_of(record.trouble_spots(), [&](const pb::TroubleSpot& spot) {
    const auto is_in_spot = [&](const Place& place) { return involves(spot, place.node); };
    return spot.is_certain() && std::ranges::count_if(*layout, is_in_spot) == 2;
  });
}

}  // namespace

std::optional<pb::TroubleSpot> find_cut(const Job& job) {
  const auto& nodes = job.plan_nodes();
  const auto& members = job.record().network().members();
  if (members.size() != std::ssize(nodes) || !members[0].has_neighbor()) return {};
  if (std::ranges::all_of(nodes, [](const Node* node) { return node->unreached().empty(); })) return {};
  std::map<std::string_view, int> steady_rows;
  for (int row = 0; row < members.size(); ++row) {
    if (job.node_in(row).health().is_steady()) steady_rows[job.node_in(row).name()] = row;
  }
  std::optional<pb::TroubleSpot> first;
  for (const auto& [name, row] : steady_rows) {
    for (const pb::Unreached& other : job.node_in(row).unreached()) {
      const auto peer = steady_rows.find(other.node());
      if (peer == steady_rows.end() || peer->second == row) continue;
      if (std::ranges::count(other.stalled_attempts(), job.attempt().id()) > 0)
        return pair_in_rows(job.record(), row, peer->second, true);
      if (!first) first = pair_in_rows(job.record(), row, peer->second, false);
    }
  }
  return first;
}

void watch_for_cuts(Context& context, const Capacity& capacity, Job& job) {
  forget_mended_pairs(context, capacity, job);
  const std::optional<pb::TroubleSpot> cut = find_cut(job);
  job.watch().set_cut(cut.has_value(), cut && cut->is_certain());
  if (!cut) {
    const auto is_heard = [](const Node* node) { return node->health().is_steady(); };
    if (std::ranges::all_of(job.plan_nodes(), is_heard)) job.withdraw_warning();
    return;
  }
  if (!has_passed(context, job.watch().cut_since(), time_to_believe(context))) return;
  job.warn_of_cut(*cut);
  // Behind a firewall the probes always fail, so the stall must last too.
  if (!has_passed(context, job.watch().stalled_since(), time_to_believe(context)) || !job.outlives_loss())
    return;
  if (job.spec().has_patience() && !has_passed(context, job.watch().cut_since(), job.patience())) return;
  if (!fits_without(capacity, job, *cut)) return;
  pb::Stop stop = make_stop(pb::Stop::NODE_FAILED, kExitRuntime,
                            describe_cut(*cut) + ", and the job's traffic between them has stalled");
  stop.set_is_loss(true);
  *stop.mutable_fault() = fault_at(context, job.watch().cut_since());
  job.stop_for_cut(std::move(stop), *cut);
}

}  // namespace sc
