#include "score/fabric/live_probes.hpp"

#include <array>

#include "libbase/os/random.hpp"
#include "score/fabric/live_probe_plan.hpp"

namespace sc {
namespace {

constexpr std::size_t kTokenBytes = 16;
constexpr Duration kProbeStepLimit = 10s;
// A healthy fabric is done after the first. The others outlast a lost packet, or a lost ARP request.
constexpr std::array<Duration, 4> kWaits{50ms, 250ms, 1s, 1s};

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

}  // namespace

// Every node ends a step before any begins the next, so a slow node is never taken for a deaf one.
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

}  // namespace sc
