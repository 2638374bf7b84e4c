#include "scored/core/node_core.hpp"

#include <algorithm>
#include <ranges>

#include "libbase/text/text.hpp"
#include "libbase/text/units.hpp"
#include "libcomm/job/job_spec.hpp"

namespace sc {
namespace {

using namespace node_effect;

// How late a keeper may be with its kill before scored does it instead.
constexpr Duration kKeeperSlack = 3s;

bool is_stop(pb::Wanted wanted) { return wanted == pb::WANT_STOP || wanted == pb::WANT_KILL; }

}  // namespace

void NodeCore::say(Level level, std::string message) {
  effects_.emplace_back(LogLine{level, {}, std::move(message)});
}

void NodeCore::on_ports(std::vector<pb::Port> ports) {
  ports_ = std::move(ports);
  ports_unread_ = false;
  report_due_ = true;
}

void NodeCore::on_answer(const pb::Answer& answer, TimePoint now) {
  // A stamp means something only to the process that made it.
  if (answer.daemon_id() != settings_.identity.daemon_id()) return;
  // A late answer from a watcher that has since been replaced.
  if (answer.run() != seen_run_ && answer.echo() <= seen_echo_) return;
  seen_stamp_ = answer.run() == seen_run_ ? std::max(seen_stamp_, answer.stamp()) : answer.stamp();
  seen_echo_ = std::max(seen_echo_, answer.echo());
  seen_run_ = answer.run();

  if (std::exchange(watchers_refusal_, answer.refusal()) != answer.refusal()) {
    answer.refusal().empty() ? say(Level::kInfo, "the watcher now accepts this daemon")
                             : say(Level::kError, "the watcher refuses this daemon: " + answer.refusal());
  }
  if (!answer.refusal().empty()) return;
  settings_.heartbeat = Duration(answer.heartbeat());
  settings_.timeout = Duration(answer.timeout());
  report_due_ = report_due_ || answer.confirm();
  if (obeys(answer)) apply(answer, now);
}

bool NodeCore::obeys(const pb::Answer& answer) {
  if (answer.run() == obeyed_run_) return answer.version() >= applied_version_;
  // Ranks that have ended count too: their exit record is owed to the store that started them.
  const bool holds_ranks =
      std::ranges::any_of(held_ | std::views::values, [](const Held& held) { return !held.unstarted; });
  const bool foreign = store_id_ != 0 && answer.store_id() != store_id_;
  // Judged by the version that it started from, for a restored store would pass ours in time.
  if (holds_ranks && (foreign || answer.loaded_version() < applied_version_)) {
    if (refusal_.empty()) {
      refusal_ = fmt::format(
          "the watcher's store is {} the one that started the ranks on {}. Put the right store back and "
          "restart scwatch; or, to give those ranks up, stop scored there with SIGTERM and start it again",
          foreign ? "not" : "older than", settings_.name);
      say(Level::kError, "refusing the watcher: " + refusal_);
      report_due_ = true;
    }
    return false;
  }
  report_due_ = report_due_ || !refusal_.empty();
  refusal_.clear();
  obeyed_run_ = answer.run();
  return true;
}

void NodeCore::apply(const pb::Answer& answer, TimePoint now) {
  const bool is_news = answer.version() != applied_version_;
  store_id_ = answer.store_id();
  applied_version_ = answer.version();
  for (auto& held : held_ | std::views::values) held.listed = false;
  announced_.clear();
  for (const auto& assignment : answer.assignments()) {
    apply(assignment, from_stamp(answer.echo() + answer.lease()), now);
    // The watcher waits to hear that a stop has arrived, even where nothing was started.
    report_due_ = report_due_ || (is_news && is_stop(assignment.wanted()));
  }
  for (auto& held : held_ | std::views::values) {
    if (held.listed || !held.live() || held.control.wanted() == pb::WANT_KILL) continue;
    say(Level::kWarning,
        fmt::format("job {}: killing its ranks, for the watcher has moved on without them", held.job));
    want(held, pb::WANT_KILL, now);
  }
  if (answer.order() == pb::Answer::EXIT && presence_ == pb::Heartbeat::STAYING) on_stop_request(now);
  // If the restart fails, this daemon carries on, and takes work again once the order is withdrawn.
  const bool restart = answer.order() == pb::Answer::RESTART && presence_ == pb::Heartbeat::STAYING;
  if (!std::exchange(restart_ordered_, restart) && restart) {
    say(Level::kInfo, "restarting, as part of a restart of the cluster");
    effects_.emplace_back(Quit{.restart = true});
  }
}

void NodeCore::apply(const pb::Assignment& assignment, TimePoint lease_until, TimePoint now) {
  // Before a reboot this node may have run the attempt, and would no longer know.
  if (assignment.boot_id() != settings_.identity.boot_id()) return;
  const AttemptId id{assignment.attempt_id()};
  if (!held_.contains(id)) {
    if (!is_stop(assignment.wanted())) announced_[id] = {assignment, lease_until};
    return;
  }
  Held& held = held_.at(id);
  held.listed = true;
  const pb::Control before = held.control;
  if (assignment.granted() && held.leased) {
    held.control.set_lease_until(std::max(held.control.lease_until(), to_stamp(lease_until)));
  }
  *held.control.mutable_signals() = assignment.signals();
  held.control.set_store_id(store_id_);
  held.control.set_version(applied_version_);
  held.control.set_watcher_run(obeyed_run_);
  held.control_due = held.control_due || !same_message(before, held.control);
  want(held, assignment.wanted(), now);
}

void NodeCore::on_launch(pb::Launch launch, TimePoint now) {
  const auto entry = announced_.extract(AttemptId{launch.attempt_id()});
  if (!entry) return;
  const auto& [assignment, lease_until] = entry.mapped();
  Held& fresh = held_[entry.key()];
  fresh.job = assignment.job_id();
  fresh.report.set_attempt_id(launch.attempt_id());
  fresh.leased = needs_lease(launch.spec());
  fresh.stop_grace = Duration(launch.spec().stop_grace());
  fresh.unstarted = std::move(launch);
  apply(assignment, lease_until, now);
}

void NodeCore::want(Held& held, pb::Wanted wanted, TimePoint now) {
  // A stop cannot be taken back, nor a kill softened.
  if (is_stop(held.control.wanted())) wanted = std::max(wanted, held.control.wanted());
  held.control_due = held.control_due || wanted != held.control.wanted();
  held.control.set_wanted(wanted);
  if (!is_stop(wanted)) return;
  held.sweep_at =
      std::min(held.sweep_at, now + (wanted == pb::WANT_STOP ? held.stop_grace : 0s) + kKeeperSlack);
}

void NodeCore::on_keeper_status(const pb::KeeperStatus& status) {
  const auto [entry, adopted] = held_.try_emplace(AttemptId{status.report().attempt_id()});
  Held& held = entry->second;
  if (adopted) {
    held.job = status.job_id();
    held.leased = status.leased();
    held.stop_grace = Duration(status.stop_grace());
    held.has_keeper = true;
    held.control = status.control();
    // Our predecessor may have frozen the ranks without telling the keeper.
    held.control.set_frozen_token(held.control.frozen_token() + 1);
    if (status.control().version() > applied_version_) {
      store_id_ = status.control().store_id();
      applied_version_ = status.control().version();
      obeyed_run_ = status.control().watcher_run();
    }
    if (status.pid() != 0) {
      say(Level::kInfo, fmt::format("job {}: adopted its keeper, pid {}", held.job, status.pid()));
    }
  }
  take_report(held, status.report());
}

void NodeCore::on_keeper_finished(const pb::AttemptReport& report) {
  const auto [entry, is_new] = held_.try_emplace(AttemptId{report.attempt_id()});
  Held& held = entry->second;
  if (is_new) held.ended_at = TimePoint();
  held.has_keeper = false;
  take_report(held, report);
}

void NodeCore::take_report(Held& held, const pb::AttemptReport& report) {
  const pb::AttemptReport before = std::exchange(held.report, report);
  // A sweep does not know what the keeper had already reported.
  if (before.has_failure()) *held.report.mutable_failure() = before.failure();
  if (same_message(before, held.report)) return;
  report_due_ = true;
  const std::string job =
      held.job != 0 ? fmt::format("job {}", held.job) : "a job from before this daemon started";
  if (report.has_failure() && !before.has_failure()) {
    say(Level::kWarning, fmt::format("{}: {}", job, report.failure().text()));
  }
  if (report.cleanup_failure() != before.cleanup_failure()) say(Level::kWarning, report.cleanup_failure());
  if (report.survivors() != before.survivors()) {
    say(Level::kError, fmt::format("{}: cannot kill {}", job, report.survivors()));
  } else if (report.phase() == pb::AttemptReport::ENDED && before.phase() != report.phase()) {
    say(Level::kInfo, fmt::format("{}: no process is left", job));
  }
}

void NodeCore::on_frozen(AttemptId attempt) {
  const auto found = held_.find(attempt);
  if (found == held_.end()) return;
  found->second.control.set_frozen_token(found->second.control.frozen_token() + 1);
  found->second.control_due = true;
}

void NodeCore::on_stop_request(TimePoint now) {
  if (presence_ == pb::Heartbeat::LEFT) return;
  const bool again = std::exchange(presence_, pb::Heartbeat::LEAVING) == pb::Heartbeat::LEAVING;
  say(Level::kInfo, again ? "asked again to stop: killing the ranks" : "stopping, and any ranks first");
  report_due_ = true;
  for (auto& held : held_ | std::views::values) {
    if (!held.live()) continue;
    held.control.set_stop_reason(fmt::format("scored on {} was told to stop", settings_.name));
    want(held, again ? pb::WANT_KILL : pb::WANT_STOP, now);
  }
}

void NodeCore::start_if_allowed(Held& held, TimePoint now) {
  if (!held.unstarted || !held.listed || presence_ != pb::Heartbeat::STAYING || restart_ordered_) return;
  if (held.control.wanted() != pb::WANT_RUN || now >= held.lease_until()) return;
  // Ranks that the watcher gave up on still hold memory and ports that it thinks are free.
  const auto is_dying = [](const Held& other) { return other.live() && !other.listed; };
  if (std::ranges::any_of(held_ | std::views::values, is_dying)) return;
  const pb::Launch& launch = *held.unstarted;
  say(Level::kInfo, fmt::format("job {}: starting {} of attempt {}", held.job,
                                count_of(launch.ranks_per_node(static_cast<int>(launch.position())), "rank"),
                                launch.earlier_attempts() + 1));
  effects_.emplace_back(StartKeeper{std::move(*held.unstarted)});
  held.unstarted.reset();
  held.has_keeper = true;
}

// The keeper does all this itself. Doing it here too covers a keeper that is stopped or starved.
void NodeCore::enforce(AttemptId id, Held& held, TimePoint now) {
  if (std::exchange(held.control_due, false)) effects_.emplace_back(TellKeeper{id, held.control});
  if (held.report.phase() == pb::AttemptReport::KILLING) return;
  const bool lapsed = now >= held.lease_until();
  if (std::exchange(held.lapsed, lapsed) != lapsed) {
    if (lapsed) effects_.emplace_back(FreezeRanks{id});
    lapsed ? say(Level::kWarning, fmt::format("job {}: its lease ran out {} ago, so its ranks are frozen",
                                              held.job, format_duration(now - held.lease_until())))
           : say(Level::kInfo, fmt::format("job {}: the watcher renewed its lease", held.job));
  }
  if (now >= held.sweep_at) {
    say(Level::kError, fmt::format("job {}: its keeper did not stop it in time; killing both", held.job));
    held.report.set_phase(pb::AttemptReport::KILLING);
    effects_.emplace_back(Sweep{id});
  }
}

std::vector<NodeEffect> NodeCore::step(TimePoint now) {
  for (auto entry = held_.begin(); entry != held_.end();) {
    auto& [id, held] = *entry;
    start_if_allowed(held, now);
    if (held.live()) enforce(id, held, now);
    if (held.report.phase() == pb::AttemptReport::ENDED) held.ended_at = std::min(held.ended_at, now);
    // What is left behind matters even where the attempt no longer does, so it is reported until it is heard.
    if (!held.report.survivors().empty() || !held.report.cleanup_failure().empty())
      held.leftovers_since = std::min(held.leftovers_since, now);
    const bool is_heard = held.leftovers_since == kNever || from_stamp(seen_echo_) > held.leftovers_since;
    const bool done_with = !held.listed && !held.has_keeper && is_heard;
    if (done_with && !held.unstarted) effects_.emplace_back(Forget{id});
    entry = done_with ? held_.erase(entry) : std::next(entry);
  }
  const bool has_left = presence_ == pb::Heartbeat::LEAVING &&
                        std::ranges::none_of(held_ | std::views::values, &Held::has_keeper);
  if (has_left) presence_ = pb::Heartbeat::LEFT;
  if (has_left || report_due_ || now >= last_beat_ + settings_.heartbeat) {
    effects_.emplace_back(SendHeartbeat{make_heartbeat(now)});
  }
  if (has_left) effects_.emplace_back(Quit{.restart = false});
  return std::exchange(effects_, {});
}

pb::Heartbeat NodeCore::make_heartbeat(TimePoint now) {
  report_due_ = false;
  // Stamps order the heartbeats, so no two are equal.
  last_beat_ = std::max(now, last_beat_ + 1ns);
  pb::Heartbeat beat = settings_.identity;
  beat.set_stamp(to_stamp(last_beat_));
  beat.set_seen_run(seen_run_);
  beat.set_seen_stamp(seen_stamp_);
  beat.set_store_id(store_id_);
  beat.set_applied_version(applied_version_);
  beat.set_presence(presence_);
  beat.set_refusal(refusal_);
  beat.set_ports_unread(ports_unread_);
  beat.mutable_ports()->Assign(ports_.begin(), ports_.end());
  for (const auto& [id, held] : held_) {
    if (held.unstarted) continue;
    *beat.add_attempts() = held.report;
    const TimePoint ran_until = std::min(held.ended_at, held.lease_until());
    if (ran_until <= now) (*beat.mutable_ran_until())[raw(id)] = to_stamp(ran_until);
  }
  return beat;
}

TimePoint NodeCore::next_deadline() const {
  TimePoint next = last_beat_ + settings_.heartbeat;
  for (const auto& held : held_ | std::views::values) {
    if (!held.live() || held.report.phase() == pb::AttemptReport::KILLING) continue;
    next = std::min({next, held.sweep_at, held.lapsed ? kNever : held.lease_until()});
  }
  return next;
}

}  // namespace sc
