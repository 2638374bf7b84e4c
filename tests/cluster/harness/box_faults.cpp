#include "tests/cluster/harness/box_faults.hpp"

#include <csignal>

#include <nlohmann/json.hpp>

#include "libbase/config/config.hpp"

namespace sc::test {
namespace {

void signal_daemons(Cluster& cluster, const std::string& box, int number) {
  signal_processes({cluster.daemon("scwatch@" + box).pid(), cluster.etcd_on(box), cluster.daemon(box).pid()},
                   number);
}

// Calls the member on a box, with the certificates that the member itself was given.
nlohmann::json call_etcd(const Cluster& cluster, const std::string& box, std::string_view call,
                         const std::string& body) {
  const std::string files = fmt::format("/proc/{}/fd", cluster.etcd_on(box));
  const Words curl =
      words(fmt::format("curl --silent --noproxy * --max-time 5 --cacert {0}/3 --cert {0}/4 "
                        "https://127.0.0.1:{1}/v3/maintenance/{2} --data",
                        files, kWatchPort + 1, call));
  return nlohmann::json::parse(must_run(cluster.host(box).command(curl + Words{body})));
}

}  // namespace

std::vector<BoxFault> box_faults() {
  using Box = const std::string&;
  return {
      {"PoweredOff", [](Cluster& cluster, Box box) { cluster.host(box).power_off(); },
       [](Cluster& cluster, Box box) { cluster.boot(box); }},
      {"CutOff", [](Cluster& cluster, Box box) { cluster.host(box).cut_off(); },
       [](Cluster& cluster, Box box) { cluster.host(box).reconnect(); }},
      {"Stopped", [](Cluster& cluster, Box box) { signal_daemons(cluster, box, SIGSTOP); },
       [](Cluster& cluster, Box box) { signal_daemons(cluster, box, SIGCONT); }},
      {"Rebooted",
       [](Cluster& cluster, Box box) {
         cluster.host(box).power_off();
         cluster.boot(box);
       },
       [](Cluster& /*cluster*/, Box /*box*/) {}},
  };
}

void lead_etcd(const Cluster& cluster, const std::string& box) {
  await(box + " to lead etcd", [&] {
    const nlohmann::json status = call_etcd(cluster, box, "status", "{}");
    const std::string own = status.at("header").at("member_id");
    if (status.value("leader", "") == own) return true;
    // Only the leader obeys this.
    for (const std::string& other : cluster.watchers())
      call_etcd(cluster, other, "transfer-leadership", nlohmann::json{{"targetID", own}}.dump());
    return false;
  });
}

std::string watchers_but(const Cluster& cluster, const std::string& box) {
  Words others = cluster.watchers();
  std::erase(others, box);
  return join(others, ",");
}

}  // namespace sc::test
