#include "tests/sim/referee.hpp"

#include <algorithm>

#include "libcomm/job/job_spec.hpp"
#include "libcomm/job/plan.hpp"
#include "libcomm/job/roles.hpp"
#include "libcomm/proto/state_names.hpp"

namespace sc::sim {
namespace {

bool is_alive(Ranks ranks) { return ranks == Ranks::kRunning || ranks == Ranks::kFrozen; }

}  // namespace

void Referee::on_ranks(const pb::Launch& launch, Ranks state) {
  queue_.on_ranks(launch, state);
  Job& job = jobs_[launch.job_id()];
  const std::uint32_t attempt = launch.earlier_attempts() + 1;
  const auto describe = [&](std::string_view what) {
    return fmt::format("attempt {} of job {} on {} {}", attempt, JobId{launch.job_id()}, launch.node(), what);
  };
  const Ranks before = std::exchange(job.ranks[{attempt, launch.node()}], state);
  if (state != Ranks::kRunning) return;
  world_.require(before == Ranks::kUnstarted || before == Ranks::kFrozen,
                 [&] { return "P1: " + describe("started twice"); });
  world_.require(attempt >= job.latest_started,
                 [&] { return "P1: " + describe("runs after a later one has started"); });
  const pb::JobSpec& spec = launch.spec();
  const auto size = static_cast<std::uint32_t>(row_count(launch));
  world_.require(size >= spec.nodes() && size <= std::max(spec.nodes(), spec.max_nodes()),
                 [&] { return "P10: " + describe("has a size that was not asked for"); });
  world_.require(attempt == 1 || may_restart(spec),
                 [&] { return "P1: " + describe("is a restart that was not allowed"); });
  for (const auto& stored : job.stored.attempts()) {
    if (stored.number() == attempt)
      check_row(job, stored, stored.plan().at(static_cast<int>(launch.position())));
  }
  if (before == Ranks::kUnstarted) check_role_order(job, launch);
  if (job.latest_started == attempt) return;
  job.latest_started = attempt;
  for (const auto& [place, ranks] : job.ranks) {
    world_.require(place.first == attempt || ranks != Ranks::kRunning, [&, &old = place] {
      return "P1: " + describe(fmt::format("starts while attempt {} runs on {}", old.first, old.second));
    });
  }
}

// In the simulator's jobs, role 0 is a service and role 1 comes after it.
void Referee::check_role_order(Job& job, const pb::Launch& launch) {
  if (!has_roles(launch.spec()) || launch.seats(0).role() == 0) return;
  const auto has_started = [&](const auto& entry) {
    return entry.first.first == launch.earlier_attempts() + 1 && entry.second != Ranks::kUnstarted;
  };
  world_.require(std::ranges::count_if(job.ranks, has_started) == row_count(launch), [&] {
    return fmt::format("job {} has started a role before the one that it comes after", launch.job_id());
  });
}

void Referee::check_row(const Job& job, const pb::Attempt& attempt, const pb::PlanRow& row) {
  const pb::JobView& view = job.stored;
  const bool is_last = &attempt == &*view.attempts().rbegin();
  const auto found = job.ranks.find({attempt.number(), row.node()});
  const Ranks ranks = found == job.ranks.end() ? Ranks::kUnstarted : found->second;
  const auto describe = [&](std::string_view what) {
    return fmt::format("attempt {} of job {} is stored as {} on {}", attempt.number(), view.id(), what,
                       row.node());
  };
  world_.require(!row.gone() || (!is_alive(ranks) && ranks != Ranks::kStuck),
                 [&] { return "P2: " + describe("gone, but has ranks"); });
  const bool is_service = !view.roles().empty() && row.seats(0).role() == 0;
  world_.require(view.state() != pb::DONE || !is_last || ranks == Ranks::kSucceeded || is_service,
                 [&] { return "P6: " + describe("done, but did not succeed"); });
  world_.require(attempt.closed_unix_ms() == 0 || !attempt.leased() || ranks != Ranks::kRunning,
                 [&] { return "P1: " + describe("over, but runs"); });
  // A queued job waits only for its unconfirmed rows, so ranks without a lease must be gone from all others.
  const bool is_awaited = view.state() != pb::QUEUED || std::ranges::count(job.unconfirmed, row.node()) > 0;
  world_.require((is_last && is_awaited) || ranks != Ranks::kRunning,
                 [&] { return "P1: " + describe("no obstacle to the next, but runs"); });
}

void Referee::on_stored(const pb::JobRecord& record) {
  const pb::JobView& view = record.view();
  Job& job = jobs_[view.id()];
  world_.require(!has_ended(job.stored.state()) || view.state() == job.stored.state(),
                 [&] { return fmt::format("P6: job {} changed after its end", view.id()); });
  world_.require(
      is_task(JobId{view.id()}) ||
          jobs_by_request_.try_emplace(record.submit_request(), view.id()).first->second == view.id(),
      [&] { return fmt::format("P6: job {} is a second job from one request", view.id()); });
  world_.require(
      view.revision() >= job.stored.revision() && (job.request == 0 || job.request == record.submit_request()),
      [&] { return fmt::format("P6: what was stored of job {} is overwritten", view.id()); });
  job.request = record.submit_request();
  const bool needs_reason = view.state() != pb::RUNNING && view.state() != pb::DONE;
  world_.require(!needs_reason || !view.reason().empty(), [&] {
    return fmt::format("P7: job {} is {} for no stated reason", view.id(), name_of(view.state()));
  });
  world_.require(record.stop().why() != pb::Stop::HUNG || job.may_hang,
                 [&] { return fmt::format("a false alarm: job {} is stopped as hung", view.id()); });
  world_.require(view.reason().find("does not obey") == std::string::npos, [&] {
    return fmt::format("a false alarm: job {} is told that {}", view.id(), view.reason());
  });
  world_.require(terms_.empty() || view.reason().find("no longer knows") == std::string::npos,
                 [&] { return fmt::format("P6: a takeover has lost job {}: {}", view.id(), view.reason()); });
  // The margin is for clocks that drift, and for a late heartbeat, which is how the watcher reads a node's
  // clock.
  world_.require(view.has_array() || Duration(record.run_time()) <= (world_.now() - began_) * 11 / 10 + 3s,
                 [&] { return fmt::format("job {} is charged for more time than has passed", view.id()); });
  if (view.state() == pb::STOPPING && view.reason().find("was not ready") != std::string::npos &&
      !job.may_hang) {
    world_.require(troubles_[record.stop().failed_node()].faults > 1, [&] {
      return fmt::format("a false alarm: job {} is told that {}", view.id(), view.reason());
    });
  }
  const bool is_planned = record.stop().why() == pb::Stop::GROWTH || record.stop().why() == pb::Stop::PREEMPTED;
  const bool is_same_attempt = view.attempts_size() == job.stored.attempts_size();
  world_.require(
      !is_planned || view.restarts() == job.stored.restarts() ||
          (!is_same_attempt && job.stored.state() == pb::STOPPING),
      [&] { return fmt::format("job {} has used up a restart in order to grow or to yield", view.id()); });
  world_.require(record.stop().why() != pb::Stop::PREEMPTED || view.preemptible(),
                 [&] { return fmt::format("P12: job {} is preempted against its will", view.id()); });
  job.unconfirmed.clear();
  for (const int row : record.unconfirmed_rows())
    job.unconfirmed.push_back(view.attempts().rbegin()->plan(row).node());
  job.stored = view;
  for (const auto& attempt : job.stored.attempts()) {
    for (const auto& row : attempt.plan()) check_row(job, attempt, row);
  }
}

void Referee::on_reply(const pb::Reply& reply) {
  if (!reply.has_job()) return;
  const pb::JobView& job = reply.job();
  world_.require(jobs_[job.id()].stored.revision() >= job.revision(),
                 [&] { return fmt::format("P6: job {} was acknowledged before it was stored", job.id()); });
}

void Referee::on_trouble(const std::string& node, bool begins) {
  Trouble& trouble = troubles_[node];
  trouble.open += begins ? 1 : -1;
  trouble.faults += begins ? 1 : 0;
  trouble.ended = world_.now();
}

void Referee::on_watcher_stalled(Duration length) {
  for (auto& [who, trouble] : troubles_) {
    if (trouble.ended) trouble.ended = std::min(*trouble.ended + length, world_.now());
  }
}

bool Referee::was_troubled(const std::string& who, Duration period) {
  const Trouble& trouble = troubles_[who];
  return trouble.open > 0 || (trouble.ended && world_.now() - *trouble.ended < period);
}

void Referee::on_watcher_started(const Config& config) {
  longest_timeout_ = std::max(longest_timeout_, config.watch.timeout);
}

// A replaced leader shows users a cluster that is no more. It may do so only while its last proof lasts, which
// is 3/4 of its timeout, or a little longer on a slow clock. One that was replaced while it loaded the store
// gets as long.
void Referee::on_leading(const std::string& watcher, std::uint64_t term, Duration timeout) {
  const auto [own, is_new] = terms_.try_emplace(term, world_.now());
  const auto successor = std::next(own);
  if (is_new && successor == terms_.end()) on_leader_gone();
  if (successor == terms_.end()) return;
  world_.require(world_.now() < std::max(own->second, successor->second) + timeout * 4 / 5,
                 [&] { return fmt::format("P9: {} still leads long after it was replaced", watcher); });
}

void Referee::on_leader_gone() {
  for (auto& [who, trouble] : troubles_) trouble.up_since = kNever;
}

void Referee::on_watcher_exit() {
  world_.require(false, [] { return "the watcher exits unasked"; });
}

// Learns from the log which nodes the watcher counts as up. Its events say the same, but wait for the disk.
void Referee::on_watcher_log(const LogLine& line) {
  const auto says = [&](const char* what) { return line.message.starts_with(line.node + what); };
  if (says(" is up") || says(" is back")) troubles_[line.node].up_since = world_.now();
  if (says(" has left") || says(" was lost")) troubles_[line.node].up_since = kNever;
  world_.require(!says(" was lost") || was_troubled(line.node, 4 * longest_timeout_ + 2s), [&] {
    return fmt::format("a false alarm: {} was declared lost, and nothing was wrong with it", line.node);
  });
}

void Referee::expect_lost(const std::string& node, TimePoint since) {
  if (was_troubled("scwatch", world_.now() - since + 1s)) return;
  world_.require(troubles_[node].up_since > since,
                 [&] { return fmt::format("P4: {} is out of reach, but counts as up", node); });
}

std::string Referee::describe_unfinished() const {
  for (const auto& [id, job] : jobs_) {
    // An array's tasks say more than it does.
    if (!has_ended(job.stored.state()) && job.stored.array().active() == 0)
      return fmt::format("P4: job {} is still {}: {}", JobId{id}, name_of(job.stored.state()),
                         job.stored.reason());
    for (const auto& [place, ranks] : job.ranks) {
      if (is_alive(ranks))
        return fmt::format("P2: attempt {} of job {} has left ranks on {}", place.first, id, place.second);
    }
  }
  return {};
}

}  // namespace sc::sim
