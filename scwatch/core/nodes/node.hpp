// All that the watcher knows of one node, and all that can happen to it.
//
// node.cpp has what the node reports and what admins do to it. liveness.cpp has its coming and going.
#pragma once

#include <optional>

#include "scwatch/core/nodes/node_health.hpp"
#include "scwatch/core/nodes/node_paths.hpp"
#include "scwatch/core/nodes/tries.hpp"

namespace sc {

// A watcher that may itself be the one that is cut off waits this many times its usual patience.
inline constexpr int kDoubtFactor = 10;

// Returns whether the heartbeat echoes a recent answer of this watcher. One that has sat in a buffer through a
// cut or a stall does not.
bool is_timely(const Context& context, const pb::Heartbeat& heartbeat);

// Returns the part of a node's boot id that changes only with a reboot.
inline std::string_view kernel_of(std::string_view boot_id) { return boot_id.substr(0, boot_id.find('/')); }

class Node {
 public:
  // `stored` is null if the store has no record of the node. `index` is its place among all the nodes.
  Node(Context& context, std::size_t index, NodeConfig config, const pb::NodeRecord* stored);

  const std::string& name() const { return config_.name; }
  std::size_t index() const { return index_; }
  const NodeConfig& config() const { return config_; }
  // Returns false for a node that has left the config, and is remembered only because a job ran on it.
  bool is_configured() const { return index_ < context_.config.nodes.size(); }
  const pb::NodeRecord& record() const { return record_; }
  // Returns 0 while the number is unknown.
  std::uint32_t slots() const { return config_.slots != 0 ? config_.slots : record_.cpus(); }

  // The daemon that holds the node's name, as of its latest heartbeat.
  const std::string& boot_id() const { return boot_id_; }
  std::uint64_t daemon_id() const { return daemon_id_; }
  // Returns the first version of the store that was decided after that daemon had been heard.
  std::uint64_t daemon_version() const { return daemon_version_; }
  std::int64_t stamp() const { return stamp_; }
  const pb::Vitals& vitals() const { return vitals_; }
  bool is_short_of_memory(std::uint64_t least) const {
    return vitals_.memory_total() > 0 && vitals_.memory_available() < least;
  }
  bool has_known_hardware() const { return record_.devices().has_hardware(); }
  // Returns whether it has GPUs, and what is known of them is from before an attempt ended or scored started.
  bool has_unread_gpus() const { return gpus_unread_ && !record_.devices().hardware().installed().empty(); }
  // Returns the other nodes that did not answer its probes.
  const std::vector<pb::Unreached>& unreached() const { return unreached_; }
  bool is_held_by(const pb::Heartbeat& heartbeat) const;
  // Returns whether the heartbeat is newer than all before it, and not a copy or a late one from another path.
  bool is_newest(const pb::Heartbeat& heartbeat) const;
  void take_new_daemon(const pb::Heartbeat& heartbeat);
  // Notes a claim to the name under another boot id. If the holder answers after that, it was no reboot.
  void on_refused_claim(const std::string& boot_id);
  // Returns whether the daemon that holds the name is known to have run beside an earlier holder.
  bool is_held_by_twin() const { return !boot_id_.empty() && boot_id_ == record_.twin_boot_id(); }
  // Takes what the newest heartbeat says of the host: its clock, its vitals, its health check and any refusal.
  void take_status(const pb::Heartbeat& heartbeat);

  // Returns what to add to a stamp of the node's to get one of ours. It only lines up flight records, for no
  // decision compares two clocks.
  std::optional<Duration> clock_offset() const { return clock_offset_; }
  // Returns about what the node's clock reads now, for storing with a job's run time.
  std::optional<TimePoint> read_clock() const;

  // Whether the node is alive.
  const NodeHealth& health() const { return health_; }
  const NodePaths& paths() const { return paths_; }
  NodePaths& paths() { return paths_; }
  bool is_leaving() const { return leaving_; }
  bool is_declared_dead() const { return record_.declared_dead() && !health_.is_watched(); }
  // Returns how long ago the node came back from a loss, a reboot, a drain or a fault. Its own clock counts
  // that, so a new watcher need not start over.
  Duration time_back() const;
  // Returns until when a scored that has said goodbye is expected to keep its connection, and so its ports.
  TimePoint exit_awaited_until() const { return exit_awaited_until_; }
  // Takes the newest heartbeat as a sign of life, or as a goodbye.
  void take_presence(const pb::Heartbeat& heartbeat);
  // A node may send a new leader nothing at all. The connections that the standby had then tell why.
  void inherit(std::vector<PeerId> connections, bool was_closed);
  void on_probe_result(ProbeResult result) { health_.on_probe_result(result); }
  void on_disconnected(PeerId peer, bool by_its_host);
  // Probes the node if it is quiet, and declares it lost if it is silent. Returns true in that case.
  bool check_silence();
  void forgive_stall(Duration stall);
  // Makes the node absent without an event, so that the next watcher does not expect it.
  void make_absent();

  // What follows a loss.
  bool loss_is_new() const { return loss_is_new_; }
  void acknowledge_loss() { loss_is_new_ = false; }
  // A node is doubted if it vanished with most others. No site command runs for it until this time.
  TimePoint doubted_until() const { return doubted_until_; }
  void doubt_until(TimePoint when);
  Tries& revive_tries() { return revive_tries_; }
  Tries& fence_tries() { return fence_tries_; }
  const Tries& fence_tries() const { return fence_tries_; }
  void on_fence_command_begun() { edit().set_being_fenced(true); }
  void on_fence_command_ended();
  // Returns whether fence_command may have switched the node off since it last answered.
  bool may_be_switched_off() const { return fence_ended_.has_value(); }
  bool is_being_fenced() const { return record_.being_fenced() || may_be_switched_off(); }

  // What keeps a node that is alive from taking work. availability.hpp sums it up.
  bool refuses_to_obey() const { return !refusal_.empty(); }
  const std::string& quarantine() const { return refuses_to_obey() ? refusal_ : record_.quarantine(); }
  bool is_quarantined() const { return !quarantine().empty(); }
  bool has_failed() const { return health_.is_lost() || is_quarantined(); }
  bool has_unstable_ports() const { return !record_.unstable_ports().empty(); }
  bool is_ill() const { return !record_.ill_health().empty(); }
  // Returns the start of the health check's report, which has the form "KIND: details".
  std::string kind_of_illness() const;
  bool awaits_health_check() const { return health_unchecked_; }
  bool has_gpu_fault() const { return !record_.devices().faults().empty(); }
  void quarantine_for_survivors(const pb::AttemptReport& report);
  void drain(const std::string& reason, const std::string& who);
  // Takes the owner's word that the node is off. That holds until the node answers.
  void declare_dead() { edit().set_declared_dead(true); }
  // Lifts a drain, a quarantine, an instability and past faults of GPUs, and lets fence_command be tried again.
  void undrain(const std::string& who);
  void set_unstable(const Words& ports, const std::string& evidence);
  void end_instability();

  // These change which ports are stored as wired.
  void store_wired_port(const pb::Port& port);
  void forget_wired_port(const std::string& name);
  void forget_wired_ports() { edit().clear_wired(); }

 private:
  // Returns the record for changing, and marks it for the store. Nothing else changes `record_`.
  pb::NodeRecord& edit();
  pb::Event& add_event(std::string type, Level level, const std::string& message);
  void take_refusal(const std::string& refusal);
  void take_health_check(const pb::Heartbeat& heartbeat);
  void take_clock(const pb::Heartbeat& heartbeat);
  void take_devices(const pb::Heartbeat& heartbeat);
  void note_return() { edit().set_back_since(stamp_); }
  void await_earlier_fence_command();
  void on_round_trip();
  void note_twin();
  void on_left();
  void on_lost();
  void end_doubt();
  void clear_loss(pb::NodeState state);

  Context& context_;
  std::size_t index_;
  NodeConfig config_;
  pb::NodeRecord record_;

  std::string boot_id_;
  std::string claimed_boot_id_;
  std::vector<PeerId> inherited_peers_;  // They stand in for its paths until its first heartbeat.
  std::string inherited_boot_id_;        // The boot in which the last leader saw it up, until we hear from it.
  TimePoint first_claimed_;
  std::uint64_t daemon_id_ = 0;
  std::uint64_t daemon_version_ = 0;
  std::int64_t stamp_ = 0;
  pb::Vitals vitals_;
  std::vector<pb::Unreached> unreached_;
  std::string refusal_;
  bool health_unchecked_ = false;
  bool gpus_unread_ = false;

  std::optional<Duration> clock_offset_;
  TimePoint clock_estimated_;
  std::optional<Duration> clock_lead_;  // The node's clock less ours, by its last timely heartbeat.

  NodeHealth health_;
  NodePaths paths_;
  std::int64_t echoed_stamp_ = 0;  // The stamp of our latest answer that the node has echoed.
  bool leaving_ = false;
  TimePoint exit_awaited_until_;

  bool loss_is_new_ = false;
  TimePoint doubted_until_;
  Tries revive_tries_;
  Tries fence_tries_;
  TimePoint earlier_fence_ends_ = kNever;  // A fence_command that an earlier watcher began is over by then.
  std::optional<TimePoint> fence_ended_;   // It is cleared when the node echoes a later answer.
};

}  // namespace sc
