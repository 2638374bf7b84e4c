#include "scored/copier/copier.hpp"

#include "libbase/time/backoff.hpp"
#include "libcomm/job/folder_names.hpp"
#include "libcomm/job/part_names.hpp"
#include "libcomm/job/plan.hpp"
#include "scored/attempt/attempt_files.hpp"
#include "scored/copier/open_files.hpp"
#include "scored/copier/restore.hpp"
#include "scored/copier/sharing.hpp"
#include "scored/core/copier_steps.hpp"

namespace sc {
namespace {

constexpr Duration kLookInterval = 200ms;
// A folder of many files is looked at less often, so that looking takes only this share of a core.
constexpr int kRestPerLook = 20;
constexpr int kRestPerLookWithNews = 4;
// Logs alone make a generation only this often.
constexpr Duration kLogInterval = 30s;
// A file that is open but has not changed for this long is not being saved.
constexpr Duration kIdleFileTime = 2s;
constexpr Duration kAskedWaitLimit = 10min;
constexpr Duration kFinalWaitLimit = 10s;
constexpr Duration kFinalRetryLimit = 30s;
constexpr Backoff kRoundBackoff{1s, 30s};
constexpr unsigned kMaxVoidRounds = 10;
constexpr unsigned kChangesBeforeTrouble = 3;

// This ends a copy that is no longer wanted, which is no trouble.
tl::unexpected<Error> called_off() { return fail(Error{"the copy was called off", ECANCELED}); }

}  // namespace

Copier::Copier(KeeperLine& keeper, const Credentials& credentials)
    : keeper_(keeper),
      folders_{.launch = keeper.start().launch(), .home = keeper.start().job_folder()},
      access_{loop_, credentials, folders_.launch.copies().over_rdma() ? Transport::kRdma : Transport::kTcp,
              folders_.launch.spec().folders().key(), [this] { return tick(); }},
      maker_(folders_, access_, progress_),
      strays_(folders_.launch) {}

Result<> Copier::run() {
  const std::string& node = folders_.launch.node();
  if (auto restored = restore(); !restored)
    return fail("cannot give the job its folders on {}: {}", node, restored.error().message);
  if (auto followed = follow_ranks(); !followed) return followed;
  if (const auto text = strays_.describe()) keeper_.note(*text);
  if (auto finished = finish(); !finished && finished.error().code != ECANCELED) {
    return fail("the ranks on {} ended well, but their kept folders, such as {} there, could not be copied: {}",
                node, printable(folders_.kept.front().tree.root().native()), finished.error().message);
  }
  return {};
}

Result<> Copier::restore() {
  if (auto found = find_unshared_folders(keeper_, folders_); !found) return found;
  const auto notes = restore_folders(folders_, access_, progress_);
  if (!notes) return fail(notes.error());
  for (const std::string& text : *notes) keeper_.note(text);
  strays_.remember_folder();
  if (!folders_.launch.spec().folders().kept().empty()) {
    const std::string mark = attempt_mark(AttemptId{folders_.launch.attempt_id()}, folders_.launch.node());
    if (auto listening = callers_.listen(mark); !listening) return listening;
    look();
  }
  // Files that were there before the job are news too.
  if (watch_.listing() == folders_.inherited)
    saved_ = {.epoch = watch_.epoch(), .log_epoch = watch_.log_epoch()};
  saved_at_ = keeper_.now();
  keeper_.end_progress();
  keeper_.report().set_is_restored(true);
  publish();
  return {};
}

Result<> Copier::follow_ranks() {
  while (!keeper_.must_finish()) {
    callers_.accept_new();
    if (folders_.kept.empty()) callers_.answer(callers_.waiting(), kKeepSucceeded);
    if (keeper_.now() >= next_look_) look();
    take_outcome();
    if (keeper_.orders().open_round() > keeper_.report().answered_round()) answer_round();
    publish();
    // Orders may have come during a copy.
    const bool is_behind = keeper_.orders().retention().closed_round() != keeper_.report().closed_round() ||
                           keeper_.orders().open_round() > keeper_.report().answered_round();
    if (is_behind || keeper_.must_finish()) continue;
    if (auto waited = keeper_.wait(next_look_, callers_.fd()).and_then([this] { return tick(); }); !waited)
      return waited;
  }
  return {};
}

void Copier::look() {
  const TimePoint began = keeper_.now();
  Listing listing;
  look_trouble_.clear();
  for (KeptFolder& folder : folders_.kept) {
    if (const auto listed = folder.tree.list(listing); !listed) look_trouble_ = listed.error().message;
  }
  // Searching all processes is the costly part, and an idle folder can do without.
  const bool is_idle =
      listing == watch_.listing() && watch_.is_settled() && !watch_.has_unsure_files() && round_ == 0;
  const auto reads_lines = [this](const std::string& path) { return has_lines(folders_.tree_of(path), path); };
  if (look_trouble_.empty())
    watch_.take(std::move(listing), is_idle ? OpenFiles() : find_open_files(), reads_lines, keeper_.now());
  const Duration rest = (keeper_.now() - began) * (has_news() ? kRestPerLookWithNews : kRestPerLook);
  next_look_ = folders_.kept.empty() ? kNever : keeper_.now() + std::max(rest, kLookInterval);
}

bool Copier::has_news() const {
  return watch_.epoch() != saved_.epoch ||
         (watch_.log_epoch() != saved_.log_epoch && keeper_.now() > saved_at_ + kLogInterval);
}

void Copier::publish() {
  const TimePoint now = keeper_.now();
  pb::CopyReport& report = keeper_.report();
  const bool is_quiet = watch_.is_settled() && look_trouble_.empty() && now >= rest_until_;
  report.set_epoch(is_quiet ? watch_.epoch() : 0);
  report.set_has_news(has_news());
  report.set_is_asked(callers_.waiting() > 0);
  std::string trouble = look_trouble_.empty() ? round_trouble_ : look_trouble_;
  if (const auto path = watch_.restless_path(now);
      path && trouble.empty() && now > saved_at_ + kRestlessLimit) {
    // The first file to be named stays, or each look would cost the watcher a commit.
    if (report.trouble().find("never quiet") != std::string::npos) return keeper_.publish();
    trouble = fmt::format(
        "the kept folders are never quiet, as {} is always being written; call `score keep` after each save",
        folders_.tree_of(*path).shown(*path));
  }
  report.set_trouble(trouble.empty() ? "" : fmt::format("on {}, {}", folders_.launch.node(), trouble));
  keeper_.publish();
}

// Acts on the end of a round. The watcher commits none without our answer, so no commit can be missed.
void Copier::take_outcome() {
  pb::Retention retention = keeper_.orders().retention();
  if (retention.closed_round() == keeper_.report().closed_round()) return;
  keeper_.report().set_closed_round(retention.closed_round());
  const Answer answer = std::exchange(pending_, {});
  const bool is_committed =
      answer.round != 0 && !retention.live().empty() && retention.live(0).round() == answer.round;
  if (is_committed) {
    saved_ = answer;
    saved_at_ = keeper_.now();
    void_rounds_ = 0;
    callers_.answer(answer.callers, kKeepSucceeded);
  } else if (callers_.waiting() > 0) {
    ++void_rounds_;
  }
  if (void_rounds_ >= kMaxVoidRounds) {
    void_rounds_ = 0;
    callers_.answer(callers_.waiting(), "some node cannot copy its folders; `score status` says why");
  }
  publish();
  flush();
  if (answer.round == 0) return;
  // The part of a void round stays until the next, which can take most of its objects.
  if (!is_committed) retention.set_closed_round(answer.round - 1);
  maker_.prune_here(retention);
  maker_.prune_at_partner(retention);
}

void Copier::flush() {
  if (const auto flushed = maker_.flush(); !flushed) round_trouble_ = flushed.error().message;
}

void Copier::answer_round() {
  round_ = keeper_.orders().open_round();
  Answer answer{.round = round_};
  const auto part = make_part(answer);
  maker_.abandon();
  round_ = 0;
  quiet_until_ = kNever;
  keeper_.end_progress();
  pb::CopyReport& report = keeper_.report();
  report.set_answered_round(answer.round);
  report.clear_answer();
  if (!part) return on_round_failed(part.error());
  *report.mutable_answer() = *part;
  pending_ = answer;
  failed_rounds_ = 0;
  round_trouble_.clear();
}

Result<pb::Part> Copier::make_part(Answer& answer) {
  const bool is_asked = keeper_.orders().is_asked();
  quiet_epoch_ = keeper_.orders().epoch();
  callers_.accept_new();
  answer.callers = callers_.waiting();
  look();
  if (!is_asked) {
    // The folders were still for one look before the round. The rest of the quiet time passes while they are
    // read.
    quiet_until_ = keeper_.now() + kQuietTime - kLookInterval;
    if (watch_.epoch() != quiet_epoch_ || !watch_.is_settled()) return called_off();
  } else if (answer.callers == 0) {
    // The caller vouches only for its own node.
    if (auto closed = await_closed_files(kAskedWaitLimit); !closed) return fail(closed.error());
    if (may_be_torn_) return called_off();
  }
  if (!look_trouble_.empty()) return fail("{}", look_trouble_);
  answer.epoch = watch_.epoch();
  answer.log_epoch = watch_.log_epoch();

  const std::string name = part_name(folders_.attempt(), round_, folders_.launch.position());
  auto part = maker_.read_folders(name, watch_, is_asked ? Rigour::kAsFound : Rigour::kAsListed);
  if (!part) return part;
  const auto copied = await_quiet().and_then([&] { return await_partner(*part); });
  // A part that found no partner is kept all the same, so that the next try need not read the files again.
  if (!copied && copied.error().code != kStoreFailed) return fail(copied.error());
  if (auto kept = maker_.keep(*part); !kept) return fail(kept.error());
  maker_.prune_here(keeper_.orders().retention());
  return copied.and_then([&] { return part; });
}

void Copier::on_round_failed(const Error& error) {
  if (error.code == ECANCELED) return;
  ++failed_rounds_;
  if (error.code == kChangedWhileRead) {
    if (failed_rounds_ >= kChangesBeforeTrouble) round_trouble_ = error.message + "; save less often";
    return;
  }
  round_trouble_ = error.message;
  rest_until_ = keeper_.now() + kRoundBackoff.delay(failed_rounds_ - 1);
  callers_.answer(callers_.waiting(), error.message);
}

Result<> Copier::finish() {
  const bool were_interrupted = keeper_.were_ranks_interrupted();
  if (were_interrupted && !is_as_before_signal()) return called_off();
  keeper_.report().set_is_finishing(true);
  keeper_.publish();
  if (folders_.kept.empty() || keeper_.orders().has_failed()) return {};
  const std::string name = part_name(folders_.attempt(), kFinalRound, folders_.launch.position());
  flush();
  const TimePoint deadline = keeper_.now() + kFinalRetryLimit;
  while (true) {
    look();
    // A process that the ranks have left may be writing still.
    if (auto closed = await_closed_files(kFinalWaitLimit); !closed && closed.error().code == ECANCELED)
      return closed;
    auto part = look_trouble_.empty() ? maker_.read_folders(name, watch_, Rigour::kAsFound)
                                      : Result<pb::Part>(fail("{}", look_trouble_));
    // A rank's children may outlive it, and begin a save only now.
    const bool is_as_before = keeper_.orders().is_preempted() && is_as_before_signal();
    if (were_interrupted && !is_as_before) return called_off();
    // The results on one host are better than none, and the user is told.
    const auto copied = part ? await_partner(*part) : Result<>();
    auto sealed = part.and_then([this](const pb::Part& read) { return maker_.keep(read); }).and_then([this] {
      return maker_.flush();
    });
    maker_.abandon();
    keeper_.end_progress();
    if (keeper_.orders().has_failed()) return called_off();
    if (sealed) {
      keeper_.report().set_saved_after_signal(keeper_.orders().is_preempted() && !is_as_before);
      keeper_.report().set_was_interrupted(were_interrupted);
      report_final_part(*part, copied);
      return {};
    }
    if (keeper_.now() >= deadline) return sealed;
    round_trouble_ = sealed.error().message;
    publish();
    if (auto paused = pause(keeper_.now() + 2s); !paused) return paused;
  }
}

void Copier::report_final_part(const pb::Part& part, const Result<>& copied) {
  if (!copied)
    keeper_.note(fmt::format("the results on {} have one copy: {}", part.holders(0), copied.error().message));
  *keeper_.report().mutable_final_part() = part;
  keeper_.report().clear_trouble();
  keeper_.publish();
}

Result<> Copier::await_closed_files(Duration limit) {
  const TimePoint deadline = keeper_.now() + limit;
  while (watch_.has_open_data() && keeper_.now() < watch_.changed_at() + kIdleFileTime) {
    if (keeper_.now() >= deadline)
      return fail("a file has been written without a rest for {}", format_duration(limit));
    if (auto paused = pause(next_look_); !paused) return paused;
    look();
  }
  return {};
}

Result<> Copier::await_quiet() { return quiet_until_ == kNever ? Result<>() : pause(quiet_until_); }

Result<> Copier::await_partner(pb::Part& part) {
  return maker_.await_partner(part, [this](int fd) {
    return keeper_.wait(keeper_.now() + kLookInterval, fd).and_then([this] { return tick(); });
  });
}

Result<> Copier::pause(TimePoint until) {
  do {
    if (auto waited = keeper_.wait(until).and_then([this] { return tick(); }); !waited) return waited;
  } while (keeper_.now() < until || keeper_.now() >= quiet_until_);
  return {};
}

// Returns when the stop signal is due, if nothing else changes. Only a preemption lets it wait.
TimePoint Copier::signal_time(bool is_settled, bool is_quiet) const {
  if (!keeper_.orders().is_preempted() || folders_.kept.empty()) return look_asked_at_;
  // Nodes that each chose their own moment could end on different saves, so they all wait equally long.
  if (row_count(folders_.launch) > 1) return look_asked_at_ + kSavePatience - kQuietTime;
  if (is_quiet) return look_asked_at_;
  // Folders that are never quiet get the signal at a moment when no file is being written, if there is one.
  return look_asked_at_ + kSavePatience - ((is_settled ? 4 : 2) * kLookInterval);
}

// Tells the keeper whether a save is under way, once the stop signal is due.
void Copier::look_before_signal() {
  look();
  const TimePoint now = keeper_.now();
  const bool is_settled = watch_.is_settled() && look_trouble_.empty();
  const bool is_quiet = is_settled && !watch_.has_unsure_files() && now >= watch_.changed_at() + kQuietTime;
  if (const TimePoint due = signal_time(is_settled, is_quiet); now < due) {
    signal_look_due_ = std::min(due, now + kLookInterval);
    next_look_ = signal_look_due_;
    return;
  }
  signal_look_due_ = kNever;
  may_be_torn_ = !is_settled;
  quiet_at_signal_ = is_quiet ? watch_.epoch() : 0;
  pb::FromCopier message;
  message.set_is_settled(is_settled);
  keeper_.send(message);
}

// Returns whether the folders were quiet when the ranks got the stop signal, and have been left alone since.
bool Copier::is_as_before_signal() {
  look();
  return watch_.epoch() == quiet_at_signal_ && watch_.is_settled();
}

// Does what cannot wait for the end of a copy, and says whether that is still wanted.
Result<> Copier::tick() {
  if (auto waited = keeper_.wait(TimePoint()); !waited) return waited;
  if (keeper_.take_look_request()) signal_look_due_ = look_asked_at_ = keeper_.now();
  if (keeper_.now() >= signal_look_due_) look_before_signal();
  if (keeper_.now() >= quiet_until_) {
    quiet_until_ = kNever;
    look();
    if (watch_.epoch() != quiet_epoch_ || !watch_.is_settled()) return called_off();
  }
  const pb::CopyReport& report = keeper_.report();
  if (round_ != 0 && (keeper_.orders().open_round() != round_ || keeper_.must_finish())) return called_off();
  if (report.is_finishing() && keeper_.orders().has_failed()) return called_off();
  if (round_ != 0 || report.is_finishing() || !report.is_restored()) keeper_.show_progress(progress_);
  return {};
}

}  // namespace sc
