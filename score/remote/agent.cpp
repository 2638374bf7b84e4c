#include "score/remote/agent.hpp"

#include <poll.h>

#include <array>
#include <cstdlib>

#include "libbase/os/files.hpp"
#include "libbase/os/process.hpp"
#include "libbase/time/clock.hpp"
#include "score/client/process_settings.hpp"
#include "score/client/report.hpp"
#include "score/hosts/slurm.hpp"
#include "score/local/local_cluster.hpp"
#include "score/local/ports.hpp"
#include "score/remote/agent_protocol.hpp"
#include "score/remote/route_probe.hpp"

namespace sc {
namespace {

// This is long, because the orders come only after every other host has logged in.
constexpr Duration kOrdersLimit = 10min;
constexpr std::size_t kMaxOrdersBytes = 16 * kMiB;
constexpr Duration kWatcherCheck = 2s;

// Reads the orders from standard input. Returns nothing if `score` closes it instead, or takes too long.
std::optional<AgentOrders> await_orders() {
  std::string text;
  std::array<char, 16 * kKiB> buffer{};
  pollfd input{STDIN_FILENO, POLLIN, 0};
  while (text.size() < kMaxOrdersBytes && poll(&input, 1, static_cast<int>(kOrdersLimit / 1ms)) == 1) {
    const ssize_t count = read(STDIN_FILENO, buffer.data(), buffer.size());
    if (count <= 0) break;
    text.append(buffer.data(), static_cast<std::size_t>(count));
    if (auto orders = decode_orders(text)) return orders;
  }
  return {};
}

// Sets the variables of which the ranks get this host's value, unless the job has its own.
void export_node_variables(const Path& config_file) {
  setenv("SCORE_CONFIG", config_file.c_str(), 1);
  const bool under_srun = !environment_value("SLURM_STEP_ID").empty();
  setenv("SCORE_LENT_VARIABLES",
         ("SCORE_CONFIG," + (under_srun ? join(slurm_node_variables(), ",") : "")).c_str(), 1);
}

// Waits until the input closes, a signal comes, scored ends, or the watcher stays out of reach. The last case
// is for a host that is cut off, which never sees its input close.
Result<> await_stop(const LocalCluster& cluster, const Fd& signals, const Address& watcher,
                    Duration away_limit) {
  std::array<pollfd, 3> ends{
      {{cluster.exits(), POLLIN, 0}, {STDIN_FILENO, POLLIN, 0}, {signals.get(), POLLIN, 0}}};
  for (TimePoint seen = boot_now(); boot_now() - seen < away_limit;) {
    if (poll(ends.data(), ends.size(), static_cast<int>(kWatcherCheck / 1ms)) > 0)
      return cluster.check_daemons();
    if (is_listening(watcher, kWatcherCheck)) seen = boot_now();
  }
  return fail("the watcher at {} has been out of reach for {}", watcher.text(), format_duration(away_limit));
}

Result<> serve_node(const Words& directions) {
  const std::string ssh_connection = environment_value("SSH_CONNECTION");
  const auto route = find_route(directions, std::string(split(ssh_connection, ' ').front()));
  if (!route) return fail(route.error());
  const auto port = bind_everywhere(0);
  if (!port) return fail(port.error());
  const AgentHello hello{route->listener_host, route->own_host, port_of(*port), machine_identity()};
  (void)write_all(STDOUT_FILENO, encode(hello));
  const auto orders = await_orders();
  if (!orders) return {};

  // Slurm kills what is left of a step once its task has gone, so the agent must outlast its supervisor.
  const Fd signals = catch_stop_signals();
  auto cluster = LocalCluster::prepare({.has_watcher = false,
                                        .nodes = {orders->node},
                                        .time_to_stop = orders->time_to_stop,
                                        .verbose = true,
                                        .before_fork = export_node_variables});
  if (!cluster) return fail(cluster.error());
  const Address watcher{route->listener_host, parse_number<std::uint16_t>(directions.front()).value_or(0)};
  auto outcome = replace_file(cluster->key_file(), orders->key)
                     .and_then([&] { return cluster->start(orders->config); })
                     .and_then([&] { return await_stop(*cluster, signals, watcher, orders->away_limit); });
  cluster->stop();
  return outcome;
}

Result<> dispatch(const Words& arguments) {
  if (arguments.size() < 4) return fail("`score agent` is run by `score run`, `init` and `up`, not by hand");
  return check_agent_version(arguments[0]).and_then([&] {
    return serve_node({arguments.begin() + 2, arguments.end()});
  });
}

}  // namespace

// Containers have their host's boot id, but one with a network of its own counts as a host.
std::string machine_identity() {
  return fmt::format("{}/{}", trim(read_file("/proc/sys/kernel/random/boot_id").value_or(host_name())),
                     link_target("/proc/self/ns/net").native());
}

Result<> check_agent_version(const std::string& version) {
  if (version == SCOREWATCH_VERSION) return {};
  return fail("{} there is version {}, not {}; install the same version on every host", own_program().native(),
              SCOREWATCH_VERSION, version);
}

int run_agent(const Words& arguments) {
  const auto outcome = dispatch(arguments);
  return outcome ? 0 : report(outcome.error(), kExitFailure);
}

std::string agent_script(std::string_view arguments) {
  const Path own_folder = own_program().parent_path();
  const std::string missing = fmt::format(
      "score, scored and sckeeper are not in {} there, nor together on PATH; copy them to that folder",
      own_folder.native());
  return fmt::format(R"sh(found=$(command -v score)
for bin in {} "${{found%/*}}"; do
  [ -x "$bin/score" ] && [ -x "$bin/scored" ] && [ -x "$bin/sckeeper" ] && exec "$bin/score" agent {} {}
done
printf '%s\n' {} >&2
exit 127)sh",
                     shell_quote(own_folder.native()), SCOREWATCH_VERSION, arguments, shell_quote(missing));
}

}  // namespace sc
