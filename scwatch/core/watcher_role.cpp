#include "scwatch/core/watcher_role.hpp"

#include <algorithm>

#include "libcomm/auth/identity.hpp"
#include "libcomm/job/job_spec.hpp"
#include "libcomm/proto/frame.hpp"
#include "scwatch/core/election/joining.hpp"

namespace sc {

WatcherRole::WatcherRole(Config config, const pb::Batch& stored, std::uint64_t seed, Now now)
    : seed_(seed),
      leader_(std::make_unique<Watcher>(std::move(config), stored, seed, now)),
      term_(stored.cluster().term() + 1) {}

WatcherRole::WatcherRole(Config config, std::string name, std::uint64_t seed, Now now)
    : config_(std::move(config)), name_(std::move(name)), seed_(seed) {
  election_.emplace(config_, effects_, name_, seed, now.time);
}

// Brings the role into line with the election. It comes before every event, so that a leader that was stalled
// steps down before it answers anything.
void WatcherRole::follow_election(Now now) {
  if (!election_) return;
  // Only a later reading of the clock shows how long it took to make the Watcher.
  if (began_at_ < now.time) {
    election_->on_serving(now.time);
    began_at_ = kNever;
  }
  election_->check_proof(now.time);
  if (term_ != 0 && (!election_->is_elected() || election_->term() != term_)) stop_leading();
  if (term_ == 0 && election_->is_elected()) {
    term_ = election_->term();
    effects_.add(watch_effect::LoadStore{term_});
  }
  if (loaded_ && election_->leads()) {
    begin_to_lead(*loaded_, now);
    loaded_.reset();
  }
  if (leader_) leader_->on_proof(election_->proved_at());
}

void WatcherRole::begin_to_lead(const pb::Batch& stored, Now now) {
  const Mandate mandate{term_, election_->proved_at()};
  leader_ = std::make_unique<Watcher>(config_, stored, seed_ + term_, now, mandate);
  began_at_ = now.time;
  leader_->on_elected(name_, election_->reason());
  watchers_ = election_->others().show(election_->make_report(now.time), now.time);
  leader_->on_watchers(watchers_, now);
  for (const auto& [id, peer] : peers_.all()) {
    if (peer.identity == kWatcherIdentity) continue;
    leader_->on_connected(id, peer.identity, peer.address, peer.transport);
    tell_role(id);
  }
  hand_over_nodes();
}

void WatcherRole::hand_over_nodes() {
  std::map<std::string, std::vector<PeerId>> connections;
  for (const auto& [id, peer] : peers_.all()) {
    if (const auto node = node_named_by(peer.identity)) connections[*node].push_back(id);
  }
  for (const NodeConfig& node : config_.nodes)
    leader_->inherit_node(node.name, std::move(connections[node.name]), closed_nodes_.contains(node.name));
}

void WatcherRole::stop_leading() {
  term_ = 0;
  loaded_.reset();
  began_at_ = kNever;
  if (!leader_) return;
  leader_.reset();
  effects_.add(watch_effect::StepDown{});
  for (const auto& [id, peer] : peers_.all()) tell_role(id);
}

void WatcherRole::tell_role(PeerId peer) {
  const std::string& identity = peers_.at(peer).identity;
  if (identity == kWatcherIdentity) return;
  pb::Role role;
  role.set_name(name_);
  role.set_leads(leads());
  role.set_term(election_->term());
  if (node_named_by(identity)) {
    watch_effect::SendToNodes send{{peer}};
    *send.message.mutable_role() = std::move(role);
    return effects_.add(std::move(send));
  }
  *role.mutable_watchers() = watchers_;
  watch_effect::SendReply send{peer};
  send.reply.set_outcome(pb::Reply::ROLE);
  *send.reply.mutable_role() = std::move(role);
  effects_.add(std::move(send));
}

void WatcherRole::on_connected(PeerId peer, std::string identity, std::string address, std::string transport) {
  if (!election_ && identity != kWatcherIdentity)
    return leader_->on_connected(peer, std::move(identity), std::move(address), std::move(transport));
  peers_.add(peer, {identity, address, transport});
  if (identity == kWatcherIdentity) return;
  if (const auto node = node_named_by(identity)) closed_nodes_.erase(*node);
  if (leader_) leader_->on_connected(peer, std::move(identity), std::move(address), std::move(transport));
  tell_role(peer);
}

void WatcherRole::on_message(PeerId peer, std::string_view bytes, Now now, std::size_t backlog) {
  if (!election_) {
    return peers_.all().contains(peer) ? disown(peer) : leader_->on_message(peer, bytes, now, backlog);
  }
  follow_election(now);
  const std::string& identity = peers_.at(peer).identity;
  if (identity == kWatcherIdentity) {
    pb::WatcherReport report;
    if (!parse_message(bytes, report))
      return effects_.add(watch_effect::Disconnect{peer, "it sent a damaged message"});
    on_report(report, now);
    watch_effect::AnswerWatcher answer{peer, election_->make_report(now.time)};
    answer.report.set_disowns(config_.find_watcher(report.name()) == nullptr);
    return effects_.add(std::move(answer));
  }
  const auto node = node_named_by(identity);
  if (pb::FromNode message; node && parse_message(bytes, message)) {
    // A cable that fails one way goes on bringing heartbeats, but the grants no longer reach their node.
    if (message.has_heartbeat() && !message.heartbeat().hears_no_answer()) {
      const Duration idle_pause = message.heartbeat().attempts().empty() ? config_.watch.idle_heartbeat : 0s;
      nodes_heard_[*node] = now.time + std::max(config_.watch.heartbeat, idle_pause);
    }
    if (leader_) return leader_->on_node_message(peer, *node, message, now, backlog);
  }
  if (leader_) return leader_->on_message(peer, bytes, now, backlog);
  // A node needs a sign that the path works. A client has been told the role, and asks the leader again.
  if (node) tell_role(peer);
}

// A watcher that runs alone hears only from former ones, which must learn that the store has moved on.
void WatcherRole::disown(PeerId peer) {
  watch_effect::AnswerWatcher answer{peer};
  answer.report.set_disowns(true);
  answer.report.mutable_holding()->set_kind(pb::Holding::SQLITE);
  answer.report.mutable_holding()->set_generation(generation_of(term_));
  effects_.add(std::move(answer));
}

void WatcherRole::on_disconnected(PeerId peer, bool by_its_host, Now now) {
  if (!election_ && !peers_.all().contains(peer)) return leader_->on_disconnected(peer, by_its_host, now);
  follow_election(now);
  if (leader_ && peers_.at(peer).identity != kWatcherIdentity) leader_->on_disconnected(peer, by_its_host, now);
  const auto node = node_named_by(peers_.at(peer).identity);
  if (node && by_its_host && config_.find_node(*node) != nullptr) closed_nodes_.insert(*node);
  peers_.remove(peer);
}

void WatcherRole::on_probe_result(PeerId peer, ProbeResult result) {
  if (leader_) leader_->on_probe_result(peer, result);
}

void WatcherRole::on_committed(Now now) {
  follow_election(now);
  if (leader_) leader_->on_committed(now);
}

void WatcherRole::on_store_trouble(const std::string& what) {
  if (leader_) leader_->on_store_trouble(what);
}

void WatcherRole::on_command_done(CommandId id, const Result<>& outcome, Now now) {
  follow_election(now);
  if (leader_) leader_->on_command_done(id, outcome, now);
}

void WatcherRole::on_report(const pb::WatcherReport& report, Now now) {
  follow_election(now);
  election_->on_report(report, now.time);
  follow_election(now);
}

void WatcherRole::on_swapped(const Result<pb::LeaderRecord>& found, Now now) {
  follow_election(now);
  election_->on_swapped(found, now.time);
  follow_election(now);
}

void WatcherRole::on_loaded(std::uint64_t term, Result<pb::Batch> stored, Now now) {
  if (term != term_) return;
  if (!stored) return resign("it could not load the store: " + stored.error().message, now);
  loaded_ = std::move(*stored);
  follow_election(now);
}

void WatcherRole::resign(const std::string& why, Now now) {
  election_->resign(why);
  follow_election(now);
}

void WatcherRole::count_nodes(TimePoint now) {
  const Duration slack = config_.watch.timeout / 8;
  // A leader whose loop was blocked has yet to read the heartbeats, and must not look worse placed for that.
  if (leader_ && now > next_count_ + slack) resumed_at_ = now;
  if (resumed_at_ < now - config_.watch.heartbeat - slack)
    std::erase_if(nodes_heard_, [&](const auto& node) { return node.second + slack < now; });
  election_->set_nodes_heard(static_cast<std::uint32_t>(nodes_heard_.size()));
}

void WatcherRole::show_watchers(Now now) {
  pb::Watchers watchers = election_->others().show(election_->make_report(now.time), now.time);
  if (same_message(watchers, watchers_)) return;
  watchers_ = std::move(watchers);
  if (leader_) return leader_->on_watchers(watchers_, now);
  // While no watcher leads, this is all that a client has to explain the outage with.
  for (const auto& [id, peer] : peers_.all()) {
    if (!node_named_by(peer.identity)) tell_role(id);
  }
}

void WatcherRole::announce_exit() {
  for (const auto& [id, peer] : peers_.all()) {
    if (node_named_by(peer.identity) || peer.identity == kWatcherIdentity) continue;
    watch_effect::SendReply send{id};
    send.reply.set_outcome(pb::Reply::CLUSTER_SHUT_DOWN);
    effects_.add(std::move(send));
  }
}

std::vector<WatchEffect> WatcherRole::step(Now now) {
  if (!election_) {
    std::vector<WatchEffect> effects = leader_->step(now);
    std::ranges::move(effects_.take(), std::back_inserter(effects));
    return effects;
  }
  follow_election(now);
  // A large cluster makes thousands of steps a second, so the counting is done only now and then.
  if (now.time >= next_count_) {
    count_nodes(now.time);
    show_watchers(now);
    next_count_ = now.time + config_.watch.timeout / 64;
  }
  if (leader_) {
    for (WatchEffect& effect : leader_->step(now)) {
      if (std::holds_alternative<watch_effect::Exit>(effect)) {
        election_->announce_shutdown();
      } else {
        effects_.add(std::move(effect));
      }
    }
  }
  election_->step(now.time);
  // The exit comes last, after the report that tells the other watchers to exit too.
  if (election_->is_shut_down() && !exiting_) {
    exiting_ = true;
    if (!leader_) announce_exit();
    effects_.add(watch_effect::Exit{});
  }
  return effects_.take();
}

TimePoint WatcherRole::next_deadline() const {
  return std::min(leader_ ? leader_->next_deadline() : kNever, election_ ? election_->next_deadline() : kNever);
}

}  // namespace sc
