// The core of a watcher that leads. It takes events and the time, and returns effects. It has no socket, disk,
// clock or thread, so the daemon, the unit tests and the simulator all run the same code.
//
// The caller reads the clock anew for each event, and calls step() soon after it and at next_deadline().
#pragma once

#include <memory>

#include "libbase/config/config.hpp"
#include "scwatch/core/nodes/node_health.hpp"
#include "scwatch/core/state/agenda.hpp"
#include "scwatch/core/state/effects.hpp"
#include "scwatch/core/state/mandate.hpp"

namespace sc {

class Watcher {
 public:
  // `stored` is all that the store holds. Ids are drawn from `seed`, so it must differ with each start.
  Watcher(Config config, const pb::Batch& stored, std::uint64_t seed, Now now, Mandate mandate = {});
  ~Watcher();

  // Takes a new connection, whose `identity` has been proved. A later connection must have a higher id.
  void on_connected(PeerId peer, std::string identity, std::string address, std::string transport);
  // Takes a message. `backlog` is how many bytes wait to be sent to that peer.
  void on_message(PeerId peer, std::string_view bytes, Now now, std::size_t backlog = 0);
  // Takes a node's message that the caller has parsed already.
  void on_node_message(PeerId peer, const std::string& node, const pb::FromNode& message, Now now,
                       std::size_t backlog);
  void on_disconnected(PeerId peer, bool by_its_host, Now now);
  void on_probe_result(PeerId peer, ProbeResult result);
  void on_committed(Now now);
  void on_store_trouble(const std::string& what);
  void on_command_done(CommandId id, const Result<>& outcome, Now now);

  // Takes what this watcher saw of a node as a standby. `was_closed` says that its host closed a connection
  // last.
  void inherit_node(const std::string& name, std::vector<PeerId> connections, bool was_closed);
  // These three tell an elected watcher how the election stands.
  void on_elected(const std::string& name, const std::string& reason);
  void on_proof(TimePoint proved_at);
  void on_watchers(pb::Watchers watchers, Now now);

  // Decides what is due, and returns all the effects since the last step.
  std::vector<WatchEffect> step(Now now);
  TimePoint next_deadline() const { return due_; }
  // Returns whether all that has been decided is in the store.
  bool is_saved() const;

 private:
  struct Parts;

  void advance(Now now);

  std::unique_ptr<Parts> parts_;
  TimePoint due_;  // A call that comes later than this shows that the watcher was stalled.
  bool exiting_ = false;
};

}  // namespace sc
