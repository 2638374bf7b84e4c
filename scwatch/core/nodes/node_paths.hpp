// The paths by which one node reaches the watcher: one for each address of the watcher and each transport. The
// node sends every heartbeat on all of them, so the loss of one path is only a warning.
#pragma once

#include <map>
#include <optional>
#include <ranges>

#include "scwatch/core/state/context.hpp"

namespace sc {

struct NodePath {
  std::optional<PeerId> peer;  // It is empty while the path has no connection.
  std::string transport;
  std::string address;  // The watcher's address that the node dials.
  std::string device;   // The network device by which the path leaves the node.
  Duration round_trip{};
  TimePoint heard;
  bool up = true;
};

class NodePaths {
 public:
  NodePaths(Context& context, std::string node) : context_(context), node_(std::move(node)) {}

  auto all() const { return std::views::values(paths_); }
  // Returns the open connections.
  std::vector<PeerId> peers() const;
  // Returns whether a heartbeat has come lately on a connection that is still open.
  bool any_is_live() const;

  // Notes that a heartbeat came on this connection. Returns false if the connection is not to be answered.
  bool take(PeerId peer, const std::string& transport, const pb::Heartbeat& heartbeat);
  // Forgets a connection that has closed. Returns false if no path used it.
  bool remove(PeerId peer);
  void clear() { paths_.clear(); }
  // Reports each path that has been silent for the timeout. Call it only while some other path answers.
  void report_silent();
  // Counts `time` less against each path's silence.
  void give_back(Duration time);

 private:
  Context& context_;
  std::string node_;
  std::map<std::string, NodePath> paths_;  // The key is "ADDRESS over TRANSPORT".
};

}  // namespace sc
