// Implements the options of `scwatch` with which `score` moves a store between hosts, and between SQLite and
// etcd. The caller must hold the lock on the state folder.
#pragma once

#include "libbase/config/config.hpp"
#include "libcomm/auth/cluster_key.hpp"

namespace sc {

// Marks this host's store as one that no watcher may use, and returns it as text. The first line is
// "scorewatch-store TERM VERSION", or "scorewatch-store none", and the rest is encrypted.
Result<std::string> export_store(const Config& config, const ClusterKey& key);
// Moves this host's store, if it has one, to retired/.
Result<> retire_store(const Config& config);
// Makes an export this host's store.
Result<> import_store(const Config& config, const ClusterKey& key, std::string_view text);

}  // namespace sc
