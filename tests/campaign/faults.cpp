#include "tests/campaign/faults.hpp"

#include <algorithm>
#include <csignal>
#include <span>

#include "tests/cluster/harness/journal.hpp"

namespace sc::test {
namespace {

using Faults = std::vector<Fault>;

std::function<void()> signaller(pid_t pid, int number) {
  return [pid, number] { signal_processes({pid}, number); };
}

void add_passing_faults(Faults& faults, Cluster& cluster, const std::string& host, const std::string& daemon) {
  faults.push_back({kCutOff, host, false, [&cluster, host] { cluster.host(host).cut_off(); },
                    [&cluster, host] { cluster.host(host).reconnect(); }});
  faults.push_back({daemon + " stopped", host, false,
                    [&cluster, daemon] { cluster.daemon(daemon).signal(SIGSTOP); },
                    [&cluster, daemon] { cluster.daemon(daemon).signal(SIGCONT); }});
}

void add_replacing_faults(Faults& faults, Cluster& cluster, const std::string& host,
                          const std::string& daemon) {
  faults.push_back({daemon + " killed", host, false, [&cluster, daemon] { cluster.daemon(daemon).kill(); },
                    [&cluster, daemon] { cluster.start_daemon(daemon); }});
  faults.push_back(
      {daemon + " reloaded", host, false, [&cluster, daemon] { cluster.daemon(daemon).signal(SIGHUP); }});
  faults.push_back({daemon + " terminated", host, daemon == host,
                    [&cluster, daemon] { cluster.daemon(daemon).signal(SIGTERM); },
                    [&cluster, daemon] {
                      cluster.daemon(daemon).wait();
                      cluster.start_daemon(daemon);
                    }});
}

void add_job_faults(Faults& faults, const std::string& host, pid_t rank) {
  const pid_t keeper = keeper_of(rank);
  faults.push_back({"rank killed", host, false, signaller(rank, SIGKILL)});
  faults.push_back({"keeper killed", host, false, signaller(keeper, SIGKILL)});
  faults.push_back({"keeper stopped", host, false, signaller(keeper, SIGSTOP), signaller(keeper, SIGCONT)});
}

// Adds the faults of a node that also runs one of several watchers.
void add_standby_faults(Faults& faults, Cluster& cluster, const Victims& victims) {
  const std::string& host = victims.node;
  const std::string watcher = "scwatch@" + host;
  add_passing_faults(faults, cluster, host, watcher);
  if (const pid_t etcd = cluster.etcd_on(host); etcd != 0) {
    faults.push_back({"etcd killed", host, false, signaller(etcd, SIGKILL)});
    faults.push_back({"etcd stopped", host, false, signaller(etcd, SIGSTOP), signaller(etcd, SIGCONT)});
  }
  for (const std::string& other : cluster.watchers()) {
    if (other == host) continue;
    faults.push_back({fmt::format("{} from what {} sends", kCutOff, other), host, false,
                      [&cluster, host, other] { cluster.host(host).ignore(cluster.host(other)); },
                      [&cluster, host] { cluster.host(host).hear_all(); }});
  }
  if (host == kLastingNode) return;
  const std::size_t earlier = faults.size();
  add_replacing_faults(faults, cluster, host, watcher);
  for (Fault& fault : std::span(faults).subspan(earlier)) fault.restarts_watcher = true;
  if (!victims.may_wipe) return;
  faults.push_back({"power cycled and wiped", host, true, [&cluster, host] { cluster.host(host).power_off(); },
                    [&cluster, host, watcher] {
                      must_run({"find", "state/" + watcher, "-mindepth", "1", "-delete"});
                      cluster.boot(host);
                    }});
}

}  // namespace

Fault draw_fault(std::mt19937_64& random, Cluster& cluster, const Victims& victims) {
  Faults faults;
  const std::string& node = victims.node;
  if (node == "head") {
    add_passing_faults(faults, cluster, node, "scwatch");
    if (victims.may_replace_watcher) add_replacing_faults(faults, cluster, node, "scwatch");
    return faults[random() % faults.size()];
  }
  add_passing_faults(faults, cluster, node, node);
  if (std::ranges::count(cluster.watchers(), node) > 0) add_standby_faults(faults, cluster, victims);
  if (victims.rank != 0) add_job_faults(faults, node, victims.rank);
  if (node != kLastingNode) {
    add_replacing_faults(faults, cluster, node, node);
    faults.push_back({"power cycled", node, true, [&cluster, node] { cluster.host(node).power_off(); },
                      [&cluster, node] { cluster.boot(node); }});
  }
  return faults[random() % faults.size()];
}

}  // namespace sc::test
