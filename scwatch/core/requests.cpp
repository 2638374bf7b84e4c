#include "scwatch/core/requests.hpp"

#include <algorithm>
#include <ranges>
#include <set>

#include "libcomm/auth/identity.hpp"
#include "scwatch/core/journal.hpp"
#include "scwatch/core/links.hpp"
#include "scwatch/core/permissions.hpp"
#include "scwatch/core/user_actions.hpp"
#include "scwatch/core/views.hpp"

namespace sc {
namespace {

constexpr std::size_t kMaxOpenRequests = 64;
constexpr int kMaxEventsInReply = 500;

// Those of one job, or of all if `job` is 0.
void add_events(const Cluster& cluster, std::uint64_t after, std::uint64_t job, pb::Reply& reply) {
  const std::uint64_t last = cluster.record.last_event();
  reply.set_last_event(last);
  reply.set_gap(after > last || (!cluster.events.empty() && after + 1 < cluster.events.front().seq()));
  auto event = std::ranges::upper_bound(cluster.events, after, {}, &pb::Event::seq);
  for (; event != cluster.events.end() && reply.events_size() < kMaxEventsInReply; ++event) {
    if (job == 0 || event->job() == job) *reply.add_events() = *event;
  }
}

// Those in the config, and then those by which it reaches the watcher, for a client that cannot look its name
// up.
Words addresses_of(const Node& node) {
  Words addresses;
  for (const Address& address : node.config.addresses) addresses.push_back(address.text());
  if (node.config.addresses.empty() || node.config.addresses.front().is_numeric()) return addresses;
  for (const pb::Interface& interface : node.interfaces) {
    const auto uses_it = [&](const auto& entry) { return entry.second.device == interface.name(); };
    if (interface.addresses().empty() || std::ranges::none_of(node.paths, uses_it)) continue;
    const std::string host(split(interface.addresses(0), '/').front());
    addresses.push_back(Address{host, node.config.addresses.front().port}.text());
  }
  return addresses;
}

void add_node_addresses(const Cluster& cluster, pb::Reply& reply) {
  std::set<std::string_view> names;
  for (const auto& attempt : reply.job().attempts()) {
    for (const auto& share : attempt.plan()) names.insert(share.node());
  }
  for (const Node& node : cluster.nodes) {
    if (!names.contains(node.name())) continue;
    pb::Reply::NodeAddresses& entry = *reply.add_node_addresses();
    entry.set_node(node.name());
    for (auto& address : addresses_of(node)) entry.add_addresses(std::move(address));
  }
}

// Nothing, if the request must wait.
std::optional<pb::Reply> answer_question(const Cluster& cluster, const pb::Request& request) {
  pb::Reply reply;
  if (request.has_get_status()) {
    *reply.mutable_status() = make_status(cluster);
  } else if (request.has_get_events()) {
    if (request.get_events().wait() && request.get_events().after() == cluster.record.last_event()) return {};
    add_events(cluster, request.get_events().after(), 0, reply);
  } else if (request.has_get_job()) {
    const auto& question = request.get_job();
    const pb::JobRecord* record = cluster.find_record(JobId{question.job()});
    if (record == nullptr) return no_such_job(cluster, question.job());
    if (record->view().revision() == question.seen_revision()) return {};
    *reply.mutable_job() = record->view();
    add_node_addresses(cluster, reply);
    add_events(cluster, question.after_event(), question.job(), reply);
  } else if (request.has_stop_cluster()) {
    if (cluster.record.last_stop_request() != request.id()) return {};
    reply.set_message(cluster.record.last_stop_result());
  } else {
    return make_reply(pb::Reply::BAD_REQUEST, "the watcher does not know this request; upgrade scwatch");
  }
  return reply;
}

void own_job(Cluster& cluster, PeerId peer, std::uint64_t id) {
  Job* job = cluster.find_job(JobId{id});
  if (job == nullptr || job->spec.detached()) return;
  // A request that was still on its way over a path that the owner has left.
  if (job->owner > peer) return;
  job->owner = peer;
  job->owner_deadline = kNever;
}

std::optional<pb::Reply> act(Cluster& cluster, PeerId peer, const pb::Request& request) {
  if (request.has_submit()) {
    pb::Reply reply = submit_job(cluster, request);
    own_job(cluster, peer, reply.job().id());
    return reply;
  }
  if (request.has_dry_run()) return dry_run(cluster, request.dry_run());
  if (request.has_control_job()) return control_job(cluster, request);
  if (request.has_drain()) return drain_nodes(cluster, request);
  if (request.has_stop_cluster()) {
    if (auto refusal = stop_cluster(cluster, request)) return refusal;
  }
  if (request.get_job().as_owner()) own_job(cluster, peer, request.get_job().job());
  return answer_question(cluster, request);
}

void reply_now(Cluster& cluster, PeerId peer, const pb::Request& request, pb::Reply reply) {
  reply.set_id(request.id());
  cluster.effects.emplace_back(watch_effect::SendReply{peer, std::move(reply)});
}

}  // namespace

void on_request(Cluster& cluster, PeerId peer, const pb::Request& asked) {
  Peer& asker = cluster.peers.at(peer);
  if (asker.waiting.size() + asker.held_replies.size() >= kMaxOpenRequests) {
    return void(cluster.effects.emplace_back(watch_effect::Disconnect{peer, "it has too many requests open"}));
  }
  const auto allowed = authorize(cluster, asker, asked);
  if (!allowed) return reply_now(cluster, peer, asked, make_reply(pb::Reply::FAILED, allowed.error().message));
  const pb::Request& request = *allowed;
  if (request.has_get_status()) pair_ports(cluster);
  // People must be able to look, above all when the store is in trouble.
  if (asker.identity != kObserverIdentity && request.has_get_status()) {
    return reply_now(cluster, peer, request, answer_question(cluster, request).value_or(pb::Reply()));
  }
  auto reply = act(cluster, peer, request);
  if (!reply) return asker.waiting.push_back(request);
  if (reply->outcome() != pb::Reply::OK) return reply_now(cluster, peer, request, std::move(*reply));
  reply->set_id(request.id());
  reply_when_saved(cluster, peer, std::move(*reply));
}

void answer_waiting_requests(Cluster& cluster) {
  for (auto& [id, peer] : cluster.peers) {
    std::erase_if(peer.waiting, [&cluster, asker = id](const pb::Request& request) {
      auto reply = answer_question(cluster, request);
      if (!reply) return false;
      reply->set_id(request.id());
      reply_when_saved(cluster, asker, std::move(*reply));
      return true;
    });
  }
}

void on_client_disconnected(Cluster& cluster, PeerId peer, bool by_its_host) {
  for (Job& job : cluster.jobs | std::views::values) {
    if (job.owner != peer) continue;
    job.owner.reset();
    job.owner_deadline = cluster.now.time + (by_its_host ? kOwnerDied : kOwnerCutOff);
    cluster.changed = true;
  }
}

}  // namespace sc
