#include "tests/cluster/harness/cluster.hpp"

#include <algorithm>

#include "libbase/config/config.hpp"
#include "tests/cluster/harness/sandbox.hpp"
#include "tests/cluster/harness/workspace.hpp"

namespace sc::test {

Cluster::Cluster(ClusterPlan plan) : plan_(std::move(plan)) {
  for (int number = 1; number <= plan_.nodes + plan_.spares; ++number)
    nodes_.push_back(fmt::format("n{}", number));
  const Words names = Words{"head"} + nodes_;
  make_network(names);
  for (int number = 0; const auto& name : names) hosts_.try_emplace(name, name, number++, plan_.upkeep);
  for (const std::string& node : watchers()) {
    for (const std::string folder : {"state/scwatch", "state/scbcast"}) {
      std::filesystem::create_directories(folder);
      host(node).add_own_folder(folder, fmt::format("{}@{}", folder, node));
    }
  }
  if (plan_.watchers > 0 && plan_.plain_user) must_run(words("chown -R nobody state"));
  write_file("cluster.toml", config());
  must_run(command("head", words("score keygen cluster.key")));
  if (!plan_.admitted.empty()) {
    write_file("group",
               fmt::format("{}admitted:x:61000:{}\n", contents("/etc/group"), join(plan_.admitted, ",")));
    edit_file("cluster.toml", "[cluster]\n", "[cluster]\nuser_group = \"admitted\"\n");
    must_run(words("chmod 644 group cluster.toml"));
    must_run(host("head").command(words("mount --bind group /etc/group")));
  }
  if (plan_.start) start_all();
}

std::string Cluster::config() const {
  const std::string limit =
      plan_.output_limit.empty() ? "" : fmt::format(R"(output_limit = "{}")", plan_.output_limit);
  std::string text = fmt::format(R"([cluster]
key_file = "cluster.key"
state_dir = "state"
remote_shell = ["on-host", "{{host}}"]
{}

[links]
stable_for = "{}"
deadline = "{}"

[watch]
{}
timeout = "{}"
{}
)",
                                 limit, plan_.stable_for, plan_.links_deadline,
                                 plan_.watchers == 0 ? R"(address = "head:9990")" : "", plan_.timeout,
                                 join(plan_.watch, "\n"));
  for (const std::string& name : watchers()) text += fmt::format("\n[[watcher]]\nname = \"{}\"\n", name);
  for (int index = 0; const auto& name : nodes_) {
    text += fmt::format("\n[[node]]\nname = \"{0}\"\naddress = \"{0}\"\nslots = {1}\nspare = {2}\n", name,
                        plan_.slots, index++ >= plan_.nodes);
    if (plan_.node.contains(name)) text += join(plan_.node.at(name), "\n") + "\n";
  }
  return text;
}

Words Cluster::command(const std::string& host, const Words& argv) const {
  return hosts_.at(host).command(plan_.plain_user ? as_nobody(argv) : argv);
}

Process Cluster::spawn(const std::string& host, std::string_view command_line, const Streams& streams) const {
  return Process(command(host, words(command_line)), streams);
}

Process& Cluster::start_daemon(const std::string& name, int log_fd) {
  const bool is_node = hosts_.contains(name);
  const auto at = name.find('@');
  const std::string host = at == std::string::npos ? "head" : name.substr(at + 1);
  Process started =
      spawn(is_node ? name : host, is_node ? "scored" : name.substr(0, at), {.err = log_fd, .log = name});
  return daemons_.insert_or_assign(name, std::move(started)).first->second;
}

void Cluster::start_all() {
  if (plan_.watchers == 0) start_daemon("scwatch");
  for (const auto& name : watchers()) start_daemon("scwatch@" + name);
  for (const auto& name : nodes_) start_daemon(name);
  await_all_up();
  if (plan_.watchers > 0) await_watchers();
}

void Cluster::boot(const std::string& node) {
  host(node).power_on();
  if (std::ranges::count(watchers(), node) > 0) start_daemon("scwatch@" + node);
  start_daemon(node);
}

void Cluster::start_broadcast() {
  start_daemon("scbcast");
  const Host& head = host("head");
  await("scbcast to listen", [&] { return static_cast<bool>(head.connect(head, kStreamPort)); });
}

Process Cluster::subscribe() const {
  return Process(command("head", {"bash", "-c", fmt::format("exec cat < /dev/tcp/127.0.0.1/{}", kStreamPort)}));
}

Process Cluster::start_run(std::string_view options, std::string_view script, Streams streams) const {
  static int runs = 0;
  streams.log = fmt::format("score-run-{}", ++runs);
  return Process(command("head", words("score run") + words(options) + shell_job(script)), streams);
}

Outcome Cluster::run(std::string_view options, std::string_view script) const {
  return start_run(options, script).wait();
}

int Cluster::submit(std::string_view options, std::string_view script) const {
  const std::string out =
      must_run(command("head", words("score run --detach") + words(options) + shell_job(script)));
  const auto id = parse_number<int>(trim(out));
  if (!id) throw std::runtime_error("--detach printed more than the job's id: " + out);
  return *id;
}

Status Cluster::status() const { return parse_status(must_run(command("head", words("score status --json")))); }

std::vector<Event> Cluster::events(std::string_view type) const {
  auto events = parse_events(must_run(command("head", words("score events --json"))));
  std::erase_if(events, [&](const Event& event) { return !type.empty() && event.type != type; });
  return events;
}

// Polls the status until `happened` is true. A failure to reach the watcher is retried, since it may be
// starting.
void Cluster::await_status(std::string_view what, const std::function<bool(const Status&)>& happened) const {
  Outcome last;
  try {
    await(what, [&] {
      last = score("status --json");
      return last.code == 0 && happened(parse_status(last.out));
    });
  } catch (const std::runtime_error& error) {
    throw std::runtime_error(fmt::format("{}; the last status was {}{}", error.what(), last.out, last.err));
  }
}

NodeStatus Cluster::await_node(std::string_view name, std::string_view state) const {
  NodeStatus node;
  await_status(fmt::format("{} to be {}", name, state), [&](const Status& status) {
    node = status.node(name);
    return node.state == state;
  });
  return node;
}

void Cluster::await_all_up() const {
  await_status("every node to be up", [&](const Status& status) {
    return std::ranges::all_of(nodes_,
                               [&](const std::string& name) { return status.node(name).state == "up"; });
  });
}

std::string Cluster::await_leader(std::string_view other_than) const {
  std::string leader;
  await_status("a watcher to lead", [&](const Status& status) {
    const auto found = std::ranges::find(status.watchers, "leader", &WatcherStatus::state);
    leader = found != status.watchers.end() ? found->name : "";
    return !leader.empty() && leader != other_than;
  });
  return leader;
}

void Cluster::await_watchers() const {
  await_status("every watcher to be in order", [&](const Status& status) {
    return std::ranges::count_if(status.watchers, [](const WatcherStatus& watcher) {
             return watcher.state != "lost" && watcher.trouble.empty();
           }) == plan_.watchers;
  });
}

pid_t Cluster::etcd_on(const std::string& node) const {
  for (const pid_t pid : host(node).processes()) {
    if (inspect_process(pid).value_or(ProcessInfo{}).name.ends_with("etcd")) return pid;
  }
  return 0;
}

PortStatus Cluster::await_port(std::string_view node, std::string_view port,
                               const std::function<bool(const PortStatus&)>& is_wanted) const {
  PortStatus found;
  await_status(fmt::format("a change of {}:{}", node, port), [&](const Status& status) {
    found = status.node(node).port(port);
    return is_wanted(found);
  });
  return found;
}

JobStatus Cluster::await_job(int id, std::string_view state) const {
  JobStatus job;
  await_status(fmt::format("job {} to be {}", id, state), [&](const Status& status) {
    job = status.job(id);
    return job.state == state;
  });
  return job;
}

Event Cluster::await_event(std::string_view type) const {
  await(fmt::format("the event {}", type), [&] { return !events(type).empty(); });
  return events(type).front();
}

void Cluster::await_only_daemons() {
  Pids daemons;
  for (auto& [name, daemon] : daemons_) {
    if (daemon.running()) daemons.push_back(daemon.pid());
  }
  for (const std::string& node : watchers()) daemons.push_back(etcd_on(node));
  await_no_processes_but(daemons);
}

}  // namespace sc::test
