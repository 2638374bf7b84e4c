// The cluster's configuration, which is one TOML file that is the same on every node.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "libbase/os/files.hpp"
#include "libbase/text/address.hpp"

namespace sc {

inline constexpr std::uint16_t kWatchPort = 9990;
inline constexpr std::uint16_t kNodePort = 9901;
inline constexpr std::uint16_t kStreamPort = 9904;
inline constexpr std::uint16_t kHttpPort = 9905;
inline constexpr std::size_t kMaxWatchers = 7;
inline constexpr std::size_t kMaxConfigBytes = 4 * kMiB;
// `score run --local` sets this for its daemons, which then divide the host's cores and GPUs among them.
inline constexpr const char* kSharedHostVariable = "SCORE_SHARED_HOST";

enum class Transport : std::uint8_t { kAuto, kTcp, kRdma };
enum class OnTimeout : std::uint8_t { kJob, kCluster };

struct NodeConfig {
  std::string name;
  std::vector<Address> addresses;
  std::uint32_t slots = 0;  // 0 means as many as the node has CPUs.
  bool spare = false;
  std::optional<Words> links;  // Unset means the RDMA ports that have been seen active.
  Path watchdog_device;
  Words health_command;
  std::optional<std::uint32_t> gpus;  // Unset means those that are found.
};

// A watcher's own etcd member listens on the two ports after the watcher's.
struct WatcherConfig {
  std::string name;
  std::vector<Address> addresses;
};

// A site's own etcd.
struct EtcdConfig {
  std::vector<Address> endpoints;
  bool uses_tls = true;
  Path ca_file;  // Empty means the system's certificates.
  Path cert_file;
  Path key_file;
};

struct WatchConfig {
  EtcdConfig etcd;
  Duration timeout = 3s;
  Duration heartbeat = 375ms;
  Duration idle_heartbeat{};  // A node that holds no attempt beats this seldom, if it is the longer of the two.
  Duration patience = 30s;
  Duration kill_timeout = 30s;
  Duration command_timeout = 30s;
  Duration health_interval = 60s;
  std::uint64_t min_free_memory = 0;
  Duration memory_deadline = 120s;
  Duration time_slice = 10s;
  Duration straggler_after = 1min;
  OnTimeout on_timeout = OnTimeout::kJob;
  std::uint32_t retries = 10;
  Words revive_command, fence_command, local_action, remote_action, give_up_action;
};

struct LinksConfig {
  Duration stable_for = 5s;
  Duration deadline = 60s;
  Words subnet_manager_command;
};

struct BcastConfig {
  Address listen{"127.0.0.1", kStreamPort};
  Address http{"127.0.0.1", kHttpPort};
  Words notify_command;
  std::optional<Words> notify_events;  // Unset means the events that report trouble.
  Duration notify_timeout = 10s;
  Duration notify_interval = 10s;
};

struct Config {
  Path file;
  Path key_file;
  Path state_dir;
  Path copy_dir;
  Transport transport = Transport::kAuto;
  Words remote_shell{"ssh", "{host}"};
  std::uint64_t output_limit = 0;  // 0 means that each node sizes it by its free disk space.
  // The group whose members get in without the key. If it is unset, people do and service accounts do not.
  std::optional<std::string> user_group;
  bool admits_users = true;
  WatchConfig watch;
  LinksConfig links;
  BcastConfig bcast;
  std::vector<WatcherConfig> watchers;  // There is at least one. `watch.address` gives exactly one.
  std::vector<NodeConfig> nodes;
  std::uint64_t fingerprint = 0;  // It is equal for two files that differ only in comments and blank lines.

  const NodeConfig* find_node(std::string_view name) const;
  const WatcherConfig* find_watcher(std::string_view name) const;
  // Returns whether the store is in etcd, where the watchers elect their leader. If not, it is in SQLite.
  bool elects_leader() const { return watchers.size() > 1 || !watch.etcd.endpoints.empty(); }
  // Returns whether each watcher runs a member of that etcd.
  bool runs_own_etcd() const { return watchers.size() > 1 && watch.etcd.endpoints.empty(); }
};

// Returns one of the config's commands with {node} and {host} filled in.
Words fill_placeholders(Words command, const NodeConfig& node);

// Returns the first of these that is set or exists: `given`, $SCORE_CONFIG, the user's file, the system's.
std::optional<Path> find_config(const Path& given);
Result<Config> load_config(const Path& given);
// Parses the content of `file`, at whose folder relative paths start. An error names the line and the key.
Result<Config> parse_config(std::string_view bytes, const Path& file);

}  // namespace sc
