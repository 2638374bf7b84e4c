#include "tests/lab/harness/spark_cluster.hpp"

#include <algorithm>

#include "tests/cluster/harness/workspace.hpp"

namespace sc::test {
namespace {

constexpr std::ptrdiff_t kTwins = 2;

std::string address_list(std::string_view guest) {
  Words quoted;
  for (const auto& interface : interfaces_of(guest)) quoted.push_back('"' + interface.address + '"');
  return '[' + join(quoted, ", ") + ']';
}

bool is_whole(const NodeStatus& node) {
  const auto is_stable = [&](const Interface& interface) { return node.port(interface.name).stable; };
  return node.state == "up" && std::ranges::all_of(interfaces_of(node.name), is_stable) &&
         (node.name == "spark1" || paths_up(node) == kTwins);
}

}  // namespace

SparkCluster::SparkCluster(const Ring& ring, SparkPlan plan)
    : ring_(ring), head_(ring.guest("spark1")), plan_(std::move(plan)) {
  write_file("cluster.toml", config());
  must_run(words("score keygen cluster.key"));
  for (const auto& name : Words{"scwatch"} + kSparks) start_daemon(name);
  await_whole();
}

std::string SparkCluster::config() const {
  std::string text = fmt::format(R"([cluster]
key_file = "cluster.key"
state_dir = "/run/local/state"
transport = "{}"
output_limit = "1MiB"

[links]
stable_for = "{}"
deadline = "{}"

[watch]
address = {}
timeout = "{}"
patience = "5m"
)",
                                 plan_.transport, plan_.stable_for, plan_.links_deadline,
                                 address_list(head_.name()), plan_.timeout);
  for (const auto& name : kSparks) {
    text += fmt::format("\n[[node]]\nname = \"{}\"\naddress = {}\nslots = 2\n", name, address_list(name));
    if (name == plan_.guarded) text += "watchdog_device = \"/dev/watchdog\"\n";
  }
  return text;
}

const GuestProcess& SparkCluster::start_daemon(const std::string& name) {
  const bool is_node = std::ranges::count(kSparks, name) > 0;
  const std::string other_host = name == "scbcast" ? "spark2" : head_.name();
  const Guest guest = ring_.guest(is_node ? name : other_host);
  const std::string script = fmt::format("exec {} 2>>logs/{}", is_node ? "scored" : name, name);
  return daemons_.insert_or_assign(name, guest.start(script)).first->second;
}

Words SparkCluster::ended_daemons() const {
  Words ended;
  for (const auto& [name, daemon] : daemons_) {
    if (!daemon.running()) ended.push_back(name);
  }
  return ended;
}

GuestProcess SparkCluster::start_run(std::string_view options, std::string_view script) const {
  return head_.start(
      fmt::format("exec score run {} {} 2>>logs/score-run", options, shell_join(shell_job(script))));
}

Status SparkCluster::status() const { return parse_status(head_.must_run("exec score status --json")); }

std::vector<Event> SparkCluster::events(std::string_view type) const {
  auto events = parse_events(head_.must_run("exec score events --json"));
  std::erase_if(events, [&](const Event& event) { return event.type != type; });
  return events;
}

// Polls the status until `happened` is true. A failure to reach the watcher is retried, since it may be
// starting.
Status SparkCluster::await_status(std::string_view what,
                                  const std::function<bool(const Status&)>& happened) const {
  Outcome last;
  const auto ask = [&] {
    last = head_.run("exec score status --json");
    return last.code == 0 && happened(parse_status(last.out));
  };
  try {
    await(what, ask, kGuestDeadline);
  } catch (const std::runtime_error& error) {
    throw std::runtime_error(fmt::format("{}; the last status was {}{}", error.what(), last.out, last.err));
  }
  return parse_status(last.out);
}

Status SparkCluster::await_whole() const {
  return await_status("every node, path and port to be up",
                      [](const Status& status) { return std::ranges::all_of(status.nodes, is_whole); });
}

NodeStatus SparkCluster::await_node(std::string_view name, std::string_view state) const {
  const auto reached = [&](const Status& status) { return status.node(name).state == state; };
  return await_status(fmt::format("{} to be {}", name, state), reached).node(name);
}

JobStatus SparkCluster::await_job(int id, std::string_view state) const {
  const auto reached = [&](const Status& status) { return status.job(id).state == state; };
  return await_status(fmt::format("job {} to be {}", id, state), reached).job(id);
}

void SparkCluster::await_event(std::string_view type, const Words& parts) const {
  const auto matches = [&](const Event& event) {
    return std::ranges::all_of(parts, [&](const std::string& part) { return contains(event.message, part); });
  };
  await(
      fmt::format("a {} event that names {}", type, join(parts, " and ")),
      [&] { return std::ranges::any_of(events(type), matches); }, kGuestDeadline);
}

std::ptrdiff_t paths_up(const NodeStatus& node, std::string_view transport) {
  return std::ranges::count_if(
      node.paths, [&](const PathStatus& path) { return path.transport == transport && path.state == "up"; });
}

// This polls less often than `gate` does, because each poll costs an emulated guest a fork.
std::string until_exists(std::string_view file) {
  return fmt::format("until [ -e {} ]; do sleep 0.3; done", file);
}

}  // namespace sc::test
