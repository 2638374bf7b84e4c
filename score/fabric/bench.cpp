// `score fabric bench`: measures RDMA reads over each cable of a live cluster.
#include <algorithm>
#include <set>

#include "libbase/text/hostlist.hpp"
#include "libtopo/names.hpp"
#include "score/client/report.hpp"
#include "score/fabric/bench_report.hpp"
#include "score/fabric/commands.hpp"
#include "score/fabric/live.hpp"
#include "score/fabric/live_nodes.hpp"

namespace sc {
namespace {

using Verdict = Measurement::Verdict;
using NodeNames = std::set<std::string>;

constexpr Duration kShortestTime = 10ms;
constexpr Duration kLongestTime = 1min;
constexpr Duration kStepLimit = 30s;

// Measures paths that share no node, all at once. Destroying it ends each node's scfabric, and with that the
// peers' access to its memory.
class Round {
 public:
  Round(Session& session, std::vector<Measurement>& all, const std::vector<std::size_t>& chosen)
      : nodes_(session) {
    for (const std::size_t index : chosen) members_.push_back(&all[index]);
  }

  void measure(Duration time) {
    const StepResults endpoints = take_step(kStepLimit, [](Steps& steps, const FabricPath& path) {
      for (const PathEnd* end : {&path.a, &path.b}) {
        auto& prepare = *steps[end->where.host].mutable_prepare();
        prepare.set_device(end->device);
        prepare.set_port(end->port);
        prepare.set_address(end->address);
      }
    });
    take_step(kStepLimit, [&](Steps& steps, const FabricPath& path) {
      *steps[path.a.where.host].mutable_connect() = endpoints.at(path.b.where.host)->endpoint();
      *steps[path.b.where.host].mutable_connect() = endpoints.at(path.a.where.host)->endpoint();
    });
    read(&FabricPath::a, 0, time);
    read(&FabricPath::b, 1, time);
  }

 private:
  void read(PathEnd FabricPath::* reader, std::size_t place, Duration time) {
    const StepResults speeds = take_step(2 * time + kStepLimit, [&](Steps& steps, const FabricPath& path) {
      steps[(path.*reader).where.host].set_read_for(time.count());
    });
    for (Measurement* one : members_) {
      const auto& speed = speeds.at((one->path.*reader).where.host)->speed();
      one->reads.at(place) = {speed.gbps(), speed.latency_us()};
    }
  }

  // Takes one step on every path. A path on which the step fails leaves the round.
  StepResults take_step(Duration limit, const std::function<void(Steps&, const FabricPath&)>& add_steps) {
    Steps steps;
    for (const Measurement* one : members_) add_steps(steps, one->path);
    StepResults results = nodes_.step("bench", steps, limit);
    for (Measurement* one : members_) {
      for (const PathEnd* end : {&one->path.b, &one->path.a}) {
        const auto result = results.find(end->where.host);
        if (result == results.end() || result->second) continue;
        one->verdict = Verdict::kFailed;
        one->reason = fmt::format("on {}, {}", end->where.host, result->second.error().message);
      }
    }
    std::erase_if(members_, [](const Measurement* one) { return one->verdict == Verdict::kFailed; });
    return results;
  }

  LiveNodes nodes_;
  std::vector<Measurement*> members_;
};

std::vector<Measurement> measure_paths(Session& session, const std::vector<FabricPath>& paths, Duration time) {
  std::vector<Measurement> measurements;
  measurements.reserve(paths.size());
  for (const FabricPath& path : paths) measurements.push_back({path});
  const auto rounds = plan_rounds(paths);
  for (std::size_t number = 1; const auto& places : rounds) {
    print_note(fmt::format("round {} of {}: {}{}", number++, rounds.size(), to_text(paths[places.front()]),
                           places.size() > 1 ? " and " + count_of(places.size() - 1, "other path") : ""));
    Round(session, measurements, places).measure(time);
  }
  flag_slow_paths(measurements);
  return measurements;
}

Words ports_left_out(const topo::Fabric& fabric, const std::vector<FabricPath>& paths) {
  std::set<topo::HostInterface> covered;
  for (const auto& [a, b] : paths) covered.insert({a.where, b.where});
  Words sentences;
  for (const auto& port : rdma_ports(fabric)) {
    if (!covered.contains(port))
      sentences.push_back(topo::to_text(port) + " is down, or shares no subnet with another node's port.");
  }
  return sentences;
}

Result<Duration> parse_time(const std::string& text) {
  const auto time = parse_duration(text);
  if (!time) return fail("--time {} {}", text, time.error().message);
  if (*time < kShortestTime || *time > kLongestTime)
    return fail("--time must be from {} to {}", format_duration(kShortestTime), format_duration(kLongestTime));
  return *time;
}

Result<NodeNames> chosen_nodes(const Config& config, const std::string& list) {
  NodeNames chosen;
  if (list.empty()) {
    for (const NodeConfig& node : config.nodes) chosen.insert(node.name);
    return chosen;
  }
  const auto names = expand_hostlist(list);
  if (!names) return fail(names.error());
  for (const auto& name : *names) {
    if (config.find_node(name) == nullptr) return fail("the cluster has no node `{}`", name);
    chosen.insert(name);
  }
  return chosen;
}

int bench(Session& session, const BenchOptions& options, Duration time) {
  const auto nodes = chosen_nodes(session.config(), options.nodes);
  if (!nodes) return report(nodes.error(), kExitUsage);
  print_note("surveying the nodes");
  auto fabric = survey_cluster(session, false);
  if (!fabric) return report(fabric.error(), kExitFailure);
  std::erase_if(fabric->hosts, [&](const topo::Host& host) { return !nodes->contains(host.name); });
  std::erase_if(fabric->devices, [&](const topo::Device& device) {
    return device.kind == topo::Device::Kind::kAdapter && !nodes->contains(device.host);
  });
  const auto paths = rdma_paths(*fabric);
  BenchReport result{measure_paths(session, paths, time), ports_left_out(*fabric, paths)};
  NodeNames unsurveyed = *nodes;
  for (const topo::Host& host : fabric->hosts) unsurveyed.erase(host.name);
  for (const auto& node : unsurveyed)
    result.not_measured.push_back(node + " could not be surveyed; `score fabric check` says why.");

  if (const int code = print_result(options.json ? bench_json(result) : bench_text(result)); code != 0)
    return code;
  if (paths.empty())
    return report({"no two nodes have an RDMA path between them; see `score fabric check`"}, kExitFailure);
  const bool is_well =
      std::ranges::all_of(result.measurements, [](const auto& one) { return one.verdict == Verdict::kOk; });
  return is_well && unsurveyed.empty() ? 0 : kExitFailure;
}

}  // namespace

int bench_fabric(const Path& config, const BenchOptions& options) {
  const auto time = parse_time(options.time);
  if (!time) return report(time.error(), kExitUsage);
  return with_session(config, [&](Session& session) { return bench(session, options, *time); });
}

}  // namespace sc
