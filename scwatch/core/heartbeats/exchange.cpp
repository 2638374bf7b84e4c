#include "scwatch/core/heartbeats/exchange.hpp"

#include "libbase/exit_codes.hpp"
#include "scwatch/core/jobs/history.hpp"

namespace sc {

void relay_part(Context& context, Job& job, int row, PeerId peer, const pb::Exchange& part) {
  if (part.parts_size() != 1) return;
  // Round 0 would start the ranks. Ranks still need the later ones during a stop, to save their work.
  if (job.state() == pb::STOPPING && part.round() == 0) return;

  const auto outcome = job.take_part(row, part.round(), part.parts(0));
  if (outcome == Gather::Outcome::kWaiting) return;
  if (outcome == Gather::Outcome::kTooLarge) {
    return job.stop(make_stop(pb::Stop::CANNOT_START, kExitRuntime,
                              "its MPI start-up data is over the limit of " + format_size(Gather::kMaxBytes)));
  }
  watch_effect::SendToNodes send;
  send.message.mutable_exchange()->set_attempt_id(part.attempt_id());
  job.watch().gather().fill(part.round(), *send.message.mutable_exchange());
  if (outcome == Gather::Outcome::kWasComplete) {
    send.peers = {peer};
  } else {
    for (const Node* node : job.plan_nodes()) {
      for (const PeerId each : node->paths().peers()) send.peers.push_back(each);
    }
  }
  context.effects.add(std::move(send));
}

}  // namespace sc
