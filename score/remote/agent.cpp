#include "score/remote/agent.hpp"

#include <poll.h>

#include <array>
#include <cstdlib>

#include "libbase/os/process.hpp"
#include "libbase/time/clock.hpp"
#include "score/client/report.hpp"
#include "score/local/local_cluster.hpp"
#include "score/local/ports.hpp"
#include "score/remote/agent_protocol.hpp"
#include "score/remote/beacon.hpp"
#include "score/remote/daemon_starter.hpp"
#include "score/remote/remote_shell.hpp"
#include "score/remote/slurm.hpp"
#include "score/remote/stop_signals.hpp"

namespace sc {
namespace {

// Every other host logs in meanwhile.
constexpr Duration kOrdersLimit = 10min;
constexpr std::size_t kMaxOrdersBytes = 16 * kMiB;
constexpr Duration kWatcherCheck = 2s;

// Nothing if `score` has changed its mind.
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

// The ranks get this host's values of these, where the job has none.
void lend_variables(const Path& config_file) {
  setenv("SCORE_CONFIG", config_file.c_str(), 1);
  const bool under_srun = !environment_value("SLURM_STEP_ID").empty();
  setenv("SCORE_LENT_VARIABLES",
         ("SCORE_CONFIG," + (under_srun ? join(slurm_node_variables(), ",") : "")).c_str(), 1);
}

// Until the input closes, a signal comes, scored ends, or the watcher stays away. A host that is cut off never
// sees its input close.
Result<> stand_by(const LocalCluster& cluster, const Fd& signals, const Address& watcher, Duration away_limit) {
  std::array<pollfd, 3> ends{
      {{cluster.exits(), POLLIN, 0}, {STDIN_FILENO, POLLIN, 0}, {signals.get(), POLLIN, 0}}};
  for (TimePoint seen = boot_now(); boot_now() - seen < away_limit;) {
    if (poll(ends.data(), ends.size(), static_cast<int>(kWatcherCheck / 1ms)) > 0)
      return cluster.check_daemons();
    if (is_listening(watcher, kWatcherCheck)) seen = boot_now();
  }
  return fail("the watcher at {} has been out of reach for {}", watcher.text(), format_duration(away_limit));
}

// Containers share their host's boot id, but one with a network of its own counts as a host.
std::string machine_identity() {
  std::error_code ignored;
  return fmt::format("{}/{}", trim(read_file("/proc/sys/kernel/random/boot_id").value_or(host_name())),
                     std::filesystem::read_symlink("/proc/self/ns/net", ignored).native());
}

Result<> serve_node(const Words& directions) {
  const std::string ssh_connection = environment_value("SSH_CONNECTION");
  const auto route = find_route(directions, std::string(split(ssh_connection, ' ').front()));
  if (!route) return fail(route.error());
  const auto port = bind_everywhere(0);
  if (!port) return fail(port.error());
  const AgentHello hello{route->beacon_host, route->own_host, port_of(*port), machine_identity()};
  (void)write_all(STDOUT_FILENO, encode(hello));
  const auto orders = await_orders();
  if (!orders) return {};

  // Slurm kills what is left of a step once its task has gone, so the agent must outlast its janitor.
  const Fd signals = catch_stop_signals();
  auto cluster = LocalCluster::prepare({.has_watcher = false,
                                        .nodes = {orders->node},
                                        .time_to_stop = orders->time_to_stop,
                                        .verbose = true,
                                        .before_fork = lend_variables});
  if (!cluster) return fail(cluster.error());
  const Address watcher{route->beacon_host, parse_number<std::uint16_t>(directions.front()).value_or(0)};
  auto outcome = replace_file(cluster->key_file(), orders->key)
                     .and_then([&] { return cluster->start(orders->config); })
                     .and_then([&] { return stand_by(*cluster, signals, watcher, orders->away_limit); });
  cluster->stop();
  return outcome;
}

Result<> dispatch(const Words& arguments) {
  if (arguments.size() < 4) return fail("`score agent` is run by `score run`, `init` and `up`, not by hand");
  if (arguments[0] != SCOREWATCH_VERSION) {
    return fail("{} there is version {}, not {}; install the same version on every host",
                own_program().native(), SCOREWATCH_VERSION, arguments[0]);
  }
  if (arguments[1] == "node") return serve_node({arguments.begin() + 2, arguments.end()});
  return start_lasting_daemon(arguments[2], arguments[3], arguments.size() > 4 ? arguments[4] : "")
      .and_then([](bool started) { return write_all(STDOUT_FILENO, started ? kDaemonStarted : ""); });
}

}  // namespace

int run_agent(const Words& arguments) {
  const auto outcome = dispatch(arguments);
  return outcome ? 0 : report(outcome.error(), kExitFailure);
}

std::string call_agent(std::string_view arguments) {
  return agent_script(own_program().parent_path(), fmt::format("{} {}", SCOREWATCH_VERSION, arguments));
}

}  // namespace sc
