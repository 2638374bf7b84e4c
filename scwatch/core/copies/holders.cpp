#include "scwatch/core/copies/holders.hpp"

#include <algorithm>

#include "libbase/text/hostlist.hpp"
#include "libcomm/job/part_names.hpp"
#include "libcomm/proto/copy_states.hpp"
#include "scwatch/core/links/socket_network.hpp"

namespace sc {
namespace {

constexpr std::size_t kMaxPartners = 6;

using Candidates = std::vector<const NodeLinks*>;

// `from` is null for a caller on a host that is no node.
pb::CopyPeer make_peer(const NodeLinks* from, const NodeLinks& to) {
  pb::CopyPeer peer;
  peer.set_node(to.node->name());
  Words addresses = from != nullptr ? shared_addresses(*from, to) : Words();
  for (std::string& address : usual_addresses(to)) {
    if (std::ranges::count(addresses, address) == 0) addresses.push_back(std::move(address));
  }
  peer.mutable_addresses()->Add(addresses.begin(), addresses.end());
  return peer;
}

CopyPeerList make_peers(const NodeLinks* from, const Candidates& nodes) {
  CopyPeerList peers;
  for (const NodeLinks* node : nodes) *peers.Add() = make_peer(from, *node);
  return peers;
}

bool is_up(const NodeLinks* links) { return links->node->health().is_up(); }

bool is_on_host_of(const NodeLinks* one, const Node& other) {
  return kernel_of(one->node->boot_id()) == kernel_of(other.boot_id()) &&
         one->node->record().host_name() == other.record().host_name();
}

Candidates configured_nodes(const Ports& ports) {
  Candidates nodes;
  for (const NodeLinks& links : ports.all()) {
    if (links.node->is_configured()) nodes.push_back(&links);
  }
  return nodes;
}

// Returns those that are up first. The others may be back by the time they are tried.
Candidates find_holders(const Ports& ports, const std::vector<const pb::Part*>& parts) {
  std::set<std::string_view> names;
  for (const pb::Part* part : parts) names.insert(part->holders().begin(), part->holders().end());
  Candidates holders = configured_nodes(ports);
  std::erase_if(holders, [&](const NodeLinks* links) { return !names.contains(links->node->name()); });
  std::ranges::stable_partition(holders, is_up);
  return holders;
}

std::vector<const pb::Part*> parts_for_attempt(const pb::Copies& copies) {
  std::vector<const pb::Part*> parts;
  if (copies.folders().has_sent()) parts.push_back(&copies.folders().sent());
  for (const pb::Part& part : copies.last().parts()) parts.push_back(&part);
  return parts;
}

// Each node looks first at the one after it, which spreads the copies. A node of the same job is better than
// another, because the next attempt needs the files there anyway.
Candidates choose_partners(const Ports& ports, const Job& job, const Node& own) {
  Candidates partners = configured_nodes(ports);
  const auto is_later = [&](const NodeLinks* links) { return links->node->index() > own.index(); };
  std::ranges::stable_partition(partners, is_later);
  std::erase(partners, &ports.of(own));
  const std::set<const Node*> members(job.plan_nodes().begin(), job.plan_nodes().end());
  std::ranges::stable_sort(partners, {}, [&](const NodeLinks* links) {
    return std::tuple(is_on_host_of(links, own), !is_up(links), !members.contains(links->node),
                      links->node->record().has_drained());
  });
  // A second node on the same host protects nothing, unless the whole cluster is on that host.
  if (!partners.empty() && !is_on_host_of(partners.front(), own))
    std::erase_if(partners, [&](const NodeLinks* links) { return is_on_host_of(links, own); });
  partners.resize(std::min(partners.size(), kMaxPartners));
  return partners;
}

}  // namespace

pb::CopyLaunch plan_copies(const Config& config, const Ports& ports, const Job& job, int row) {
  const pb::Copies& copies = job.copies();
  const Node& own = job.node_in(row);
  pb::CopyLaunch launch;
  if (copies.folders().has_sent()) *launch.mutable_sent() = copies.folders().sent();
  // No generation is committed before every row has restored its folders, so all rows get the same one.
  if (copies.has_last()) *launch.mutable_start() = copies.last();
  *launch.mutable_holders() = make_peers(&ports.of(own), find_holders(ports, parts_for_attempt(copies)));
  if (makes_generations(copies))
    *launch.mutable_partners() = make_peers(&ports.of(own), choose_partners(ports, job, own));
  launch.set_over_rdma(config.transport == Transport::kRdma);
  return launch;
}

CopyPeerList find_copies(const Ports& ports, const pb::Request::FindCopies& question, const pb::JobView& job) {
  Candidates nodes = configured_nodes(ports);
  const auto is_here = [&](const NodeLinks* links) {
    return links->node->record().host_name() == question.host_name();
  };
  const auto here = std::ranges::find_if(nodes, is_here);
  const NodeLinks* from = here != nodes.end() ? *here : nullptr;
  if (question.job() != 0) {
    auto parts = parts_for_attempt(job.copies());
    for (const pb::Part& part : job.copies().previous().parts()) parts.push_back(&part);
    // A node that has run the job has a private copy of the sent folder, even if it is not listed as a holder.
    pb::Part members;
    for (const pb::Attempt& attempt : job.attempts()) {
      for (const pb::PlanRow& row : attempt.plan()) members.add_holders(row.node());
    }
    parts.push_back(&members);
    nodes = find_holders(ports, parts);
    std::ranges::stable_partition(nodes,
                                  [&](const NodeLinks* links) { return is_here(links) && is_up(links); });
    return make_peers(from, nodes);
  }

  std::erase_if(nodes, [](const NodeLinks* links) { return !is_up(links); });
  if (nodes.empty()) return {};
  const std::set<std::string_view> preferred(question.preferred().begin(), question.preferred().end());
  std::ranges::stable_partition(nodes,
                                [&](const NodeLinks* one) { return preferred.contains(one->node->name()); });
  const Node& first = *nodes.front()->node;
  std::stable_partition(nodes.begin() + 1, nodes.end(),
                        [&](const NodeLinks* links) { return !is_on_host_of(links, first); });
  nodes.resize(std::min(nodes.size(), kMaxPartners));
  return make_peers(from, nodes);
}

std::string describe_missing_holders(const Ports& ports, const pb::Copies& copies) {
  const auto parts = parts_for_attempt(copies);
  if (parts.empty()) return {};
  std::set<std::string_view> present;
  for (const NodeLinks* links : find_holders(ports, parts)) {
    if (is_up(links)) present.insert(links->node->name());
  }
  for (const pb::Part* part : parts) {
    if (std::ranges::any_of(part->holders(), [&](const std::string& node) { return present.contains(node); }))
      continue;
    const std::string what = part->name() == kSentPart
                                 ? "its sent folder is"
                                 : fmt::format("a part of its generation {} is", copies.last().number());
    return fmt::format("{} only on {}, so it waits until one of those nodes is back", what,
                       fold_hostlist({part->holders().begin(), part->holders().end()}));
  }
  return {};
}

pb::HeldCopies judge_held_copies(const Jobs& jobs, pb::HeldCopies held) {
  // Users choose their jobs' keys, so a key says something only together with its owner.
  std::map<std::pair<std::string_view, std::uint64_t>, pb::HeldCopies::Verdict> verdicts;
  const auto note = [&](const pb::JobView& job, bool is_needed) {
    if (!job.has_copies()) return;
    auto& verdict = verdicts[{job.user(), job.copies().folders().key()}];
    if (verdict != pb::HeldCopies::NEEDED)
      verdict = is_needed ? pb::HeldCopies::NEEDED : pb::HeldCopies::RELEASED;
  };
  for (const Job& job : jobs.active()) note(job.record().view(), true);
  for (const pb::JobRecord& ended : jobs.ended().all()) note(ended.view(), awaits_fetch(ended.view().copies()));
  for (pb::HeldCopies::Held& job : *held.mutable_jobs()) {
    const auto found = verdicts.find({job.owner(), job.key()});
    job.set_verdict(found != verdicts.end() ? found->second : pb::HeldCopies::UNKNOWN_JOB);
  }
  return held;
}

}  // namespace sc
