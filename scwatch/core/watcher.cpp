#include "scwatch/core/watcher.hpp"

#include <algorithm>
#include <ranges>

#include "libcomm/auth/identity.hpp"
#include "scwatch/core/cluster_stop.hpp"
#include "scwatch/core/heartbeats.hpp"
#include "scwatch/core/journal.hpp"
#include "scwatch/core/link_gate.hpp"
#include "scwatch/core/liveness.hpp"
#include "scwatch/core/recovery.hpp"
#include "scwatch/core/requests.hpp"
#include "scwatch/core/scheduler.hpp"
#include "scwatch/core/site_commands.hpp"
#include "scwatch/core/subnet_managers.hpp"
#include "scwatch/core/user_actions.hpp"
#include "scwatch/core/views.hpp"

namespace sc {
namespace {

// Ordinary timer lateness, which is no stall.
constexpr Duration kLateness = 2ms;
// Passes in one step. Any more wait for the next, so that heartbeats get their turn.
constexpr int kMaxPasses = 16;

}  // namespace

Watcher::Watcher(Config config, const pb::Batch& stored, std::uint64_t seed, Now now)
    : cluster_(std::make_unique<Cluster>(
          Cluster{.config = std::move(config), .now = now, .random = std::mt19937_64(seed)})),
      due_(now.time) {
  restore(*cluster_, stored);
}

Watcher::~Watcher() = default;

void Watcher::advance(Now now) {
  cluster_->now = now;
  if (now.time <= due_ + kLateness) return;
  forgive_stall(*cluster_, now.time - due_);
  due_ = now.time;
}

void Watcher::on_connected(PeerId peer, std::string identity, std::string address, std::string transport) {
  cluster_->peers[peer] = {std::move(identity), std::move(address), std::move(transport)};
}

void Watcher::on_message(PeerId peer, std::string_view bytes, Now now, std::size_t backlog) {
  advance(now);
  cluster_->peers.at(peer).backlog = backlog;
  const auto node = node_named_by(cluster_->peers.at(peer).identity);
  if (pb::FromNode message; node && parse_message(bytes, message)) {
    if (message.has_heartbeat()) on_heartbeat(*cluster_, peer, *node, message.heartbeat());
    if (message.has_exchange()) on_contribution(*cluster_, peer, *node, message.exchange());
  } else if (pb::Request request; !node && parse_message(bytes, request) && request.id() != 0) {
    const auto earlier = std::ssize(cluster_->effects);
    on_request(*cluster_, peer, request);
    // A status that is answered at once has yet to get its jobs.
    for (WatchEffect& effect : cluster_->effects | std::views::drop(earlier)) {
      if (auto* send = std::get_if<watch_effect::SendReply>(&effect))
        *send = address_reply(*cluster_, send->peer, std::move(send->reply));
    }
  } else {
    cluster_->effects.emplace_back(watch_effect::Disconnect{peer, "it sent a damaged message"});
  }
}

void Watcher::on_disconnected(PeerId peer, bool by_its_host, Now now) {
  advance(now);
  const auto node = node_named_by(cluster_->peers.at(peer).identity);
  node ? on_node_disconnected(*cluster_, peer, *node, by_its_host)
       : on_client_disconnected(*cluster_, peer, by_its_host);
  cluster_->peers.erase(peer);
}

void Watcher::on_probe_result(PeerId peer, ProbeResult result) {
  Node* node = cluster_->find_node(node_named_by(cluster_->peers.at(peer).identity).value_or(""));
  if (node != nullptr) node->health.on_probe_result(result);
}

void Watcher::on_committed(Now now) {
  advance(now);
  if (!std::exchange(cluster_->store_trouble, {}).empty())
    cluster_->log(Level::kInfo, {}, "the store can be written again");
  finish_commit(*cluster_);
}

void Watcher::on_store_trouble(const std::string& what) {
  if (std::exchange(cluster_->store_trouble, what) == what) return;
  cluster_->log(Level::kError, {},
                what + "; running jobs keep their leases, but nothing starts or stops until it can be written");
}

void Watcher::on_command_done(CommandId id, const Result<>& outcome, Now now) {
  advance(now);
  on_site_command_done(*cluster_, id, outcome);
}

// Each part looks at the state and does what is due, without knowing which event led there.
void Watcher::decide() {
  Cluster& cluster = *cluster_;
  cluster.changed = cluster.changed || cluster.now.time >= cluster.wake_at;
  if (!cluster.changed) return;
  for (int pass = 0; pass < kMaxPasses && std::exchange(cluster.changed, false); ++pass) {
    cluster.wake_at = kNever;
    check_nodes(cluster);
    watch_subnet_managers(cluster);
    readmit_settled_nodes(cluster);
    advance_cluster_stop(cluster);
    supervise_jobs(cluster);
    schedule(cluster);
    // Only on settled decisions: a job that is about to stop may want the node fenced, not revived.
    if (!cluster.changed) rescue_nodes(cluster);
  }
  answer_waiting_requests(cluster);
}

std::vector<WatchEffect> Watcher::step(Now now) {
  advance(now);
  Cluster& cluster = *cluster_;
  decide();
  begin_commit_if_due(cluster);
  if (cluster.shut_down && is_saved() && !std::exchange(exiting_, true)) {
    for (const auto& [id, peer] : cluster.peers) {
      if (node_named_by(peer.identity)) continue;
      cluster.effects.emplace_back(watch_effect::SendReply{id, make_reply(pb::Reply::CLUSTER_SHUT_DOWN, "")});
    }
    cluster.effects.emplace_back(watch_effect::Exit{});
  }
  // It wakes at least this often, for only a missed appointment reveals a stall.
  due_ = cluster.changed ? now.time : std::min(cluster.wake_at, now.time + cluster.config.watch.timeout / 8);
  cluster.launch_bytes.clear();
  return std::exchange(cluster.effects, {});
}

TimePoint Watcher::next_deadline() const { return due_; }

bool Watcher::is_saved() const { return cluster_->settled_version() == cluster_->committed.version(); }

}  // namespace sc
