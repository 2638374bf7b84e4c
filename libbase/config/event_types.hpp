// Lists the types of events, so that the config can refuse a misspelled type, which would never alert anyone.
#pragma once

#include <array>
#include <string_view>

namespace sc {

inline constexpr auto kWatcherEventTypes = std::to_array<std::string_view>({"node.up",
                                                                            "node.lost",
                                                                            "node.absent",
                                                                            "node.drained",
                                                                            "node.undrained",
                                                                            "node.quarantined",
                                                                            "node.unhealthy",
                                                                            "link.up",
                                                                            "link.down",
                                                                            "link.unstable",
                                                                            "subnet_manager.up",
                                                                            "subnet_manager.lost",
                                                                            "subnet_manager.moved",
                                                                            "job.started",
                                                                            "job.paused",
                                                                            "job.resumed",
                                                                            "job.stopping",
                                                                            "job.restarted",
                                                                            "job.hung",
                                                                            "job.straggler",
                                                                            "job.partitioned",
                                                                            "job.cleanup_failed",
                                                                            "job.keep_failed",
                                                                            "job.ended",
                                                                            "watcher.elected",
                                                                            "watcher.lost",
                                                                            "watcher.up",
                                                                            "cluster.shutdown",
                                                                            "cluster.restarted"});

// scbcast makes these itself, for notify_command. The last two then say that it has lost every watcher, or has
// found one again.
inline constexpr auto kAlertEventTypes =
    std::to_array<std::string_view>({"job.failed", "watcher.unhealthy", "watcher.lost", "watcher.up"});

// Matches a type against a pattern, which is a whole type or a prefix and a star, such as "node.*" or "*".
constexpr bool event_type_matches(std::string_view pattern, std::string_view type) {
  return pattern.ends_with('*') ? type.starts_with(pattern.substr(0, pattern.size() - 1)) : type == pattern;
}

}  // namespace sc
