#include "scwatch/core/jobs/suspects.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "libcomm/job/job_spec.hpp"

namespace sc {
namespace {

// After one failure a rank stays where it is, since it may have its checkpoint there.
constexpr std::uint32_t kFailuresToAvoid = 2;

bool is_proven(const pb::Suspect& suspect) {
  return suspect.is_certain() || suspect.failures() >= kFailuresToAvoid;
}

void show_suspects(pb::JobRecord& record) {
  pb::JobView& view = *record.mutable_view();
  view.clear_avoided();
  for (const pb::Suspect& suspect : record.suspects()) {
    const std::string& node = suspect.nodes(0).node();
    if (is_pair(suspect)) {
      view.add_avoided(fmt::format("{} together with {}, since they could not reach each other", node,
                                   suspect.nodes(1).node()));
    } else if (is_proven(suspect)) {
      view.add_avoided(fmt::format("{0}, since {1} attempts failed there first; `score undrain {0}` ends this",
                                   node, suspect.failures()));
    }
  }
}

// Chooses the node of a pair to leave out. One that is cut off from several others is the likelier culprit.
const std::string& worse_of(const pb::JobRecord& record, const pb::Suspect& pair) {
  const auto mentions = [&](int end) {
    return std::ranges::count_if(
        record.suspects(), [&](const pb::Suspect& other) { return involves(other, pair.nodes(end).node()); });
  };
  return pair.nodes(mentions(0) > mentions(1) ? 0 : 1).node();
}

}  // namespace

bool involves(const pb::Suspect& suspect, std::string_view node) {
  return std::ranges::count(suspect.nodes(), node, &pb::Neighbor::node) > 0;
}

pb::Suspect pair_in_rows(const pb::JobRecord& record, int row, int other_row, bool is_certain) {
  pb::Suspect pair;
  // The earlier row comes first and so is kept, which spares rank 0 a move.
  *pair.add_nodes() = record.network().members(std::min(row, other_row)).neighbor();
  *pair.add_nodes() = record.network().members(std::max(row, other_row)).neighbor();
  pair.set_is_certain(is_certain);
  return pair;
}

std::string describe_cut(const pb::Suspect& pair) {
  return fmt::format("{} ({}) and {} ({}) cannot reach each other, though both reach the watcher",
                     pair.nodes(0).node(), pair.nodes(0).address(), pair.nodes(1).node(),
                     pair.nodes(1).address());
}

void count_failure(pb::JobRecord& record, pb::Suspect suspect) {
  auto& suspects = *record.mutable_suspects();
  const auto known = std::ranges::find_if(suspects, [&](const pb::Suspect& other) {
    return std::ranges::is_permutation(suspect.nodes(), other.nodes(), {}, &pb::Neighbor::node,
                                       &pb::Neighbor::node);
  });
  suspect.set_failures(1);
  if (known != suspects.end()) {
    suspect.set_failures(known->failures() + 1);
    suspect.set_is_certain(suspect.is_certain() || known->is_certain());
    suspects.erase(known);
  }
  if (suspects.size() >= kMaxSuspects) suspects.erase(suspects.begin());
  suspects.Add(std::move(suspect));
  show_suspects(record);
}

void forget_suspects(pb::JobRecord& record, const std::function<bool(const pb::Suspect&)>& is_cleared) {
  auto& suspects = *record.mutable_suspects();
  suspects.erase(std::remove_if(suspects.begin(), suspects.end(), is_cleared), suspects.end());
  show_suspects(record);
}

Words nodes_to_avoid(const pb::JobSpec& spec, const pb::JobRecord& record,
                     const std::function<bool(const std::string&)>& is_free) {
  Words avoided;
  const auto would_be_used = [&](const pb::Neighbor& end) {
    return is_free(end.node()) && std::ranges::count(avoided, end.node()) == 0;
  };
  for (const pb::Suspect& suspect : record.suspects()) {
    // A mere doubt about a pair is reason enough to move, but not to run on fewer nodes.
    const bool counts = is_proven(suspect) || (is_pair(suspect) && !is_elastic(spec));
    if (!counts || !std::ranges::all_of(suspect.nodes(), would_be_used)) continue;
    avoided.push_back(is_pair(suspect) ? worse_of(record, suspect) : suspect.nodes(0).node());
  }
  // A node on which the last attempt could not be kept is avoided at once. One with a full disk looks healthy.
  const bool is_between_attempts = record.view().state() == pb::STOPPING || record.view().state() == pb::QUEUED;
  if (is_between_attempts && !record.stop().failed_node().empty())
    avoided.push_back(record.stop().failed_node());
  return avoided;
}

}  // namespace sc
