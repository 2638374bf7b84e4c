#include "score/client/job_notes.hpp"

#include <fmt/core.h>

#include "libbase/ids.hpp"
#include "libcomm/proto/copy_states.hpp"
#include "libcomm/proto/state_names.hpp"

namespace sc {
namespace {

constexpr Duration kNoticeableWait = 300ms;

std::string with_reason(const pb::JobView& job, std::string_view what) {
  return fmt::format("job {} {}{}{}", JobId{job.id()}, what, job.reason().empty() ? "" : ": ", job.reason());
}

}  // namespace

bool is_worth_a_note(const pb::Event& event) {
  return event.type() == "job.restarted" || event.type() == "job.paused" || event.type() == "job.resumed" ||
         event.type() == "job.hung" || event.type() == "job.partitioned" ||
         event.type() == "job.cleanup_failed" || event.type() == "job.keep_failed" ||
         event.type() == "job.straggler";
}

std::optional<std::string> final_note(const pb::JobView& job) {
  if (job.state() == pb::DONE) return {};
  const bool has_hung = !job.attempts().empty() && job.attempts().rbegin()->has_saved_stacks();
  return with_reason(job, name_of(job.state())) +
         (has_hung ? fmt::format("; `score why {}` says where its ranks were", JobId{job.id()}) : "");
}

void WaitingNotes::on_job(const pb::JobView& job, TimePoint now) {
  const auto percent = job.copies().holds_up_job() ? copy_percent(job.copies()) : std::nullopt;
  if (job.state() != pb::QUEUED && !percent) {
    *this = {};
    return;
  }
  if (due_ == kNever) due_ = now + kNoticeableWait;
  note_ = percent ? fmt::format("job {} is waiting for the copy of its folders, {}% done", JobId{job.id()},
                                *percent)
                  : with_reason(job, "is waiting");
}

std::optional<std::string> WaitingNotes::take(TimePoint now) {
  if (now < next_deadline()) return {};
  told_ = note_;
  return note_;
}

}  // namespace sc
