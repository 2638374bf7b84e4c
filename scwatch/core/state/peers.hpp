// The watcher's open connections, to nodes and to clients.
#pragma once

#include <map>
#include <string>

#include "libbase/ids.hpp"

namespace sc {

struct Peer {
  std::string identity;  // The TLS handshake has proved it.
  std::string address;
  std::string transport;
  std::size_t backlog = 0;  // How many bytes the shell had yet to send to it when its last message came.
};

class Peers {
 public:
  void add(PeerId id, Peer peer) { peers_[id] = std::move(peer); }
  void remove(PeerId id) { peers_.erase(id); }
  void set_backlog(PeerId id, std::size_t bytes) { peers_.at(id).backlog = bytes; }

  const Peer& at(PeerId id) const { return peers_.at(id); }
  const std::map<PeerId, Peer>& all() const { return peers_; }

 private:
  std::map<PeerId, Peer> peers_;
};

}  // namespace sc
