#include "scwatch/core/schedule/turns.hpp"

#include <algorithm>
#include <ranges>

#include "scwatch/core/schedule/device_choice.hpp"

namespace sc {
namespace {

bool takes_turns(const Job& job) { return job.spec().share() && job.state() != pb::STOPPING; }

// Returns the rows on which the job still has ranks.
auto live_rows(const Job& job) {
  return std::views::iota(0, job.attempt().plan_size()) |
         std::views::filter([&job](int row) { return !job.attempt().plan(row).gone(); });
}

// Some ranks of sharing jobs that run at the same time.
class Gang {
 public:
  // `room` is what the other jobs leave of each node.
  explicit Gang(const Usage& room) : room_(room) {}

  void add(const Job& job, int row) {
    OnNode& here = nodes_[job.node_in(row).index()];
    here.slots += job.attempt().plan(row).ranks();
    for (const pb::Seat& seat : job.attempt().plan(row).seats()) here.devices.add(seat);
  }
  void add(const Job& job) {
    for (const int row : live_rows(job)) add(job, row);
  }
  // A job always fits on a node that it has to itself, even if the config has since taken slots away.
  bool has_room_for(const Job& job) const {
    return std::ranges::all_of(live_rows(job), [&](int row) {
      const auto here = nodes_.find(job.node_in(row).index());
      if (here == nodes_.end()) return true;
      const pb::PlanRow& planned = job.attempt().plan(row);
      const auto is_taken = [&](const pb::Seat& seat) { return here->second.devices.overlaps(seat); };
      return here->second.slots + planned.ranks() <= room_[here->first].slots &&
             std::ranges::none_of(planned.seats(), is_taken);
    });
  }

 private:
  struct OnNode {
    std::uint32_t slots = 0;
    HeldDevices devices;
  };

  const Usage& room_;
  std::map<std::size_t, OnNode> nodes_;
};

Usage room_for_sharing(const Capacity& capacity, const std::vector<Job*>& placed) {
  Usage room;
  for (const Node& node : capacity.nodes()) room.push_back(size_of(node));
  for (const Job* job : placed) {
    for (int row = 0; !job->spec().share() && row < job->attempt().plan_size(); ++row) {
      Amount& left = room[job->node_in(row).index()];
      left = left.without(amount_in_row(*job, row));
    }
  }
  return room;
}

// The slice begins with the commit, or a slow store could end each turn before the nodes have heard of it.
bool is_within_slice(Context& context, Job& job) {
  if (job.is_out_of_turn()) return false;
  if (context.journal.committed().version() < job.record().turn_version()) return true;
  job.watch().set_turn_began(std::min(job.watch().turn_began(), context.now()));
  const TimePoint end = job.watch().turn_began() + context.config.watch.time_slice;
  context.agenda.wake_at(end);
  return context.now() < end;
}

// Returns the jobs that should have a turn now. Those in the middle of a slice keep it, then come those that
// have waited longest, and the rest run on where there is room.
std::set<const Job*> choose_gang(Context& context, const Usage& room, const std::vector<Job*>& sharing) {
  enum class Stage : std::uint8_t { kWithinSlice, kWaiting, kPastSlice };
  std::multimap<std::tuple<Stage, std::uint64_t, std::uint64_t>, const Job*> in_order;
  for (Job* job : sharing) {
    if (job->state() != pb::RUNNING) continue;
    Stage stage = job->is_out_of_turn() ? Stage::kWaiting : Stage::kPastSlice;
    if (is_within_slice(context, *job)) stage = Stage::kWithinSlice;
    // A job that joins has waited exactly as long as the one that is frozen for it.
    in_order.emplace(std::tuple(stage, job->record().turn_version(), job->record().view().turns()), job);
  }

  std::set<const Job*> chosen;
  Gang gang(room);
  // This also has the jobs that must wait for a slice to end. Without it, small jobs whose slices never end
  // together could keep a large one frozen for ever.
  Gang due(room);
  for (const auto& [place, job] : in_order) {
    const bool has_room = (std::get<Stage>(place) == Stage::kWaiting ? due : gang).has_room_for(*job);
    due.add(*job);
    if (!has_room) continue;
    gang.add(*job);
    chosen.insert(job);
  }
  return chosen;
}

}  // namespace

void take_turns(Context& context, const Capacity& capacity, const std::vector<Job*>& placed) {
  std::vector<Job*> sharing = placed;
  std::erase_if(sharing, [](const Job* job) { return !takes_turns(*job); });
  if (sharing.empty()) return;
  const Usage room = room_for_sharing(capacity, placed);
  const std::set<const Job*> chosen = choose_gang(context, room, sharing);

  // Ranks that have been told to freeze count as running until their node says otherwise.
  Gang awake(room);
  std::vector<Job*> ready;
  for (Job* job : sharing) {
    if (!chosen.contains(job) && !job->is_out_of_turn()) job->set_turn(false);
    bool is_at_rest = job->is_out_of_turn();
    for (const int row : live_rows(*job)) {
      if (job->is_out_of_turn() && job->watch().row(row).freeze_done == job->record().turn_version()) continue;
      awake.add(*job, row);
      is_at_rest = false;
    }
    if (is_at_rest && chosen.contains(job)) ready.push_back(job);
  }
  for (Job* job : ready) {
    if (!awake.has_room_for(*job)) continue;
    job->set_turn(true);
    awake.add(*job);
  }
}

}  // namespace sc
