// The watcher's core. It takes events and the time, and returns what to do. It knows no socket, disk or clock.
//
// The caller reads the clock anew for each event, and calls step() soon after and again at next_deadline().
#pragma once

#include <memory>

#include "libbase/config/config.hpp"
#include "scwatch/core/effects.hpp"
#include "scwatch/core/node_health.hpp"

namespace sc {

struct Cluster;

class Watcher {
 public:
  // `stored` is all that the store holds. Ids are drawn from `seed`, so it must differ with each start.
  Watcher(Config config, const pb::Batch& stored, std::uint64_t seed, Now now);
  ~Watcher();

  // `identity` has been proved.
  void on_connected(PeerId peer, std::string identity, std::string address, std::string transport);
  // `backlog` is how many bytes wait to be sent to that peer.
  void on_message(PeerId peer, std::string_view bytes, Now now, std::size_t backlog = 0);
  void on_disconnected(PeerId peer, bool by_its_host, Now now);
  void on_probe_result(PeerId peer, ProbeResult result);
  void on_committed(Now now);
  void on_store_trouble(const std::string& what);
  void on_command_done(CommandId id, const Result<>& outcome, Now now);

  std::vector<WatchEffect> step(Now now);
  TimePoint next_deadline() const;
  // Whether all that has been decided is in the store.
  bool is_saved() const;

 private:
  void advance(Now now);
  void decide();

  std::unique_ptr<Cluster> cluster_;
  TimePoint due_;  // a call any later than this means that the watcher was stalled
  bool exiting_ = false;
};

}  // namespace sc
