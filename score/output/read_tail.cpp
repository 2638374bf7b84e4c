#include "score/output/read_tail.hpp"

#include <ranges>

namespace sc {

Result<bool> read_tail(Session& session, const std::vector<pb::JobView>& jobs, OutputOptions options) {
  std::multimap<std::int64_t, std::pair<const pb::JobView*, const pb::Attempt*>> by_end;
  for (const pb::JobView& job : jobs) {
    for (const pb::Attempt& attempt : job.attempts()) {
      const std::int64_t closed = attempt.closed_unix_ms();
      if (options.choice.takes(attempt))
        by_end.emplace(closed == 0 ? std::numeric_limits<std::int64_t>::max() : closed,
                       std::pair(&job, &attempt));
    }
  }
  const bool wants_all_attempts = !options.choice.attempt;
  bool is_whole = true;
  for (const auto& [job, attempt] : by_end | std::views::values | std::views::reverse) {
    if (options.tail->is_full() && attempt->closed_unix_ms() != 0) break;
    options.choice.attempt = attempt->number();
    JobOutput output(session, options);
    output.update(*job);
    if (const auto read = session.run_until([&] { return output.finished(); }); !read)
      return fail(read.error());
    is_whole = is_whole && output.whole();
    const std::uint32_t earlier = attempt->number() - 1;
    const bool is_earlier_kept =
        earlier == 0 || std::ranges::count(job->attempts(), earlier, &pb::Attempt::number) > 0;
    if (is_earlier_kept || !wants_all_attempts || options.tail->is_full()) continue;
    session.console().note(fmt::format("the output of attempt {} is no longer kept", earlier));
    return false;
  }
  return is_whole;
}

}  // namespace sc
