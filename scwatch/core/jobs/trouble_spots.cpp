#include "scwatch/core/jobs/trouble_spots.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "libcomm/job/job_spec.hpp"

namespace sc {
namespace {

// After one failure a rank stays where it is, since it may have its checkpoint there.
constexpr std::uint32_t kFailuresToAvoid = 2;

bool is_proven(const pb::TroubleSpot& spot) { return spot.is_certain() || spot.failures() >= kFailuresToAvoid; }

void show_trouble_spots(pb::JobRecord& record) {
  pb::JobView& view = *record.mutable_view();
  view.clear_avoided();
  for (const pb::TroubleSpot& spot : record.trouble_spots()) {
    const std::string& node = spot.nodes(0).node();
    if (is_pair(spot)) {
      view.add_avoided(fmt::format("{} together with {}, since they could not reach each other", node,
                                   spot.nodes(1).node()));
    } else if (is_proven(spot)) {
      view.add_avoided(fmt::format("{0}, since {1} failed there first; `score undrain {0}` ends this", node,
                                   count_of(spot.failures(), "attempt")));
    }
  }
}

// Chooses the node of a pair to leave out. One that is cut off from several others is the likelier culprit.
const std::string& worse_of(const pb::JobRecord& record, const pb::TroubleSpot& pair) {
  const auto mentions = [&](int end) {
    return std::ranges::count_if(record.trouble_spots(), [&](const pb::TroubleSpot& other) {
      return involves(other, pair.nodes(end).node());
    });
  };
  return pair.nodes(mentions(0) > mentions(1) ? 0 : 1).node();
}

}  // namespace

bool involves(const pb::TroubleSpot& spot, std::string_view node) {
  return std::ranges::count(spot.nodes(), node, &pb::Neighbor::node) > 0;
}

pb::TroubleSpot pair_in_rows(const pb::JobRecord& record, int row, int other_row, bool is_certain) {
  pb::TroubleSpot pair;
  // The earlier row comes first and so is kept, which spares rank 0 a move.
  *pair.add_nodes() = record.network().members(std::min(row, other_row)).neighbor();
  *pair.add_nodes() = record.network().members(std::max(row, other_row)).neighbor();
  pair.set_is_certain(is_certain);
  return pair;
}

std::string describe_cut(const pb::TroubleSpot& pair) {
  return fmt::format("{} ({}) and {} ({}) cannot reach each other, though both reach the watcher",
                     pair.nodes(0).node(), pair.nodes(0).address(), pair.nodes(1).node(),
                     pair.nodes(1).address());
}

void count_failure(pb::JobRecord& record, pb::TroubleSpot spot) {
  auto& spots = *record.mutable_trouble_spots();
  const auto known = std::ranges::find_if(spots, [&](const pb::TroubleSpot& other) {
    return std::ranges::is_permutation(spot.nodes(), other.nodes(), {}, &pb::Neighbor::node,
                                       &pb::Neighbor::node);
  });
  spot.set_failures(1);
  if (known != spots.end()) {
    spot.set_failures(known->failures() + 1);
    spot.set_is_certain(spot.is_certain() || known->is_certain());
    spots.erase(known);
  }
  if (spots.size() >= kMaxTroubleSpots) spots.erase(spots.begin());
  spots.Add(std::move(spot));
  show_trouble_spots(record);
}

void forget_trouble_spots(pb::JobRecord& record,
                          const std::function<bool(const pb::TroubleSpot&)>& is_cleared) {
  auto& spots = *record.mutable_trouble_spots();
  spots.erase(std::ranges::remove_if(spots, is_cleared).begin(), spots.end());
  show_trouble_spots(record);
}

Words nodes_to_avoid(const pb::JobSpec& spec, const pb::JobRecord& record,
                     const std::function<bool(const std::string&)>& is_free) {
  Words avoided;
  const auto would_be_used = [&](const pb::Neighbor& end) {
    return is_free(end.node()) && std::ranges::count(avoided, end.node()) == 0;
  };
  for (const pb::TroubleSpot& spot : record.trouble_spots()) {
    // A mere doubt about a pair is reason enough to move, but not to run on fewer nodes.
    const bool counts = is_proven(spot) || (is_pair(spot) && !is_elastic(spec));
    if (!counts || !std::ranges::all_of(spot.nodes(), would_be_used)) continue;
    avoided.push_back(is_pair(spot) ? worse_of(record, spot) : spot.nodes(0).node());
  }
  // A node on which the last attempt could not be kept is avoided at once. One with a full disk looks healthy.
  const bool is_between_attempts = record.view().state() == pb::STOPPING || record.view().state() == pb::QUEUED;
  if (is_between_attempts && !record.stop().failed_node().empty())
    avoided.push_back(record.stop().failed_node());
  return avoided;
}

}  // namespace sc
