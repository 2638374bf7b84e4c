#include "score/why/diagnosis.hpp"

#include <algorithm>
#include <map>
#include <ranges>
#include <set>

#include <fmt/core.h>

#include "libcomm/job/seats.hpp"
#include "libcomm/proto/state_names.hpp"

namespace sc {
namespace {

// A transport gives up on a bad link within about this long.
constexpr std::int64_t kLinkLeadMs = 60'000;
// A link's report can arrive a little after the failure that it caused.
constexpr std::int64_t kReportLagMs = 1000;

using Nodes = std::set<std::string>;

bool is_failure(const pb::Attempt& attempt) {
  return attempt.has_cause() && !is_planned_ending(attempt.ending());
}

bool is_node_failure(const pb::Event& event) {
  return event.type() == "node.lost" || event.type() == "node.quarantined" ||
         event.type() == "node.unhealthy" || (event.type() == "link.unstable" && event.port().empty());
}

const pb::Attempt* choose_attempt(const pb::JobView& job, std::uint32_t number) {
  const pb::Attempt* chosen = nullptr;
  for (const auto& attempt : job.attempts()) {
    const bool is_better = chosen == nullptr || is_failure(attempt) || !is_failure(*chosen);
    if (attempt.has_cause() && (number == 0 ? is_better : attempt.number() == number)) chosen = &attempt;
  }
  return chosen;
}

template <typename Wanted>
Events between(const Events& events, std::int64_t from, std::int64_t to, Wanted is_wanted) {
  Events found;
  std::ranges::copy_if(events, std::back_inserter(found), [&](const pb::Event& event) {
    return event.unix_ms() >= from && event.unix_ms() <= to && is_wanted(event);
  });
  return found;
}

bool is_link_event(const pb::Event& event) {
  return event.type().starts_with("link.") || event.type().starts_with("subnet_manager.");
}

// Finds the event with which trouble began on a link that the attempt could use. The trouble counts if it was
// recent, or had not ended by `deadline`.
std::optional<pb::Event> find_bad_link(const Events& links, const Nodes& nodes, const pb::Fault& fault,
                                       std::int64_t deadline) {
  struct Trouble {
    pb::Event first;
    std::int64_t last = 0;
    bool is_over = false;
  };
  std::map<std::string, Trouble> ports;
  for (const auto& event : links) {
    const bool leads_away = !event.far_node().empty() && !nodes.contains(event.far_node());
    const bool is_elsewhere =
        fault.loss() != pb::NO_LOSS && event.node() != fault.node() && event.far_node() != fault.node();
    if (event.port().empty() || leads_away || is_elsewhere || event.unix_ms() > deadline) continue;
    const bool is_up = event.type() == "link.up";
    Trouble& trouble = ports[event.node() + ":" + event.port()];
    const bool begins = trouble.last == 0 || (trouble.is_over && event.unix_ms() - trouble.last > kLinkLeadMs);
    if (begins && is_up) continue;
    trouble = {begins ? event : trouble.first, event.unix_ms(), is_up || event.type() == "link.unstable"};
  }
  std::optional<pb::Event> earliest;
  for (const Trouble& trouble : ports | std::views::values) {
    const bool counts =
        trouble.last != 0 && (!trouble.is_over || fault.unix_ms() - trouble.last <= kLinkLeadMs);
    if (counts && (!earliest || trouble.first.seq() < earliest->seq())) earliest = trouble.first;
  }
  return earliest;
}

void blame_link(Diagnosis& found, const Events& links, const Nodes& nodes) {
  const bool is_cut_off = found.first.loss() == pb::UNREACHABLE;
  if (!is_cut_off && found.kind != "rank_failed" && found.kind != "hung") return;
  // A node that dies takes its links with it, so there the link must clearly have come first.
  const auto link =
      find_bad_link(links, nodes, found.first, found.first.unix_ms() + (is_cut_off ? 0 : kReportLagMs));
  if (!link) return;
  found.effects.insert(found.effects.begin(), found.first);
  found.first.Clear();
  found.first.set_unix_ms(std::min(link->unix_ms(), found.effects.front().unix_ms()));
  found.first.set_node(link->node());
  const bool flaps = std::ranges::any_of(links, [&](const pb::Event& later) {
    return later.seq() > link->seq() && later.node() == link->node() && later.port() == link->port() &&
           later.type() != "link.up";
  });
  found.first.set_text("the link " + link->message() + (flaps ? ", and went on flapping" : ""));
  found.kind = "link_failed";
  found.is_certain = false;
}

std::vector<Phase> make_timeline(const Diagnosis& found, const pb::Attempt* next) {
  const pb::Attempt& attempt = *found.attempt;
  std::vector<Phase> phases;
  std::int64_t reached = found.first.unix_ms();
  // A phase that has not ended has no time yet, and is left out.
  const auto add = [&](const char* name, std::int64_t end, std::string remark) {
    if (end == 0) return;
    phases.push_back(
        {name, std::chrono::milliseconds(std::max<std::int64_t>(end - reached, 0)), std::move(remark)});
    reached = std::max(reached, end);
  };
  const bool all_gone = std::ranges::all_of(attempt.plan(), &pb::PlanRow::gone);
  add("detection", attempt.noticed_unix_ms(), "until the watcher acted");
  if (attempt.stop_unix_ms() > attempt.noticed_unix_ms())
    add("pause", attempt.stop_unix_ms(), "waiting for the node to return");
  if (attempt.closed_unix_ms() == 0) return phases;
  add("stop", all_gone ? attempt.closed_unix_ms() : std::max(attempt.stopped_unix_ms(), reached),
      "until the ranks in reach were gone");
  add("fence", attempt.closed_unix_ms(),
      all_gone ? "not needed: every node confirmed the stop" : "until the silent nodes could be given up");
  if (next == nullptr) return phases;
  const std::int64_t gate = next->started_unix_ms() - Duration(next->link_wait()) / 1ms;
  if (gate > reached + 1) add("queue", gate, "waiting for nodes, memory or a backoff");
  add("link_wait", next->started_unix_ms(), "until the links were stable");
  add("restart", next->running_unix_ms(),
      fmt::format("until attempt {} ran on {}", next->number(), next->nodes()));
  return phases;
}

RankOnNode first_rank_of_role(const pb::Attempt& attempt) {
  const std::vector<int> rows = rows_of_role(attempt, attempt.cause().role());
  const auto silent =
      std::ranges::find(rows, attempt.cause().node(), [&](int row) { return attempt.plan(row).node(); });
  const pb::PlanRow& row = attempt.plan(silent == rows.end() ? rows.front() : *silent);
  RankOnNode found{row.node(), row.first_rank()};
  for (const pb::Seat& seat : row.seats())
    found.rank += seat.role() < attempt.cause().role() ? seat.ranks() : 0;
  return found;
}

bool holds_gpu(const pb::Attempt& attempt, const pb::Fault& fault) {
  return std::ranges::any_of(attempt.plan(), [&](const pb::PlanRow& row) {
    const auto has_it = [&](const pb::Seat& seat) { return std::ranges::count(seat.gpus(), fault.gpu()) > 0; };
    return row.node() == fault.node() && std::ranges::any_of(row.seats(), has_it);
  });
}

// Chooses the first rank that failed or, for a hang, the first rank of the silent node or of the job.
std::optional<RankOnNode> choose_output_rank(const pb::Attempt& attempt) {
  if (attempt.cause().has_rank()) return RankOnNode{attempt.cause().node(), attempt.cause().rank()};
  for (const auto& effect : attempt.effects()) {
    if (effect.has_rank()) return RankOnNode{effect.node(), effect.rank()};
  }
  if (attempt.cause().has_role()) return first_rank_of_role(attempt);
  if (attempt.ending() != "hung" && attempt.ending() != "time_limit") return {};
  for (const auto& row : attempt.plan()) {
    if (attempt.cause().node().empty() || row.node() == attempt.cause().node())
      return RankOnNode{row.node(), row.first_rank()};
  }
  return {};
}

}  // namespace

Diagnosis diagnose_job(const pb::JobView& job, std::uint32_t number, const Events& events, WallTime now) {
  Diagnosis found{.job = job};
  std::ranges::copy_if(events, std::back_inserter(found.stragglers), [&](const pb::Event& event) {
    return event.type() == "job.straggler" && event.job() == job.id();
  });
  const pb::Attempt* attempt = choose_attempt(job, number);
  if (attempt == nullptr) {
    if (job.state() == pb::QUEUED)
      found.links = between(events, job.submitted_unix_ms() - kLinkLeadMs, to_unix_ms(now), is_link_event);
    return found;
  }
  const auto later = std::ranges::find(job.attempts(), attempt->number() + 1, &pb::Attempt::number);
  const pb::Attempt* next = later == job.attempts().end() ? nullptr : &*later;
  const std::int64_t end_of_job = has_ended(job.state()) ? job.ended_unix_ms() + kReportLagMs : to_unix_ms(now);
  std::int64_t end = next != nullptr ? next->started_unix_ms() : end_of_job;
  // In a crash loop, the attempts that followed the first are no longer kept.
  if (next == nullptr && attempt != &*job.attempts().rbegin()) end = attempt->closed_unix_ms() + kReportLagMs;
  const Words names = nodes_of(*attempt);
  const Nodes nodes(names.begin(), names.end());

  found.attempt = *attempt;
  found.first = attempt->cause();
  found.kind = found.first.loss() != pb::NO_LOSS ? name_of(found.first.loss()) : attempt->ending();
  if (!found.first.peer().empty()) {
    found.kind = "partitioned";
    found.is_certain = attempt->ending() == "node_failed";
  }
  if (found.first.has_gpu()) {
    found.kind = "gpu_failed";
    found.is_certain = holds_gpu(*attempt, found.first);
  }
  found.effects.assign(attempt->effects().begin(), attempt->effects().end());
  found.more_effects = attempt->effect_count() - static_cast<std::uint32_t>(found.effects.size());
  found.output_rank = choose_output_rank(*attempt);
  found.rank_states = between(events, attempt->stop_unix_ms(), end, [&](const pb::Event& event) {
    return event.type() == "job.hung" && event.job() == job.id();
  });
  found.links =
      between(events, attempt->started_unix_ms(), std::max(end, attempt->stop_unix_ms() + kReportLagMs),
              [&](const pb::Event& event) {
                return is_link_event(event) && (nodes.contains(event.node()) ||
                                                nodes.contains(event.far_node()) || event.node().empty());
              });
  blame_link(found, found.links, nodes);
  std::erase_if(found.links,
                [&](const pb::Event& event) { return event.unix_ms() < found.first.unix_ms() - kLinkLeadMs; });
  found.timeline = make_timeline(found, next);
  return found;
}

NodeDiagnosis diagnose_node(const pb::NodeView& node, const pb::Status& status, const Events& events) {
  NodeDiagnosis found{.node = node};
  for (const auto& event : events) {
    if (event.node() != node.name() && event.far_node() != node.name()) continue;
    found.events.push_back(event);
    if (is_node_failure(event)) found.failure = event;
  }
  for (const auto& job : status.jobs()) {
    const auto failed_there = [&](const pb::Attempt& attempt) { return attempt.cause().node() == node.name(); };
    if (std::ranges::any_of(job.attempts(), failed_there)) found.jobs.push_back(job.id());
  }
  return found;
}

std::string find_last_failure(const pb::Status& status, const Events& events,
                              const std::optional<std::string>& user) {
  std::string last_job;
  std::string last;
  std::int64_t when = 0;
  for (const auto& job : status.jobs()) {
    if (user && job.user() != *user) continue;
    last_job = std::to_string(job.id());
    const pb::Attempt* attempt = choose_attempt(job, 0);
    if (job.array().failed() == 0 && (attempt == nullptr || !is_failure(*attempt))) continue;
    // The attempt's end counts, so that a job is explained in preference to the node that it lost.
    const std::int64_t closed = attempt != nullptr ? attempt->closed_unix_ms() : job.ended_unix_ms();
    const std::int64_t over = closed != 0 ? closed : status.unix_ms();
    if (over < when) continue;
    last = last_job;
    when = over;
  }
  for (const auto& event : events) {
    if (is_node_failure(event) && event.unix_ms() > when) last = event.node();
  }
  return last.empty() ? last_job : last;
}

std::optional<std::string> advice_for(const Words& last_lines) {
  // NCCL has worded this in several ways, with the error's number or its text.
  const bool has_no_route = std::ranges::any_of(last_lines, [](std::string_view line) {
    const auto call = line.find("ibv_modify_qp failed");
    return call != std::string_view::npos &&
           (line.find("with 110", call) != std::string_view::npos ||
            line.find("Connection timed out", call) != std::string_view::npos);
  });
  if (!has_no_route) return {};
  return "NCCL called a peer through an RDMA port that does not lead to it. On a ring of direct cables, that "
         "happens with any NCCL before 2.30.7: upgrade it, or the image that has it. NCCL_DEBUG=VERSION prints "
         "the version. On any other fabric, run `score fabric check`.";
}

}  // namespace sc
