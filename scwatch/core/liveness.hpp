// Nodes and paths coming and going, and the watcher's doubts about itself.
#pragma once

#include "scwatch/core/cluster.hpp"

namespace sc {

// How much longer than its patience the watcher waits when it may be the one that is cut off.
inline constexpr int kDoubtFactor = 10;

// Whether the heartbeat echoes a recent answer. One that sat in a buffer through a cut or a stall does not.
bool is_timely(const Cluster& cluster, const pb::Heartbeat& beat);
void mark_alive(Cluster& cluster, Node& node);
void mark_left(Cluster& cluster, Node& node);
void mark_path_heard(Cluster& cluster, const Node& node, const std::string& label, NodePath& path);
// Probes the quiet nodes, and declares the silent ones lost.
void check_nodes(Cluster& cluster);
// The watcher did not run for `stall`. Nobody else is blamed for that time.
void forgive_stall(Cluster& cluster, Duration stall);

}  // namespace sc
