// The state that the parts of the watcher's core share. Each part is a set of functions over it.
#pragma once

#include <deque>
#include <random>

#include "scwatch/core/job.hpp"
#include "scwatch/core/node.hpp"
#include "scwatch/core/subnet.hpp"

namespace sc {

inline constexpr std::size_t kKeptEvents = 10'000;
inline constexpr std::size_t kKeptJobs = 1000;
inline constexpr int kKeptAttempts = 32;

// The rest of the timeout covers a keeper that is slow to freeze its ranks.
constexpr Duration lease_for(Duration timeout) { return timeout * 3 / 4; }

struct Peer {
  std::string identity;
  std::string address;
  std::string transport;
  bool refused = false;
  bool has_claim = false;
  std::size_t backlog = 0;           // what the shell had yet to send it, when its last message came
  std::vector<pb::Request> waiting;  // asked for something that has not happened yet
  // Each goes out when its version has been committed.
  std::vector<std::pair<std::uint64_t, watch_effect::SendReply>> held_replies;
};

struct SiteCommand {
  enum class Kind : std::uint8_t { kRevive, kFence, kGiveUp, kLocalAction, kRemoteAction, kSubnetManager };
  Kind kind;
  std::string node;
};

// What has been decided but not yet handed to the store.
struct Unsaved {
  bool any = false;
  std::set<JobId> jobs;
  std::set<JobId> specs;
  std::set<std::string> nodes;
  std::vector<JobId> dropped_jobs;
  std::vector<std::uint64_t> dropped_events;
  TimePoint save_by = kNever;  // for changes that nothing waits for
};

// How far a restart or shutdown of the whole cluster has got.
struct StopProgress {
  enum class Phase : std::uint8_t { kBeginning, kJobs, kLocalAction, kRemoteActions, kDaemons };
  Phase phase = Phase::kBeginning;
  TimePoint deadline = kNever;
  std::size_t commands_running = 0;
  Gate gate;
  std::map<std::string, std::uint64_t> old_daemon_ids;  // of the nodes that take part
};

struct Cluster {
  Node* find_node(std::string_view name);
  Node& node(std::string_view name) { return *find_node(name); }
  Job* find_job(JobId id);
  // These keep the sums over `jobs`, so that a submit costs the same however long the queue is.
  Job& add_job(Job job);
  void retire_job(Job& job);
  // Active, or ended and still remembered.
  const pb::JobRecord* find_record(JobId id) const;

  // Whether `when` has come. If it has not, the core is woken then.
  bool is_due(TimePoint when);
  // Each marks a record for the next commit, and has every decision looked at again.
  void save();
  void save(Job& job);
  void save(const Node& node);
  // For a change that can wait for the next commit.
  void save_later(Job& job);
  // The version whose commit will make all that has been decided durable.
  std::uint64_t settled_version() const { return record.version() + (unsaved.any ? 1 : 0); }

  void log(Level level, std::string node, std::string message);
  // Logs it too. The caller may add a job or a cause.
  pb::Event& add_event(std::string type, Level level, const std::string& node, const std::string& message);
  void add_job_event(JobId job, std::string type, Level level, const std::string& message);
  // Drops the job's events between its start and the oldest attempt that its record still has.
  void forget_old_attempts(JobId job);

  Config config;
  Now now;
  std::mt19937_64 random;
  std::uint64_t run = 0;  // names this start of the watcher
  std::uint64_t loaded_version = 0;

  pb::ClusterRecord record;
  std::deque<Node> nodes;  // in the config's order
  std::map<std::string, Node*, std::less<>> nodes_by_name;
  bool ports_are_paired = false;
  std::map<std::uint64_t, Subnet> subnets;
  ManagerRescue manager_rescue;
  std::map<JobId, Job> jobs;
  std::map<std::uint64_t, JobId> jobs_by_request;
  std::size_t spec_bytes = 0;
  Duration owed_to_owners{};             // lost to stalls, and yet to be added to each job's owner_deadline
  std::deque<pb::JobRecord> ended_jobs;  // in the order that they ended
  std::deque<pb::Event> events;
  std::map<JobId, std::shared_ptr<const pb::JobView>> shown_ended_jobs;  // in the last status

  Unsaved unsaved;
  std::optional<pb::Batch> committing;
  pb::ClusterRecord committed;
  std::map<JobId, pb::Attempt> listed_attempts;  // those in the nodes' lists
  std::string store_trouble;
  TimePoint old_leases_end;

  std::map<PeerId, Peer> peers;
  std::map<CommandId, SiteCommand> commands;
  StopProgress stop_progress;
  bool shut_down = false;

  std::vector<WatchEffect> effects;
  std::map<PeerId, std::size_t> launch_bytes;  // among the effects, and so in no backlog yet
  bool changed = true;
  TimePoint wake_at = kNever;
};

}  // namespace sc
