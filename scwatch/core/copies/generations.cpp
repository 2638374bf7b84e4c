#include "scwatch/core/copies/generations.hpp"

#include <algorithm>

#include "libcomm/job/part_names.hpp"
#include "libcomm/proto/copy_states.hpp"

namespace sc {
namespace {

// Each change of a job's record costs a commit, so the progress of a copy is shown only this often.
constexpr Duration kProgressPause = 2s;
// A node reports by itself if its folders are never quiet. This is for nodes that are never quiet together.
constexpr Duration kNewsLimit = 2min;
constexpr int kMaxSentHolders = 8;

const pb::CopyReport& report_of(const Job& job, int row) { return job.watch().row(row).copies; }

bool is_final(const Job& job, int row) { return job.record().copy_round().final_parts().contains(row); }

bool has_failed(const pb::JobRecord& job) {
  const pb::Stop::Why why = job.stop().why();
  return job.view().state() == pb::STOPPING && (why == pb::Stop::RANK_FAILED || why == pb::Stop::CANNOT_START ||
                                                why == pb::Stop::NODE_FAILED || why == pb::Stop::HUNG);
}

// Every node puts a file into each kept folder. A folder in which the first node then sees them all is shared.
// The first attempt's answer holds for the job, and a later one only checks that it is still true.
void find_sharing(Job& job) {
  if (job.record().copy_round().probes_are_checked()) return;
  const bool is_known = job.copies().knows_sharing();
  const bool is_moot = job.attempt().plan_size() == 1 || job.spec().folders().kept().empty() ||
                       (is_known && job.copies().shared().empty());
  if (is_moot || report_of(job, 0).has_checked_probes()) {
    if (!is_known) *job.edit_copies().mutable_shared() = report_of(job, 0).shared();
    job.edit_copies().set_knows_sharing(true);
    return job.edit_copy_round().set_probes_are_checked(true);
  }
  for (int row = 0; row < job.attempt().plan_size(); ++row) {
    if (!report_of(job, row).has_placed_probes()) return;
  }
  if (!job.record().copy_round().probes_are_placed()) job.edit_copy_round().set_probes_are_placed(true);
}

// A node that has the sent folder can serve it to a later attempt. The first two holders always stay listed.
void add_sent_holder(Job& job, const std::string& node) {
  const pb::FolderSpec& folders = job.copies().folders();
  // A task's nodes have it under the task's own key, where no later attempt looks for it.
  if (!folders.has_sent() || is_task(job.id()) || std::ranges::count(folders.sent().holders(), node) > 0)
    return;
  auto& holders = *job.edit_copies().mutable_folders()->mutable_sent()->mutable_holders();
  if (holders.size() >= kMaxSentHolders) holders.erase(holders.begin() + 2);
  *holders.Add() = node;
}

void close_round(Job& job) {
  job.edit_copy_round().set_is_open(false);
  job.edit_copy_round().clear_epochs();
}

void commit_generation(Job& job, std::uint32_t round, std::int64_t unix_ms) {
  pb::Generation made;
  made.set_number(job.copies().last().number() + 1);
  made.set_attempt(job.attempt().number());
  made.set_round(round);
  made.set_unix_ms(unix_ms);
  for (int row = 0; row < job.attempt().plan_size(); ++row) {
    *made.add_parts() =
        is_final(job, row) ? job.record().copy_round().final_parts().at(row) : report_of(job, row).answer();
  }
  // A node gives its partner the sent folder too.
  for (const std::string& holder : made.parts(0).holders()) add_sent_holder(job, holder);
  pb::Copies& copies = job.edit_copies();
  if (copies.has_last()) copies.mutable_previous()->Swap(copies.mutable_last());
  *copies.mutable_last() = std::move(made);
  if (round == kFinalRound) copies.clear_has_unsaved();
  job.watch().set_unsaved_news(false);
}

// A node whose ranks have ended well leaves one last part, which stands for it in every later generation.
void take_final_parts(const Context& context, Job& job) {
  bool has_new_part = false;
  for (int row = 0; row < job.attempt().plan_size(); ++row) {
    const pb::CopyReport& report = report_of(job, row);
    const bool was_cut_short =
        job.attempt().plan(row).gone() && !report.has_final_part() && !has_failed(job.record());
    const bool has_given_up = report.is_finishing() && (job.watch().row(row).failure_seen || was_cut_short);
    if (has_given_up && !job.copies().has_unsaved()) job.edit_copies().set_has_unsaved(true);
    if (!report.has_final_part() || is_final(job, row)) continue;
    (*job.edit_copy_round().mutable_final_parts())[row] = report.final_part();
    if (report.saved_after_signal()) job.edit_copy_round().set_has_late_save(true);
    if (report.was_interrupted()) job.edit_copy_round().set_has_interrupted_row(true);
    has_new_part = true;
  }
  if (!has_new_part) return;
  // The answers to an open round are older than the new part, and must not be mixed with it.
  close_round(job);
  const pb::CopyRound& round = job.record().copy_round();
  const bool parts_match = !round.has_late_save() || !round.has_interrupted_row();
  if (parts_match && !row_without_final_part(job)) commit_generation(job, kFinalRound, context.unix_ms());
}

void await_answers(Job& job) {
  const pb::CopyRound round = job.record().copy_round();
  // Ranks that are frozen in the middle of a save would seem quiet, and so would those that died in one.
  if (job.state() == pb::PAUSED || has_failed(job.record())) return close_round(job);
  bool has_all = true;
  for (int row = 0; row < job.attempt().plan_size(); ++row) {
    if (is_final(job, row)) continue;
    const pb::CopyReport& report = report_of(job, row);
    if (report.answered_round() != round.number()) {
      has_all = false;
    } else if (!report.has_answer()) {
      return close_round(job);
    }
  }
  if (!has_all) return;
  commit_generation(job, round.number(), round.unix_ms());
  close_round(job);
}

// Returns whether a new round could replace a copy that has gone with its node.
bool has_lost_copy(const Nodes& nodes, const Job& job) {
  const auto is_away = [&](const std::string& name) {
    const Node* node = nodes.find_configured(name);
    return node == nullptr || !node->health().is_up();
  };
  const pb::Generation& last = job.copies().last();
  for (int row = 0; row < last.parts_size(); ++row) {
    const bool is_for_good = last.attempt() == job.attempt().number() && is_final(job, row);
    if (!is_for_good && std::ranges::any_of(last.parts(row).holders(), is_away)) return true;
  }
  return false;
}

// Returns a new round if the nodes' reports call for one. It also notes how long news have waited for that.
std::optional<pb::CopyRound> next_round(const Context& context, const Nodes& nodes, Job& job) {
  pb::CopyRound round = job.record().copy_round();
  bool is_current = true;
  bool is_quiet = true;
  bool has_news = has_lost_copy(nodes, job);
  round.set_is_asked(false);
  for (int row = 0; row < job.attempt().plan_size(); ++row) {
    const pb::CopyReport& report = report_of(job, row);
    round.add_epochs(report.epoch());
    if (is_final(job, row)) {
      const auto& last = job.copies().last().parts();
      has_news = has_news || last.size() <= row || last[row].name() != round.final_parts().at(row).name();
      continue;
    }
    is_current = is_current && report.is_restored() && !report.is_finishing() &&
                 report.closed_round() == round.number() && !job.attempt().plan(row).gone();
    is_quiet = is_quiet && report.epoch() != 0;
    has_news = has_news || report.has_news();
    if (report.is_asked()) round.set_is_asked(true);
  }
  if (is_current || job.state() != pb::RUNNING)
    job.watch().set_unsaved_news(has_news && job.state() == pb::RUNNING);
  // A rank may still call `score keep` while it obeys the stop signal.
  const bool is_due = round.is_asked() ? job.state() != pb::PAUSED && !has_failed(job.record())
                                       : job.state() == pb::RUNNING && is_quiet && has_news;
  if (!is_current || !is_due || round.has_interrupted_row()) return {};
  round.set_number(round.number() + 1);
  round.set_is_open(true);
  round.set_unix_ms(context.unix_ms());
  return round;
}

std::string find_trouble(Context& context, const Job& job) {
  for (int row = 0; row < job.attempt().plan_size(); ++row) {
    if (!report_of(job, row).trouble().empty()) return report_of(job, row).trouble();
  }
  const TimePoint since = job.watch().news_since();
  // A long copy is no trouble.
  if (since == kNever || job.copies().bytes_total() > 0) return {};
  context.agenda.wake_at(since + kNewsLimit);
  if (context.now() < since + kNewsLimit) return {};
  return fmt::format(
      "its kept folders have not been quiet on all nodes at once for {}; call `score keep` after each save",
      format_duration(kNewsLimit));
}

void show_trouble(Context& context, Job& job) {
  const std::string trouble = find_trouble(context, job);
  if (trouble == job.copies().trouble()) return;
  if (job.copies().trouble().empty())
    context.events.add_for_job(job.id(), "job.keep_failed", Level::kWarning, "is not safe: " + trouble);
  job.edit_copies().set_trouble(trouble);
}

void show_progress(Job& job) {
  std::uint64_t done = 0;
  std::uint64_t total = 0;
  bool holds_up_job = false;
  for (int row = 0; row < job.attempt().plan_size(); ++row) {
    done += report_of(job, row).bytes_done();
    total += report_of(job, row).bytes_total();
    holds_up_job = holds_up_job || !report_of(job, row).is_restored() || report_of(job, row).is_finishing();
  }
  if (done == job.copies().bytes_done() && total == job.copies().bytes_total()) return;
  if (total > 0 && !job.watch().take_turn_to_show_progress(kProgressPause)) return;
  job.edit_copies().set_bytes_done(done);
  job.edit_copies().set_bytes_total(total);
  job.edit_copies().set_holds_up_job(holds_up_job);
}

}  // namespace

void advance_copies(Context& context, const Nodes& nodes, Job& job) {
  find_sharing(job);
  for (int row = 0; row < std::min(job.attempt().plan_size(), 2); ++row) {
    if (report_of(job, row).is_restored()) add_sent_holder(job, job.node_in(row).name());
  }
  show_progress(job);
  if (!makes_generations(job.copies())) return;
  take_final_parts(context, job);
  if (job.record().copy_round().is_open()) {
    await_answers(job);
  } else if (row_without_final_part(job)) {
    if (auto round = next_round(context, nodes, job)) job.edit_copy_round() = std::move(*round);
  }
  show_trouble(context, job);
}

std::optional<int> row_without_final_part(const Job& job) {
  if (!makes_generations(job.copies())) return {};
  for (int row = 0; row < job.attempt().plan_size(); ++row) {
    if (!is_final(job, row)) return row;
  }
  return {};
}

pb::CopyOrders copy_orders(const pb::JobRecord& job, int row) {
  const pb::Copies& copies = job.view().copies();
  const pb::CopyRound& round = job.copy_round();
  pb::CopyOrders orders;
  if (round.probes_are_placed()) orders.set_probe(pb::CopyOrders::CHECK_PROBES);
  if (round.probes_are_checked()) orders.set_probe(pb::CopyOrders::SHARING_KNOWN);
  *orders.mutable_shared() = copies.shared();
  orders.set_has_failed(has_failed(job));
  orders.set_is_preempted(job.view().state() == pb::STOPPING && job.stop().why() == pb::Stop::PREEMPTED);
  if (round.is_open()) {
    orders.set_open_round(round.number());
    orders.set_is_asked(round.is_asked());
    orders.set_epoch(round.epochs(row));
  }
  pb::Retention& retention = *orders.mutable_retention();
  retention.set_attempt(job.view().attempts().rbegin()->number());
  retention.set_closed_round(round.number() - (round.is_open() ? 1 : 0));
  for (const pb::Generation* kept : {&copies.last(), &copies.previous()}) {
    if (kept->number() == 0) continue;
    pb::Generation& live = *retention.add_live();
    live.set_attempt(kept->attempt());
    live.set_round(kept->round());
  }
  return orders;
}

}  // namespace sc
