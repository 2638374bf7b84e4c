// What the nodes have told this watcher about one open attempt. None of it is stored, for the nodes repeat it.
#pragma once

#include <optional>
#include <vector>

#include "libcomm/job/roles.hpp"
#include "libcomm/proto/status.pb.h"
#include "scwatch/core/jobs/gather.hpp"
#include "scwatch/core/state/agenda.hpp"

namespace sc {

// What is known of one row of the attempt's plan.
struct RowStatus {
  bool knows_of_stop = false;
  bool failure_seen = false;
  bool rank_states_seen = false;
  bool lease_taken = false;
  bool stuck = false;        // Some of its processes have outlived SIGKILL.
  bool cleaning_up = false;  // Its ranks are over, and what remains has a deadline of its own.
  bool has_ended = false;
  bool has_saved_stacks = false;
  pb::Pace pace;
  // These two are by world. The first is how many rounds the row joined in all, and is set once it has ended.
  std::vector<std::uint32_t> rounds_joined;
  std::map<std::uint32_t, std::uint32_t> slow_rounds;  // Those in which it has been waiting for a while.
  TimePoint part_missed_since = kNever;   // It has ended, but another node waits for its part of a round.
  std::optional<Duration> unready_since;  // The run time since which it could have joined the start barrier.
  std::uint64_t freeze_done = 0;          // The last end of a turn after which its ranks were at rest.
  std::vector<pb::Progress> progress;
  std::vector<pb::RoleState> roles;
  std::vector<pb::Image> images;
  bool awaits_images = false;
  pb::CopyReport copies;
  bool is_restoring = false;  // Its last report showed that its folders are on their way.

  // These return an empty value for a role of which the node has said nothing.
  const pb::Progress& progress_of(RoleIndex index) const;
  const pb::RoleState& role(RoleIndex index) const;
};

class AttemptWatch {
 public:
  AttemptWatch(Agenda& agenda, const pb::JobSpec& spec, const pb::Attempt& attempt);

  const RowStatus& row(int index) const { return rows_.at(static_cast<std::size_t>(index)); }
  std::uint32_t world_count() const { return static_cast<std::uint32_t>(gathers_.size()); }
  const Gather& gather(std::uint32_t world) const { return gathers_.at(world); }
  // Returns the latest round in which any node has been waiting for a while.
  std::optional<std::uint32_t> slow_round(std::uint32_t world) const;
  // Returns the job's run time at which a row, or a role on one, last ended.
  std::optional<Duration> last_row_ended() const { return last_row_ended_; }

  // Takes a heartbeat's report on the attempt, which is null if the node does not hold the attempt.
  void take_report(int index, const pb::AttemptReport* report, bool knows_of_stop, Duration run_time);
  Gather::Outcome take_part(int index, const pb::Exchange& part) {
    return gathers_.at(part.world()).add(part.round(), index, part.parts(0));
  }
  void note_rank_states(int index) { edit_row(index).rank_states_seen = true; }
  void note_freeze_done(int index, std::uint64_t version) {
    agenda_.update(edit_row(index).freeze_done, version);
  }
  // These start a row's timer when the condition begins to hold, and reset it when it no longer does.
  void set_unready(int index, bool holds, Duration run_time);
  void set_part_missed(int index, bool holds) { set_timer(edit_row(index).part_missed_since, holds); }
  // These time a cut between two of the nodes, the stall of the job's traffic across it, and how long the same
  // number of avoided pairs has worked again.
  void set_cut(bool holds, bool stalls) {
    set_timer(cut_since_, holds);
    set_timer(stalled_since_, stalls);
  }
  TimePoint cut_since() const { return cut_since_; }
  TimePoint stalled_since() const { return stalled_since_; }
  void set_mended(std::size_t pairs);
  TimePoint mended_since() const { return mended_since_; }
  // These time how long the kept folders have had news that is in no generation.
  void set_unsaved_news(bool holds) { set_timer(news_since_, holds); }
  TimePoint news_since() const { return news_since_; }
  // These time how long some node has been waiting for an image.
  void set_pulling(bool holds) { is_pulling_ = holds; }
  bool is_pulling() const { return is_pulling_; }
  // These time a sharing job's turn, from the commit that lets its nodes hear of it.
  void set_turn_began(TimePoint when) { turn_began_ = when; }
  TimePoint turn_began() const { return turn_began_; }
  // Returns whether the job's record may take the progress of a copy again, and if so starts the next pause.
  bool take_turn_to_show_progress(Duration pause);
  // Returns true once for all the reports of the ranks' pace that come within `delay` of the first.
  bool take_turn_to_compare_paces(Duration delay);
  // Returns when this watcher began to wait for the stacks of a hang, which is now if it had not.
  TimePoint await_stacks() {
    set_timer(stacks_awaited_since_, true);
    return stacks_awaited_since_;
  }

 private:
  RowStatus& edit_row(int index) { return rows_.at(static_cast<std::size_t>(index)); }
  template <typename Message>
  void take_list(std::vector<Message>& known, const google::protobuf::RepeatedPtrField<Message>& reported);
  void set_timer(TimePoint& since, bool holds) { since = holds ? std::min(since, agenda_.now().time) : kNever; }

  Agenda& agenda_;
  std::vector<RowStatus> rows_;
  std::vector<Gather> gathers_;  // By world.
  std::optional<Duration> last_row_ended_;
  TimePoint cut_since_ = kNever;
  TimePoint stalled_since_ = kNever;
  TimePoint mended_since_ = kNever;
  TimePoint news_since_ = kNever;
  TimePoint turn_began_ = kNever;
  TimePoint stacks_awaited_since_ = kNever;
  TimePoint new_pace_since_ = kNever;
  bool is_pulling_ = false;
  TimePoint show_progress_at_;
  std::size_t mended_pairs_ = 0;
};

}  // namespace sc
