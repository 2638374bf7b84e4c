#include "scwatch/core/heartbeats/heartbeats.hpp"

namespace sc {

// Each step only records what the heartbeat says. Whatever follows from that is decided in the next pass, and a
// heartbeat that changes nothing asks for none.
void Heartbeats::on_heartbeat(PeerId peer, const std::string& name, const pb::Heartbeat& heartbeat) {
  // 1. Refuse a daemon that may not speak for this node.
  Node* const node = nodes_.find_configured(name);
  if (node == nullptr) {
    return refuse(peer, name, heartbeat,
                  fmt::format("the watcher's config has no node {}; add it there and send scwatch SIGHUP",
                              printable(name)));
  }
  if (!leases_.may_claim_name(*node, heartbeat.boot_id())) {
    node->on_refused_claim(heartbeat.boot_id());
    return refuse(
        peer, name, heartbeat,
        fmt::format("another scored, on host {}, holds the name {}; stop one, or give it another --name",
                    printable(node->record().host_name()), name));
  }

  // 2. Take in a new daemon, and ignore a late heartbeat from the one that it replaced.
  const bool is_newest = node->is_newest(heartbeat);
  if (!node->is_held_by(heartbeat)) {
    if (!is_newest) return;
    node->take_new_daemon(heartbeat);
    stopper_.on_new_daemon(*node);
  }
  claims_[peer].accepted = true;

  // 3. Note that this path works. Each heartbeat comes on every path, so even a copy shows that.
  const bool path_is_current = node->paths().take(peer, peers_.at(peer).transport, heartbeat);

  // 4. Take what the heartbeat says of the host, its ports and its attempts, and that the node hears us.
  if (is_newest) {
    leases_.on_heartbeat(*node);
    node->take_status(heartbeat);
    ports_.take(*node, heartbeat);
    if (!node->refuses_to_obey()) reports_.take(*node, heartbeat);
    node->take_presence(heartbeat);
  }

  // 5. Answer with the node's list and its grants.
  if (path_is_current) answers_.send(*node, peer);
}

void Heartbeats::refuse(PeerId peer, const std::string& name, const pb::Heartbeat& heartbeat,
                        const std::string& why) {
  if (!claims_[peer].refusal_logged) {
    context_.log(Level::kError, printable(name),
                 fmt::format("refused the scored at {}: {}", peers_.at(peer).address, why));
  }
  claims_[peer] = {.accepted = false, .refusal_logged = true};
  answers_.refuse(peer, heartbeat, why);
}

void Heartbeats::on_disconnected(PeerId peer, const std::string& name, bool by_its_host) {
  claims_.erase(peer);
  answers_.on_disconnected(peer);
  if (Node* node = nodes_.find_configured(name)) node->on_disconnected(peer, by_its_host);
}

}  // namespace sc
