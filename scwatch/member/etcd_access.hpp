// Where a cluster's etcd is, and the certificates that open it.
#pragma once

#include "libbase/config/config.hpp"
#include "libcomm/auth/cluster_key.hpp"
#include "scwatch/etcd/http_race.hpp"

namespace sc {

inline Address etcd_client_address(const Address& watcher) {
  return {watcher.host, static_cast<std::uint16_t>(watcher.port + 1)};
}
inline Address etcd_peer_address(const Address& watcher) {
  return {watcher.host, static_cast<std::uint16_t>(watcher.port + 2)};
}

// Returns the access to the watchers' own etcd with this id, without endpoints. Every host derives the same
// authority from the cluster key and the id. So nothing has to be handed out or renewed, and a member of an
// earlier store can talk to none of a later one.
EtcdAccess own_etcd_access(const Config& config, const ClusterKey& key, std::uint64_t id);
// Returns the address at which a watcher reaches its own member.
Address local_endpoint(const std::vector<Address>& own);
// Returns the addresses of the other watchers' members, with the first of each before the second of any.
std::vector<Address> other_endpoints(const Config& config, const WatcherConfig& own);

// Reads the files that the config names for a site's etcd.
Result<EtcdAccess> site_etcd_access(const EtcdConfig& etcd);

}  // namespace sc
