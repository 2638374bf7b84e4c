// Fuzzes cluster.toml. An error must name its place, and the daemons must be able to rely on an accepted
// config.
#include "libbase/config/config.hpp"

#include <set>

#include "tests/fuzz/target.hpp"

namespace sc::fuzz {
namespace {

void check_addresses(const std::vector<Address>& addresses) {
  require(!addresses.empty(), "every daemon has an address");
  for (const Address& address : addresses) {
    const std::string text = address.text();
    require(is_harmless_line(text) && text.find(' ') == std::string::npos, "an address is one word", text);
    require(parse_address(text, 1) == address, "an address reads back the same", text);
  }
}

void check_config(std::string_view bytes) {
  const auto config = parse_config(bytes, "/etc/cluster.toml");
  if (!config) return require_fit_error(config.error().message, "/etc/cluster.toml");
  const WatchConfig& watch = config->watch;
  require(watch.heartbeat > 0s && watch.heartbeat * 3 <= watch.timeout, "heartbeats can renew a lease");
  require(!config->key_file.empty() && !config->remote_shell.empty() && !config->nodes.empty(),
          "nothing that is required is missing");
  require(!config->watchers.empty(), "there is a watcher");
  for (const WatcherConfig& watcher : config->watchers) check_addresses(watcher.addresses);
  check_addresses({config->bcast.listen, config->bcast.http});
  std::set<std::string_view> names;
  for (const NodeConfig& node : config->nodes) {
    require(is_host_name(node.name) && names.insert(node.name).second, "a node has a name of its own",
            node.name);
    check_addresses(node.addresses);
  }
}

}  // namespace
}  // namespace sc::fuzz

int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  sc::fuzz::check_config(sc::fuzz::as_text(data, size));
  return 0;
}
