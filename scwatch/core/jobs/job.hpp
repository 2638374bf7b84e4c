// All that the watcher knows of one job that has not ended, and all that can happen to it.
//
// A job is a series of attempts. It is "placed" while an attempt is open: running, paused or stopping. Other
// parts decide what happens next. The job carries that out, and keeps its record, its leases and its events in
// step. job_wait.cpp has its time in the queue, job.cpp starts and runs an attempt, and job_stop.cpp ends it.
#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "libcomm/job/job_spec.hpp"
#include "scwatch/core/jobs/attempt_watch.hpp"
#include "scwatch/core/jobs/run_clock.hpp"
#include "scwatch/core/leases/leases.hpp"

namespace sc {

// It is equal for jobs that the scheduler cannot tell apart.
enum class Demand : std::size_t {};

// The reason of a job that is too far back in the queue for the scheduler to look at.
inline constexpr const char* kBehindOthers = "other jobs are ahead of it in the queue";

// Returns what users see of a job, or of a task, that has just been made.
pb::JobView first_view(JobId id, const pb::JobSpec& spec, std::int64_t submitted_unix_ms);
// Returns words such as "job 3" or "jobs 3, 5 and 8". It names only the first few.
std::string name_jobs(const std::vector<JobId>& ids);

// These return the job's own setting, or else the cluster's.
Duration patience_of(const Config& config, const pb::JobSpec& spec);
std::uint64_t min_free_memory_of(const Config& config, const pb::JobSpec& spec);
// Returns how long the job's keepers wait for their scored.
Duration orphan_limit_of(const Config& config, const pb::JobSpec& spec);

class Job {
 public:
  Job(Context& context, const Nodes& nodes, Leases& leases, pb::JobRecord record,
      std::shared_ptr<pb::JobSpec> spec);

  JobId id() const { return JobId{record_.view().id()}; }
  pb::JobState state() const { return record_.view().state(); }
  const pb::JobRecord& record() const { return record_; }
  const pb::JobSpec& spec() const { return spec_; }
  Duration patience() const { return patience_of(context_.config, spec_); }
  const RunClock& run_clock() const { return run_clock_; }
  bool has_run() const { return !record_.view().attempts().empty(); }
  bool is_placed() const { return state() != pb::QUEUED; }
  bool is_array() const { return record_.view().has_array(); }
  // Returns whether the job is elastic or preemptible, or was submitted with any restarts, even if it has used
  // them up.
  bool is_restartable() const { return may_restart(spec_); }
  bool has_restarts_left() const;
  // Returns whether the job would restart after the loss of a node. That never ends an elastic job.
  bool outlives_loss() const { return has_restarts_left() || is_elastic(spec_); }

  // These describe the latest attempt, so the job must have run.
  const pb::Attempt& attempt() const { return *record_.view().attempts().rbegin(); }
  AttemptId attempt_id() const { return AttemptId{attempt().id()}; }
  const Node& node_in(int row) const { return *plan_nodes_.at(static_cast<std::size_t>(row)); }
  const std::vector<const Node*>& plan_nodes() const { return plan_nodes_; }
  // These return what the nodes have reported of the open attempt. The job must be placed.
  const AttemptWatch& watch() const { return *watch_; }
  AttemptWatch& watch() { return *watch_; }

  // While the job is queued.
  // Returns whether the reason is new.
  bool set_wait_reason(const std::string& why, bool is_for_nodes = false);
  // These are the scheduler's forecast, which is kNever if it has none. It is not stored.
  void set_expected_start(TimePoint when) { expected_start_ = when; }
  TimePoint expected_start() const { return expected_start_; }
  // A job that has stopped in order to restart goes ahead of the whole queue, if it can do so at once.
  bool has_claim() const;
  void lose_claim() { has_lost_claim_ = true; }
  // These remember a state of the nodes in which the job did not fit even if they were idle.
  void note_unfit_for(std::size_t nodes_state) { unfit_for_ = nodes_state; }
  bool is_unfit_for(std::size_t nodes_state) const { return unfit_for_ == nodes_state; }
  // Returns how many attempts could start now. That is 1, except in an array.
  std::uint32_t starts_wanted() const;
  // Returns the end of the backoff after a failure.
  TimePoint not_before() const { return not_before_; }
  Demand demand() const { return demand_; }
  // Returns which nodes have yet to confirm that the last attempt is gone, and what to do. It is empty if none.
  std::string describe_unconfirmed() const;
  // Returns those nodes as a host list.
  std::string unconfirmed_nodes() const;
  // Takes a proof that an unconfirmed row's ranks are gone. `proof` continues "because ", and is about the
  // node.
  void confirm_gone(int row, const std::string& proof);

  // While it is placed.
  void set_network(pb::NetworkPlan network) { *edit().mutable_network() = std::move(network); }
  // An attempt that began without a lease asks its nodes to take one, and is leased once they all have.
  void ask_for_lease();
  void note_lease_taken();
  // These give a running job a reason that names a cut, and take it away again.
  void warn_of_cut(const pb::TroubleSpot& pair);
  void withdraw_warning();
  void forget_trouble_spots(const std::function<bool(const pb::TroubleSpot&)>& is_cleared);
  // Notes that a row's ranks have started, or are gone. Neither can be undone.
  void advance_row(int row, bool started, bool gone);
  // Takes a row's part of a round of the all-gather.
  Gather::Outcome take_part(int row, const pb::Exchange& part);
  void set_role_state(const pb::RoleState& state);
  // Returns whether any of these ranks is named as slow for the first time in this attempt.
  bool note_stragglers(const std::vector<std::uint32_t>& ranks);
  // Takes what the standbys of the next attempt should import.
  void set_imports(const google::protobuf::RepeatedPtrField<std::string>& imports);
  // Tells the nodes which image to run under its name, or that they must pull it first.
  void set_image(const pb::Image& image);
  // Notes whether any node waits for an image. That wait is taken off the run time when it ends.
  void set_pulling(bool is_pulling);
  // Pauses the job, or changes the reason for its pause. `lost` is the node that it waits for, if any.
  void pause(const std::string& why, const Node* lost = nullptr);
  void resume();
  // These note a user's wish, which the next pass acts on.
  void request_pause(const std::string& who) { edit().set_paused_by(who); }
  void withdraw_pause() { edit().clear_paused_by(); }
  // Returns the job whose pause holds this one, which is itself or its array. Returns null if there is none.
  const Job* paused_as() const;
  // A sharing job is frozen while it is out of turn, and its run time stands still.
  bool is_out_of_turn() const { return record_.view().is_out_of_turn(); }
  void set_turn(bool has_turn);
  // Queues a signal for the ranks. Returns false if the request is a retry of one that has done so already.
  bool add_signal(std::uint64_t request, int number);

  // The sent and kept folders. The functions in copies/ decide about them.
  const pb::Copies& copies() const { return record_.view().copies(); }
  pb::Copies& edit_copies() { return *edit().mutable_view()->mutable_copies(); }
  pb::CopyRound& edit_copy_round() { return *edit().mutable_copy_round(); }

  // Stopping. If the job is stopping already, stop() does nothing, so the first cause stands.
  void stop(pb::Stop stop);
  // A job that has hung is stopped in two steps. The first has its nodes save the ranks' stacks.
  void prepare_stop_for_hang(pb::Stop stop) { *edit().mutable_hang() = std::move(stop); }
  void stop_for_hang();
  // Stops the job for a failure that a node reports, or adds the failure to the account of a stop under way.
  void on_failure(const std::string& node, const pb::Failure& failure, TimePoint when);
  // Replaces the cause of a stop that is under way.
  void restate_cause(pb::Stop cause);
  // Makes a node the cause of the stop in place of a failed or hung rank. Ranks fail when their peer vanishes,
  // well before the watcher notices that it has.
  void blame_node(const Node& node, const std::string& what_happened);
  // Notes that the node which caused the stop has left on purpose.
  void excuse_leaving_node();
  // Stops the job for a cut between two nodes, or makes that the cause in place of a failed or hung rank.
  void stop_for_cut(pb::Stop stop, const pb::TroubleSpot& pair);
  // Stops the job to make room for another. With `kept_nodes` it starts again on those. A job that is already
  // stopping to do that gives up more of them.
  void preempt(std::string why, const Words& kept_nodes);
  // Kills the ranks once the stop has lasted this long, if that is sooner than their grace would have it.
  void shorten_grace(Duration grace);
  // Shows after the stop's cause what it is waiting for.
  void set_stop_obstacle(const std::string& obstacle);
  // Returns whether another attempt follows the present stop.
  bool will_restart() const;

  // The run time.
  void take_run_time(int row, const pb::Heartbeat& heartbeat);
  void discount_frozen_time(Duration frozen);
  void store_run_time_if_due();

  // Returns the spec, serialized as the end of a SendLaunch.
  std::shared_ptr<const std::string> wire_spec();
  ShownJob show();

 private:
  // Ending a job destroys it, and starting or closing an attempt moves it between the indexes. So only the
  // owner of all jobs may do those.
  friend class Jobs;

  void start(pb::Attempt planned);
  void queue_again();

  // These return the record for changing, and mark it for the store. Nothing else changes `record_`, except
  // that save_to() brings the run time up to date. A lazy change asks for no pass, and wakes no client.
  pb::JobRecord& edit();
  pb::JobRecord& edit_lazily();
  static pb::Attempt& latest_attempt(pb::JobRecord& record);
  // Asks for a commit, which takes the run time from the run clock.
  void mark_run_time() { edit(); }

  static Demand demand_of(JobId id, const pb::JobSpec& spec);
  void set_state(pb::JobState state, const std::string& reason);
  void add_event(std::string type, Level level, const std::string& message);
  void cancel_attempt(std::string why, bool without_grace);
  void close_attempt();
  bool failed_on_new_node() const;
  void count_own_failure();
  void count_restart();
  // Returns the final record.
  pb::JobRecord end(pb::JobState state, int exit_code, const std::string& reason);
  std::optional<Duration> run_time_interval() const;
  void save_to(pb::Batch& batch);

  Context& context_;
  const Nodes& nodes_;
  Leases& leases_;
  pb::JobRecord record_;
  std::shared_ptr<pb::JobSpec> shared_spec_;
  pb::JobSpec& spec_ = *shared_spec_;
  Job* array_ = nullptr;  // It is set for a task.
  bool spec_is_stored_ = true;
  TimePoint saved_at_;
  RunClock run_clock_;
  Demand demand_;
  TimePoint not_before_;
  TimePoint expected_start_ = kNever;
  bool has_lost_claim_ = false;
  std::optional<std::size_t> unfit_for_;

  std::vector<const Node*> plan_nodes_;
  std::optional<AttemptWatch> watch_;
  TimePoint failed_at_ = TimePoint::min();  // When the failure that caused the stop happened.
  std::optional<TimePoint> stop_began_;

  std::shared_ptr<const pb::JobView>
      summary_;  // It is kept from one status to the next, until the job changes.
  std::weak_ptr<const std::string> wire_spec_;  // It lasts while some launch is on its way.
};

}  // namespace sc
