#include "score/stack/job_stacks.hpp"

#include "score/client/node_query.hpp"

namespace sc {
namespace {

// A node takes up to 5 s, and may first have to finish the same for someone else.
constexpr Duration kStacksLimit = 12s;

Result<pb::NodeStacks> read_node_stacks(const pb::StreamReply& reply) {
  if (!reply.inspection().failure().empty()) return fail(Error{reply.inspection().failure()});
  pb::NodeStacks stacks;
  if (!parse_message(reply.inspection().output(), stacks) || stacks.ranks().empty())
    return fail("scstack gave no result there; check that it is installed beside scored");
  return stacks;
}

}  // namespace

JobStacks fetch_stacks(Session& session, const pb::JobView& job, const pb::Attempt& attempt, bool saved) {
  JobStacks found{job, attempt, saved};
  std::vector<NodeToAsk> nodes;
  for (const pb::PlanRow& row : attempt.plan()) nodes.push_back({row.node(), kStacksLimit});
  pb::StreamRequest request;
  request.mutable_read_stacks()->set_attempt_id(attempt.id());
  request.mutable_read_stacks()->set_saved(saved);
  ask_nodes(session, nodes, request, [&](const std::string& node, const Result<pb::StreamReply>& reply) {
    auto stacks = reply.and_then(read_node_stacks);
    if (stacks) {
      std::ranges::move(*stacks->mutable_ranks(), std::back_inserter(found.ranks));
    } else {
      found.missing[node] = stacks.error().message;
    }
  });

  // A node whose ranks all ended early has no keeper left to ask, and such ranks may be what the others wait
  // for.
  for (const pb::PlanRow& row : attempt.plan()) {
    const bool ended_early = saved ? row.ended_before_stop() : row.gone();
    if (!ended_early || found.missing.erase(row.node()) == 0) continue;
    for (std::uint32_t offset = 0; offset < row.ranks(); ++offset)
      found.ranks.emplace_back().set_rank(row.first_rank() + offset);
  }
  std::ranges::sort(found.ranks, {}, &pb::RankStacks::rank);
  return found;
}

}  // namespace sc
