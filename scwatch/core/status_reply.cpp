#include "scwatch/core/status_reply.hpp"

#include <algorithm>

#include "libbase/text/text.hpp"
#include "libcomm/proto/frame.hpp"

namespace sc {
namespace {

// Jobs past this are abridged, which leaves room in a frame for a full queue of them.
constexpr std::size_t kFullDetailBytes = kMaxFrameBytes / 2;
constexpr std::size_t kAbridgedReasonBytes = 100;

// `score why` still has it all.
void abridge(pb::JobView& view) {
  view.set_reason(printable(view.reason(), kAbridgedReasonBytes));
  auto& attempts = *view.mutable_attempts();
  if (attempts.empty()) return;
  attempts.DeleteSubrange(0, attempts.size() - 1);
  attempts[0].clear_cause();
  if (attempts[0].closed_unix_ms() == 0) return;
  attempts[0].clear_plan();
  attempts[0].clear_nodes();
}

}  // namespace

pb::Reply with_jobs(pb::Reply reply, std::vector<ShownJob> jobs) {
  std::ranges::sort(jobs, {}, [](const ShownJob& job) { return job.view->id(); });
  std::size_t bytes = reply.ByteSizeLong();
  for (const ShownJob& job : jobs) {
    pb::JobView& view = *reply.mutable_status()->add_jobs() = *job.view;
    if (job.run_time) view.set_run_time(job.run_time->count());
    bytes += view.ByteSizeLong();
    if (bytes > kFullDetailBytes) abridge(view);
  }
  return reply;
}

}  // namespace sc
