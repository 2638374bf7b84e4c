#include "score/remote/remote_nodes.hpp"

#include <algorithm>

#include "libbase/text/hostlist.hpp"
#include "libbase/time/clock.hpp"
#include "score/client/report.hpp"
#include "score/hosts/job_fit.hpp"
#include "score/local/local_config.hpp"
#include "score/local/ports.hpp"

namespace sc {
namespace {

constexpr Duration kCheckInterval = 500ms;
constexpr Duration kAgentExitLimit = 5s;
// This covers the interval at which an agent checks the watcher.
constexpr Duration kAwayMargin = 4s;

}  // namespace

// Returns how long an agent outlasts its contact with the watcher: as long as the job would wait for its node.
Duration RemoteNodes::away_limit() const {
  const WatchConfig defaults;
  return defaults.timeout + (spec_.has_patience() ? Duration(spec_.patience()) : defaults.patience) +
         kAwayMargin;
}

// Starts the agents, and returns those that answer. Only they can tell which names lead to the same host, so
// the job is fitted again once they have answered.
Result<Members> RemoteNodes::gather(LocalCluster& cluster, const Hosts& hosts, const ShellFor& shell_for) {
  pb::JobSpec first_fit = spec_;
  Hosts slotted = hosts;
  if (const auto fits = fit_to_hosts(first_fit, slotted); !fits) return fail(fits.error());
  const auto are_enough = [&](const Hosts& some) {
    Hosts usable = slotted;
    std::erase_if(usable, [&](const HostEntry& host) {
      return std::ranges::count(some, host.host, &HostEntry::host) == 0;
    });
    return can_hold(first_fit, usable);
  };
  auto group = RouteListener::open(port_of(watcher_port_)).map([&](const RouteListener& listener) {
    agents_.emplace(agent_calls(hosts, shell_for, listener), [&](pid_t shell) { cluster.track_shell(shell); });
    return await_agents(hosts, *agents_, listener, are_enough);
  });
  if (!group) return fail(group.error());
  print_host_notes(group->absent);

  Hosts distinct = group->distinct(hosts);
  if (!group->aliases.empty()) {
    print_note(fmt::format("{}: another name for a host that is in the list, which gets its slots",
                           fold_hostlist(group->aliases)));
  }
  if (const auto fits = fit_to_hosts(spec_, distinct); !fits) return fail(fits.error());
  Hosts present;
  for (Member& member : group->present) {
    member.host = *std::ranges::find(distinct, member.host.host, &HostEntry::host);
    present.push_back(member.host);
  }
  if (!can_hold(spec_, present))
    return fail("the job was not started, since it cannot do without {}",
                group->absent.size() == 1 ? "that host" : "those hosts");
  if (!group->absent.empty())
    print_note(fmt::format("going on with the other {}", count_of(present.size(), "host")));
  return group->present;
}

Result<> RemoteNodes::start(LocalCluster& cluster, const Hosts& hosts, const ShellFor& shell_for) {
  auto reserved = bind_everywhere(0);
  if (!reserved) return fail(reserved.error());
  watcher_port_ = std::move(*reserved);
  const std::uint16_t port = port_of(watcher_port_);
  const auto gathered = gather(cluster, hosts, shell_for);
  if (!gathered) return fail(gathered.error());
  const Members& members = *gathered;
  const auto key =
      ClusterKey::generate(cluster.key_file()).and_then([&] { return read_file(cluster.key_file()); });
  if (!key) return fail(key.error());
  if (auto started = cluster.start(private_config(members, watcher_hosts(members), port)); !started)
    return started;
  for (const Member& member : members) {
    const std::string name = member.host.node_name();
    HostShell& agent = *std::ranges::find(agents_->all(), name, &HostShell::name);
    nodes_[name] = {.host = member.host, .agent = &agent};
    agent.send(encode(AgentOrders{name, time_to_stop(spec_), away_limit(), std::string(trim(*key)),
                                  private_config(members, {member.hello.watcher_host}, port)}));
  }
  agents_->step(0s);
  return {};
}

void RemoteNodes::watch(Session& session, Timer& timer) {
  timer.after(kCheckInterval, [this, &session, &timer] {
    check(session);
    watch(session, timer);
  });
}

void RemoteNodes::check(Session& session) {
  agents_->step(0s);
  for (auto& [name, node] : nodes_)
    read_log(node, [&](std::string_view line) { session.console().note(line); });
  if (asking_) return;
  asking_ = true;
  session.ask(status_request(), [this, &session](const pb::Reply& reply) {
    asking_ = false;
    on_status(session, reply.status());
  });
}

void RemoteNodes::read_log(Node& node, const std::function<void(std::string_view)>& show) const {
  const std::string log = node.agent->err().take_body();
  for (const auto line : split(log, '\n')) {
    if (line.empty()) continue;
    if (verbose_) show(line);
    // The first error is the cause. The agent's own message about it comes later.
    const bool is_error = line.starts_with("score") || line.find(" ERROR ") != std::string_view::npos;
    if (is_error && node.first_error.empty()) node.first_error = log_message(last_lines(line, 1));
  }
}

void RemoteNodes::on_status(Session& session, const pb::Status& status) {
  const TimePoint now = boot_now();
  const bool has_job = !status.jobs().empty();
  Hosts left;
  bool are_left_up = true;
  Words gone;
  for (const auto& view : status.nodes()) {
    Node& node = nodes_.at(view.name());
    node.cut_off = view.state() == pb::LOST && view.cause() == pb::UNREACHABLE;
    node.lost_since = is_away(view) ? std::min(node.lost_since, now) : kNever;
    if (!has_job && node.agent->ended()) {
      return session.give_up({fmt::format(
          "{}: {}", view.name(), node.first_error.empty() ? node.agent->trouble() : node.first_error)});
    }
    if (is_away(view) && (node.agent->ended() || now - node.lost_since > away_limit())) {
      gone.push_back(view.name());
    } else {
      left.push_back(node.host);
      are_left_up = are_left_up && view.state() == pb::UP;
    }
  }
  if (!has_job || status.jobs(0).state() != pb::QUEUED) return;
  // Only the watcher can tell whether roles and devices fit, and it judges by the nodes that are up.
  const bool waits_in_vain = !gone.empty() && are_left_up && status.jobs(0).waits_for_nodes();
  if (waits_in_vain || !can_hold(spec_, left)) {
    session.give_up(
        {fmt::format("{} left the private cluster, and the other hosts cannot hold the job; name "
                     "more hosts than -N, to have spares",
                     fold_hostlist(gone))});
  }
}

void RemoteNodes::stop() {
  if (!agents_) return;
  for (HostShell& agent : agents_->all()) agent.close_input();
  for (auto& [name, node] : nodes_) {
    if (node.cut_off) node.agent->abandon("lost");
  }
  for (const TimePoint deadline = boot_now() + kAgentExitLimit; !agents_->ended() && boot_now() < deadline;)
    agents_->step();
  for (HostShell& agent : agents_->all()) agent.abandon("slow to leave");
  for (auto& [name, node] : nodes_) read_log(node, print_note);
}

}  // namespace sc
