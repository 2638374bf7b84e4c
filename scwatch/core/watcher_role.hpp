// The top of the watcher's core. It holds the election, and keeps a Watcher for as long as this one leads.
// While another leads, it only counts the nodes that it hears, and tells everyone who calls that it stands by.
//
// Connections outlive a change of role, so a takeover costs the nodes and the clients no reconnect. As with
// Watcher, the caller reads the clock anew for each event, and calls step() soon after it and at
// next_deadline().
#pragma once

#include <set>

#include "scwatch/core/election/election.hpp"
#include "scwatch/core/state/peers.hpp"
#include "scwatch/core/watcher.hpp"

namespace sc {

class WatcherRole {
 public:
  // Makes a watcher that runs alone, and so leads from the start. `stored` is all that its store holds.
  WatcherRole(Config config, const pb::Batch& stored, std::uint64_t seed, Now now);
  // Makes the watcher with this name in the config. It begins as a standby.
  WatcherRole(Config config, std::string name, std::uint64_t seed, Now now);

  // These do what their namesakes in Watcher do. Other watchers call with the identity "watcher".
  void on_connected(PeerId peer, std::string identity, std::string address, std::string transport);
  void on_message(PeerId peer, std::string_view bytes, Now now, std::size_t backlog = 0);
  void on_disconnected(PeerId peer, bool by_its_host, Now now);
  void on_probe_result(PeerId peer, ProbeResult result);
  void on_committed(Now now);
  void on_store_trouble(const std::string& what);
  void on_command_done(CommandId id, const Result<>& outcome, Now now);

  // These are only for a watcher that takes part in an election.
  void set_store(const pb::Holding& holding, std::string trouble) {
    election_->set_store(holding, std::move(trouble));
  }
  // Takes another watcher's answer to a TellWatchers effect.
  void on_report(const pb::WatcherReport& report, Now now);
  void on_swapped(const Result<pb::LeaderRecord>& found, Now now);
  void on_loaded(std::uint64_t term, Result<pb::Batch> stored, Now now);
  // Stops leading, as when the store has refused a commit.
  void resign(const std::string& why, Now now);
  std::vector<pb::WatcherReport> recent_reports(Now now) const {
    return election_->others().recent_reports(now.time);
  }

  std::vector<WatchEffect> step(Now now);
  TimePoint next_deadline() const;
  bool is_saved() const { return !leader_ || leader_->is_saved(); }
  bool leads() const { return leader_ != nullptr; }
  // Returns null unless this watcher leads.
  Watcher* leader() { return leader_.get(); }
  // Returns the term under which to commit. It is valid while this watcher leads.
  std::uint64_t term() const { return term_; }

 private:
  void follow_election(Now now);
  void begin_to_lead(const pb::Batch& stored, Now now);
  void hand_over_nodes();
  void stop_leading();
  void count_nodes(TimePoint now);
  void show_watchers(Now now);
  void tell_role(PeerId peer);
  void disown(PeerId peer);
  void announce_exit();

  Config config_;
  std::string name_;
  std::uint64_t seed_;
  Effects effects_;
  Peers peers_;
  std::optional<Election> election_;
  std::unique_ptr<Watcher> leader_;
  std::uint64_t term_ = 0;           // The term that this watcher leads in, or loads the store for. Else 0.
  std::optional<pb::Batch> loaded_;  // It waits here until the election lets this watcher lead.
  TimePoint began_at_ = kNever;      // When the Watcher was made, until the election has been told of that.
  std::map<std::string, TimePoint> nodes_heard_;  // When the next heartbeat of each is due.
  std::set<std::string> closed_nodes_;  // Their hosts have closed a connection, and opened none since.
  TimePoint resumed_at_;                // When the leader's loop last ran again after a stall.
  TimePoint next_count_;
  pb::Watchers watchers_;
  bool exiting_ = false;
};

}  // namespace sc
