#include "scwatch/core/election/election.hpp"

#include <algorithm>

#include "libbase/text/units.hpp"

namespace sc {
namespace {

// With T for the timeout, the grants of a leader that dies last for at least another 9/16 T. A standby takes
// over after at most T/3, which leaves it time to swap the record and load the store.
constexpr Duration report_interval(Duration timeout) { return timeout / 16; }
constexpr Duration silence_limit(Duration timeout) { return timeout / 3; }
constexpr Duration proof_lifetime(Duration timeout) { return timeout * 3 / 4; }

// A standby takes over from a leader that is alive at most this often in 20 timeouts. Each takeover starts the
// wait for a fence again, so a flapping cable must not cause an endless row of them.
constexpr std::size_t kMaxChallenges = 3;

// Returns for how long the record's leader may be silent. A large store blocks a new leader's loop, and would
// block each successor's too. So each leader that has not got as far as to serve doubles the time.
Duration patience_with(const pb::LeaderRecord& record, Duration timeout) {
  constexpr std::uint32_t kMaxDoublings = 6;
  return silence_limit(timeout) * (1U << std::min(record.false_starts(), kMaxDoublings));
}

bool is_later(const pb::LeaderRecord& one, const pb::LeaderRecord& other) {
  return std::pair(one.term(), one.proofs()) > std::pair(other.term(), other.proofs());
}

}  // namespace

Election::Election(const Config& config, Effects& effects, std::string name, std::uint64_t run, TimePoint now)
    : config_(config),
      effects_(effects),
      name_(std::move(name)),
      run_(run),
      started_(now),
      others_(config, name_),
      next_deadline_(now) {}

void Election::set_store(const pb::Holding& holding, std::string trouble) {
  if (holding.kind() != holding_.kind() || trouble != store_trouble_) next_report_ = {};
  holding_ = holding;
  store_trouble_ = std::move(trouble);
}

// The grants of a node that the leader has lost are running out, so a better placed standby must hear at once.
void Election::set_nodes_heard(std::uint32_t count) {
  if (is_elected() && count != nodes_heard_) next_report_ = {};
  nodes_heard_ = count;
}

pb::WatcherReport Election::make_report(TimePoint now) const {
  pb::WatcherReport report;
  report.set_name(name_);
  report.set_run(run_);
  report.set_stamp(to_stamp(now));
  *report.mutable_holding() = holding_;
  *report.mutable_record() = record_;
  // Another watcher may tell us that our claim has won before the store does. That must not look like
  // resigning.
  const bool has_just_won =
      swap_ && swap_->desired.proofs() == 0 && swap_->desired.term() == term() && record_.run() == run_;
  report.set_leads(is_elected() || has_just_won);
  if (is_elected()) report.set_proof_age((now - std::max(proved_at_, elected_at_)).count());
  report.set_shuts_down(is_elected() && is_shut_down_);
  report.set_hears_leader(hears_leader(now));
  report.set_knows_term(knows_term_);
  if (const HeardWatcher* leader = others_.find(record_.leader())) {
    report.set_leaders_run(leader->report.run());
    report.set_leaders_stamp(leader->report.stamp());
  }
  report.set_nodes_heard(nodes_heard_);
  report.set_config(config_.fingerprint);
  report.set_store_trouble(store_trouble_);
  return report;
}

void Election::on_report(const pb::WatcherReport& report, TimePoint now) {
  const bool is_news = others_.take(report, now);
  if (!is_news || !is_member()) return;
  if (replaces(report.holding(), holding_)) resign(report.name() + " has a later store");
  if (!is_same_store(report.holding(), holding_)) return;
  learn(report.record(), now);
  if (report.name() == record_.leader() && report.record().term() == term()) take_leaders_report(report, now);
  if (is_elected()) count_witnesses();
}

// A leader that can get no proof is as good as dead, so a report shows only that it was alive at its last one.
void Election::take_leaders_report(const pb::WatcherReport& report, TimePoint now) {
  leader_has_resigned_ = !report.leads();
  if (leader_has_resigned_) return;
  leader_alive_at_ = std::max(leader_alive_at_, now - Duration(report.proof_age()));
  leaders_nodes_ = report.nodes_heard();
  if (report.shuts_down()) is_shut_down_ = true;
}

// Rule 12: a watcher never goes back to an earlier term. Its reports carry the latest that it knows, so from
// now on they are no proof for an earlier leader.
void Election::learn(const pb::LeaderRecord& record, TimePoint now) {
  if (!is_later(record, record_)) return;
  // A single proof may have been under way when the leader died, so it is no sign of life.
  if (record.term() > term() || record.proofs() > record_.proofs() + 1) leader_alive_at_ = now;
  if (record.term() > term()) {
    resign(record.leader() + " has taken over");
    better_placed_since_ = kNever;
    next_report_ = {};
  }
  record_ = record;
  leaders_nodes_ = record.nodes_heard();
  // A store that has just been founded has no leader to wait for.
  leader_has_resigned_ = record.leader().empty();
}

bool Election::is_majority(const std::function<bool(const HeardWatcher&)>& agrees) const {
  const auto agreeing = std::ranges::count_if(record_.witnesses(), [&](const std::string& name) {
    const HeardWatcher* other = others_.find(name);
    return name == name_ ||
           (other != nullptr && is_same_store(other->report.holding(), holding_) && agrees(*other));
  });
  return agreeing * 2 > record_.witnesses_size();
}

void Election::count_witnesses() {
  // Rule 13: a successor leads only once a majority of the witnesses know of its term. Until then they may
  // still be vouching for the last leader.
  const auto knows_of_us = [this](const HeardWatcher& other) { return other.report.record().term() == term(); };
  if (!has_witnesses() || is_majority(knows_of_us)) role_ = Role::kLeading;

  // Rule 14: a restarted watcher has forgotten the terms that it knew, so it is no witness until it has asked
  // the store.
  const auto vouches = [&](const HeardWatcher& other) {
    return knows_of_us(other) && other.report.knows_term() && other.report.leaders_run() == run_;
  };
  // Rule 15: a proof is dated when it was asked for, since its answer may have been long on its way.
  for (const auto& [name, witness] : others_.all()) {
    const std::int64_t asked = witness.report.leaders_stamp();
    const auto vouches_since = [&](const HeardWatcher& other) {
      return vouches(other) && other.report.leaders_stamp() >= asked;
    };
    if (vouches(witness) && is_majority(vouches_since)) proved_at_ = std::max(proved_at_, from_stamp(asked));
  }
}

void Election::swap(const pb::LeaderRecord& desired, TimePoint now) {
  swap_ = Swap{desired, now, better_placed_since_ != kNever && hears_leader(now)};
  effects_.add(watch_effect::SwapLeader{knows_term_ ? record_ : pb::LeaderRecord(), desired});
}

void Election::on_swapped(const Result<pb::LeaderRecord>& found, TimePoint now) {
  const Swap swap = std::move(swap_.value());
  swap_.reset();
  if (!found || is_later(record_, *found)) next_swap_ = now + report_interval(config_.watch.timeout);
  if (!found) return;
  knows_term_ = true;
  learn(*found, now);
  next_report_ = {};
  // Another watcher may have told us of a later term while the swap was under way.
  const bool is_ours = found->run() == run_ && found->term() == term();
  if (!is_ours || found->term() != swap.desired.term() || found->proofs() != swap.desired.proofs()) return;
  if (!is_elected()) {
    // A proof that ends after we have resigned must not put us back in office, but a claim does.
    if (swap.desired.proofs() != 0) return;
    if (swap.is_challenge) challenges_.push_back(now);
    role_ = Role::kElected;
    elected_at_ = now;
    serves_ = false;
  }
  proved_at_ = std::max(proved_at_, swap.sent_at);
  count_witnesses();
}

void Election::resign(const std::string& why) {
  if (!is_elected()) return;
  effects_.add(LogLine{Level::kWarning, {}, "no longer leading, because " + why});
  role_ = Role::kStandby;
  next_report_ = {};
}

// The time that it took to get here is not held against the leader. Its grants still end with its last proof.
void Election::on_serving(TimePoint now) {
  serves_ = true;
  elected_at_ = now;
}

void Election::announce_shutdown() {
  is_shut_down_ = true;
  next_report_ = {};
}

void Election::check_proof(TimePoint now) {
  const Duration lifetime = proof_lifetime(config_.watch.timeout);
  if (!is_elected() || now < std::max(proved_at_, elected_at_) + lifetime) return;
  resign(fmt::format("neither the store nor the other watchers have confirmed this one for {}",
                     format_duration(lifetime)));
}

bool Election::hears_leader(TimePoint now) const {
  const HeardWatcher* leader = others_.find(record_.leader());
  const Duration limit = silence_limit(config_.watch.timeout);
  return leader != nullptr && !leader_has_resigned_ &&
         now < std::min(leader->heard_at, leader_alive_at_) + limit;
}

void Election::compare_with_leader(TimePoint now) {
  better_placed_since_ = nodes_heard_ > leaders_nodes_ ? std::min(better_placed_since_, now) : kNever;
  std::erase_if(challenges_, [&](TimePoint when) { return when + 20 * config_.watch.timeout < now; });
}

// Returns whether this watcher has heard more nodes than the leader for a while. That is so when the cable
// between the leader and a node is cut, and both still reach this host.
bool Election::is_better_placed(TimePoint now) const {
  // A node that dies or starts is noticed by one watcher a moment before the others.
  return now - config_.watch.timeout / 8 >= better_placed_since_ && challenges_.size() < kMaxChallenges;
}

// Returns why this standby should take over, or an empty string if it should not. A needless takeover is safe,
// so all of this is only about keeping jobs running.
std::string Election::why_take_over(TimePoint now) const {
  const Duration timeout = config_.watch.timeout;
  const Duration limit = silence_limit(timeout);
  const auto is_heard = [&](const HeardWatcher& other) { return now < other.heard_at + limit; };
  const auto hears_it = [&](const HeardWatcher& other) {
    return is_heard(other) && other.report.hears_leader() && other.report.record().term() == term();
  };
  const auto has_later_store = [&](const HeardWatcher& other) {
    return is_heard(other) && replaces(other.report.holding(), holding_);
  };
  // Hosts that were off while the store was recovered must hear of that before they use their old one.
  const bool awaits_others = !others_.has_heard_all() && now < started_ + timeout;
  if (awaits_others || others_.any(has_later_store)) return {};
  if (has_witnesses() && !is_majority(is_heard)) return {};
  // Watchers that cannot load the store would otherwise pass the office around without a pause.
  if (now < elected_at_ + limit) return {};

  const std::string& leader = record_.leader();
  if (leader.empty()) return "the store is new";
  if (leader == name_) return "it led before";
  if (leader_has_resigned_) return leader + " has stepped down";
  // Without the second test, two watchers that cannot reach each other would take over from each other for
  // ever.
  const Duration patience = patience_with(record_, timeout);
  if (now >= leader_alive_at_ + patience && !others_.any(hears_it))
    return fmt::format("{} has been silent for {}", leader, format_duration(patience));
  if (!is_better_placed(now)) return {};
  return fmt::format("it hears {}, and {} only {}", count_of(nodes_heard_, "node"), leader, leaders_nodes_);
}

void Election::stand_by(TimePoint now) {
  // An empty record matches none, so this swap changes nothing. Unlike a read, it cannot return an old record.
  if (!knows_term_) return swap({}, now);
  compare_with_leader(now);
  const std::string why = why_take_over(now);
  if (why.empty()) return;
  reason_ = why;
  pb::LeaderRecord claim = record_;
  claim.set_term(term() + 1);
  claim.set_leader(name_);
  claim.set_run(run_);
  claim.set_proofs(0);
  const bool may_be_blocked = !leader_has_resigned_ && record_.leader() != name_;
  claim.set_false_starts(may_be_blocked ? record_.false_starts() + 1 : 1);
  claim.set_nodes_heard(nodes_heard_);
  swap(claim, now);
}

void Election::prove(TimePoint now) {
  const auto is_ready = [this](const HeardWatcher& other) {
    return is_same_store(other.report.holding(), holding_) && other.report.store_trouble().empty();
  };
  // Until every watcher has joined the store, a majority of it may be there without a majority of them.
  const bool names_witnesses = !has_witnesses() && config_.runs_own_etcd() && others_.has_heard_all() &&
                               !others_.any(std::not_fn(is_ready));
  // With witnesses, the store is asked only when they are late.
  const Duration interval = report_interval(config_.watch.timeout) * (has_witnesses() ? 3 : 1);
  const bool has_news = names_witnesses || (serves_ && record_.false_starts() > 0);
  if (!has_news && now < proved_at_ + interval) return;
  pb::LeaderRecord proof = record_;
  if (serves_) proof.clear_false_starts();
  proof.set_proofs(record_.proofs() + 1);
  proof.set_nodes_heard(nodes_heard_);
  if (names_witnesses) {
    for (const WatcherConfig& watcher : config_.watchers) proof.add_witnesses(watcher.name);
  }
  swap(proof, now);
}

void Election::step(TimePoint now) {
  check_proof(now);
  if (is_member() && !swap_ && now >= next_swap_) {
    if (leads()) prove(now);
    if (!is_elected() && !is_shut_down_) stand_by(now);
  }
  const Duration interval = report_interval(config_.watch.timeout);
  if (now >= next_report_) {
    effects_.add(watch_effect::TellWatchers{make_report(now)});
    next_report_ = now + interval;
  }
  next_deadline_ = std::min(next_report_, now + interval / 2);
}

}  // namespace sc
