#include "scwatch/core/nodes/node_paths.hpp"

#include <algorithm>

#include "libbase/text/units.hpp"

namespace sc {
namespace {

constexpr std::size_t kMaxPaths = 32;

}  // namespace

std::vector<PeerId> NodePaths::peers() const {
  std::vector<PeerId> open;
  for (const NodePath& path : all()) {
    if (path.peer) open.push_back(*path.peer);
  }
  return open;
}

bool NodePaths::any_is_live() const {
  return std::ranges::any_of(all(), [this](const NodePath& path) {
    return path.peer && context_.now() - path.heard < context_.timeout() / 2;
  });
}

bool NodePaths::take(PeerId peer, const std::string& transport, const pb::Heartbeat& heartbeat) {
  const std::string label = fmt::format("{} over {}", heartbeat.path(), transport);
  if (paths_.size() >= kMaxPaths && !paths_.contains(label)) return false;
  NodePath& path = paths_[label];
  // Connections are numbered as they come, and the node has given up on the older of two.
  if (path.peer > peer) return false;
  if (path.peer != peer) {
    if (path.peer) context_.effects.add(watch_effect::Disconnect{*path.peer, "the node has reconnected"});
    path.peer = peer;
    path.transport = transport;
    path.address = heartbeat.path();
  }
  path.device = heartbeat.device();
  path.round_trip = Duration(heartbeat.round_trip());
  path.heard = context_.now();
  if (!path.up) {
    path.up = true;
    context_.events.add("link.up", Level::kInfo, node_,
                        fmt::format("{}'s path to the watcher at {} answers again", node_, label));
  }
  return true;
}

bool NodePaths::remove(PeerId peer) {
  bool was_used = false;
  for (auto& [label, path] : paths_) {
    if (path.peer != peer) continue;
    path.peer.reset();
    was_used = true;
  }
  return was_used;
}

void NodePaths::report_silent() {
  if (paths_.size() < 2) return;
  for (auto& [label, path] : paths_) {
    if (!path.up) continue;
    const TimePoint deadline = path.heard + context_.timeout();
    context_.agenda.wake_at(deadline);
    if (context_.now() < deadline) continue;
    path.up = false;
    context_.events.add(
        "link.down", Level::kWarning, node_,
        fmt::format("{}'s path to the watcher at {} has been silent for {}; another still answers", node_,
                    label, format_duration(context_.now() - path.heard)));
  }
}

void NodePaths::give_back(Duration time) {
  for (auto& [label, path] : paths_) path.heard += std::min(time, context_.now() - path.heard);
}

}  // namespace sc
