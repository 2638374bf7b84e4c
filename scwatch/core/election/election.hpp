// Decides which of several watchers leads. docs/design/standby.md has the whole argument.
//
// The store holds one record with the term and the leader. A standby takes over by swapping that record, and
// the store then refuses the commits of every earlier term. That leaves the grants, which never wait for the
// store. So a leader keeps proving that it has no successor yet, and no grant outlasts its latest proof by more
// than 3/4 of the timeout. A proof is dated when it was asked for, and is one of two things:
//
//   - The leader has swapped the record once more. That fails once a successor has swapped it.
//   - A majority of the watchers have echoed the leader's report, and knew of no later term. A successor does
//     nothing until a majority know of its term, and any two majorities share a watcher.
//
// The second kind needs no disk, so checkpoints that saturate every disk pause no job. The numbered rules in
// election.cpp go on from those in leases.cpp.
#pragma once

#include <deque>
#include <functional>
#include <optional>

#include "libbase/config/config.hpp"
#include "scwatch/core/election/other_watchers.hpp"
#include "scwatch/core/state/effects.hpp"

namespace sc {

class Election {
 public:
  // `name` is this watcher's, and `run` must differ with each start.
  Election(const Config& config, Effects& effects, std::string name, std::uint64_t run, TimePoint now);

  // Takes what this host has of the store. A watcher takes part in the election only as a member. Call it
  // before the first step, or the others hear that this host has nothing, and may found an empty store.
  void set_store(const pb::Holding& holding, std::string trouble);
  // Takes the number of nodes whose heartbeats reach this watcher, and which hear its answers.
  void set_nodes_heard(std::uint32_t count);
  void on_report(const pb::WatcherReport& report, TimePoint now);
  // Takes the outcome of a SwapLeader effect.
  void on_swapped(const Result<pb::LeaderRecord>& found, TimePoint now);
  // Stops leading, if this watcher does, and tells the others, so that one takes over at once.
  void resign(const std::string& why);
  // Notes that this leader has taken in the store, which may have blocked its loop.
  void on_serving(TimePoint now);
  // Tells the others that they must exit too.
  void announce_shutdown();
  // Resigns if the latest proof is too old to grant anything. Call it before every use of leads().
  void check_proof(TimePoint now);
  // Does what is due. Call it soon after each event, and at next_deadline().
  void step(TimePoint now);
  TimePoint next_deadline() const { return next_deadline_; }

  // Returns whether this watcher has won the present term. It may then load the store.
  bool is_elected() const { return role_ != Role::kStandby; }
  // Returns whether, on top of that, no earlier leader can get another proof.
  bool leads() const { return role_ == Role::kLeading; }
  std::uint64_t term() const { return record_.term(); }
  TimePoint proved_at() const { return proved_at_; }
  // Returns why this watcher took over, as in "a has been silent for 1s".
  const std::string& reason() const { return reason_; }
  bool is_shut_down() const { return is_shut_down_; }
  const OtherWatchers& others() const { return others_; }
  pb::WatcherReport make_report(TimePoint now) const;

 private:
  enum class Role : std::uint8_t { kStandby, kElected, kLeading };

  struct Swap {
    pb::LeaderRecord desired;
    TimePoint sent_at;
    bool is_challenge = false;  // It takes over from a leader that is alive.
  };

  bool is_member() const { return holding_.kind() == pb::Holding::MEMBER; }
  bool has_witnesses() const { return !record_.witnesses().empty(); }
  // Returns whether this watcher and the others that `agrees` chooses are a majority of the witnesses.
  bool is_majority(const std::function<bool(const HeardWatcher&)>& agrees) const;
  bool hears_leader(TimePoint now) const;
  void learn(const pb::LeaderRecord& record, TimePoint now);
  void take_leaders_report(const pb::WatcherReport& report, TimePoint now);
  void count_witnesses();
  void swap(const pb::LeaderRecord& desired, TimePoint now);
  void stand_by(TimePoint now);
  void compare_with_leader(TimePoint now);
  bool is_better_placed(TimePoint now) const;
  std::string why_take_over(TimePoint now) const;
  void prove(TimePoint now);

  const Config& config_;
  Effects& effects_;
  std::string name_;
  std::uint64_t run_;
  TimePoint started_;
  pb::Holding holding_;
  std::string store_trouble_;
  std::uint32_t nodes_heard_ = 0;
  OtherWatchers others_;

  pb::LeaderRecord record_;  // The latest that this watcher knows, from the store or from another watcher.
  bool knows_term_ = false;
  std::optional<Swap> swap_;  // Only one is under way at a time.
  TimePoint next_swap_;

  Role role_ = Role::kStandby;
  TimePoint elected_at_;  // It moves on to when the leader begins to serve.
  bool serves_ = false;
  TimePoint proved_at_;
  std::string reason_;
  bool is_shut_down_ = false;

  // What a standby knows of the leader.
  TimePoint leader_alive_at_;
  bool leader_has_resigned_ = false;
  std::uint32_t leaders_nodes_ = 0;
  TimePoint better_placed_since_ = kNever;
  std::deque<TimePoint> challenges_;  // When this watcher last took over from a leader that was alive.

  TimePoint next_report_;
  TimePoint next_deadline_;
};

}  // namespace sc
