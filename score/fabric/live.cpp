#include "score/fabric/live.hpp"

#include <algorithm>
#include <array>
#include <set>

#include "libbase/os/process.hpp"
#include "libbase/os/random.hpp"
#include "libtopo/json.hpp"
#include "libtopo/merge.hpp"
#include "score/fabric/live_nodes.hpp"
#include "score/fabric/live_probe_plan.hpp"
#include "score/fabric/run_command.hpp"

namespace sc {
namespace {

using topo::Fabric;
using Surveys = std::map<std::string, Fabric>;  // By node.

constexpr Duration kSurveyLimit = 30s;
constexpr Duration kDiscoveryLimit = 2min;
constexpr std::size_t kMaxSurveyBytes = 256 * kMiB;
constexpr std::size_t kMaxDiscoveries = 16;
constexpr std::size_t kTokenBytes = 16;
constexpr Duration kProbeStepLimit = 10s;
// How long each round of probes waits. A healthy fabric needs only the first. The others outlast a lost packet
// or a lost ARP request.
constexpr std::array<Duration, 4> kWaits{50ms, 250ms, 1s, 1s};

bool has_unmapped_port(const std::string& node, const Fabric& survey, const std::set<topo::LinkEnd>& mapped) {
  return std::ranges::any_of(survey.devices, [&](const topo::Device& device) {
    return device.host == node && std::ranges::any_of(device.ports, [&](const topo::Port& port) {
             return port.link_layer == topo::LinkLayer::kInfiniBand && port.state > topo::PortState::kDown &&
                    !mapped.contains({device.guid, port.number});
           });
  });
}

// A discovery walks a whole InfiniBand subnet, so only a node that no earlier one has reached is asked for one.
void discover_subnets(LiveNodes& nodes, Surveys& surveys, Words& gaps) {
  std::set<topo::LinkEnd> mapped;
  std::size_t discoveries = 0;
  for (auto& [node, survey] : surveys) {
    if (!has_unmapped_port(node, survey, mapped)) continue;
    if (discoveries == kMaxDiscoveries) {
      return gaps.push_back(
          fmt::format("The InfiniBand subnet of {} was not explored, as {} others had been; run `score fabric "
                      "check --local` there.",
                      node, kMaxDiscoveries));
    }
    ++discoveries;
    auto found =
        nodes.ask({{node, {"survey", "--name", node}}}, kDiscoveryLimit).front().and_then(topo::from_json);
    if (!found) {
      gaps.push_back(
          fmt::format("{} could not explore its InfiniBand subnet: {}.", node, found.error().message));
      continue;
    }
    for (const topo::Link& link : found->links) mapped.insert({link.a, link.b});
    survey = std::move(*found);
  }
}

void take_steps(LiveNodes& nodes, ProbePlan& plan, const Steps& steps) {
  for (const auto& [node, result] : nodes.step("probe", steps, kProbeStepLimit)) {
    if (result) {
      plan.on_heard(node, result->heard());
    } else {
      plan.on_failure(node, result.error());
    }
  }
}

void take_step_everywhere(LiveNodes& nodes, ProbePlan& plan, const pb::Step& step) {
  Steps steps;
  for (const auto& node : plan.nodes()) steps.emplace(node, step);
  take_steps(nodes, plan, steps);
}

// Has the nodes send packets over the fabric, and adds what arrived to it. A node that fails becomes a gap.
// Every node ends a step before any begins the next, so a slow node is never taken for one that hears nothing.
void probe_cables(LiveNodes& nodes, topo::Fabric& fabric) {
  ProbePlan plan(fabric);
  pb::Step step;
  step.mutable_listen()->set_token(random_bytes(kTokenBytes));
  take_step_everywhere(nodes, plan, step);
  for (const Duration wait : kWaits) {
    const Steps packets = plan.next_round();
    if (packets.empty()) break;
    take_steps(nodes, plan, packets);
    step.set_collect_after(wait.count());
    take_step_everywhere(nodes, plan, step);
  }
  plan.write_into(fabric);
}

}  // namespace

Result<Fabric> survey_this_host(const Path& sysfs) {
  Command command{.words = {sibling_program("scfabric"), "survey"},
                  .limit = kDiscoveryLimit,
                  .max_output = kMaxSurveyBytes};
  if (!sysfs.empty()) command.words.insert(command.words.end(), {"--sysfs", sysfs});
  const CommandOutcome outcome = run_command(std::move(command));
  if (!outcome.result) return fail("cannot survey this host with scfabric: {}", outcome.result.error().message);
  return topo::from_json(outcome.output);
}

Result<Fabric> survey_cluster(Session& session, bool with_probes) {
  LiveNodes nodes(session);
  std::vector<Question> questions;
  for (const NodeConfig& node : session.config().nodes)
    questions.push_back({node.name, {"survey", "--name", node.name, "--no-discovery"}});
  const auto answers = nodes.ask(questions, kSurveyLimit);

  Surveys surveys;
  Words gaps;
  for (std::size_t index = 0; index < answers.size(); ++index) {
    const std::string& node = questions[index].node;
    if (auto survey = answers[index].and_then(topo::from_json)) {
      surveys.emplace(node, std::move(*survey));
    } else {
      gaps.push_back(fmt::format("{} was not surveyed: {}.", node, survey.error().message));
    }
  }
  if (surveys.empty() && !gaps.empty())
    return fail("no node could be surveyed. {} Start scored on the nodes, or look at this host with --local",
                gaps.front());
  discover_subnets(nodes, surveys, gaps);

  std::vector<Fabric> parts;
  for (const Question& question : questions) {
    if (const auto found = surveys.find(question.node); found != surveys.end())
      parts.push_back(std::move(found->second));
  }
  Fabric fabric = topo::merge(std::move(parts));
  fabric.is_whole_cluster = surveys.size() == questions.size();
  fabric.gaps.insert(fabric.gaps.end(), gaps.begin(), gaps.end());
  if (with_probes) probe_cables(nodes, fabric);
  return fabric;
}

}  // namespace sc
