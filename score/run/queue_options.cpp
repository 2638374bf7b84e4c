#include "score/run/queue_options.hpp"

#include <algorithm>

#include "libbase/ids.hpp"
#include "libbase/text/job_id.hpp"
#include "libbase/text/text.hpp"
#include "libcomm/job/job_spec.hpp"
#include "libcomm/proto/arrays.hpp"

namespace sc {
namespace {

std::optional<pb::ArraySpec::Range> parse_task_range(std::string_view text) {
  const auto number = [](std::string_view digits) { return parse_number<std::uint32_t>(trim(digits)); };
  const auto stepped = split(text, ':');
  const auto ends = split(stepped.front(), '-');
  const auto first = number(ends.front());
  const auto last = number(ends.back());
  const auto step = stepped.size() == 1 ? 1 : number(stepped.back());
  if (!first || !last || !step || ends.size() > 2 || stepped.size() > ends.size()) return {};
  pb::ArraySpec::Range range;
  range.set_first(*first);
  range.set_last(*last);
  range.set_step(*step);
  return range;
}

}  // namespace

Result<std::int32_t> parse_priority(std::string_view text) {
  const auto number = parse_number<std::int32_t>(text.starts_with('+') ? text.substr(1) : text);
  if (!number || *number < -kMaxPriority || *number > kMaxPriority)
    return fail("is not a whole number from -{0} to {0}; a higher one goes first", kMaxPriority);
  return *number;
}

Result<pb::ArraySpec> parse_array(std::string_view text) {
  pb::ArraySpec array;
  const std::size_t percent = text.find('%');
  if (percent != std::string_view::npos) {
    array.set_limit(parse_number<std::uint32_t>(trim(text.substr(percent + 1))).value_or(0));
    if (array.limit() == 0)
      return fail("has no number above 0 after its %; write 0-19%4 to run 4 tasks at a time");
  }
  for (const std::string_view part : split(text.substr(0, percent), ',')) {
    const auto range = parse_task_range(part);
    if (!range) return fail("is not a list of indexes; give one such as 0-19, 1,3,7-9 or 0-100:10");
    *array.add_ranges() = *range;
  }
  std::ranges::sort(*array.mutable_ranges(), {}, &pb::ArraySpec::Range::first);
  return check_array(array).map([&] { return std::move(array); });
}

Result<> add_earlier_jobs(pb::JobSpec& job, std::string_view text) {
  for (const std::string_view part : split(text, ',')) {
    const auto id = parse_job_id(trim(part));
    if (!id) return fail("is not a job's id; give what `score run --detach` printed, or several with commas");
    if (is_task(*id)) return fail("is one task; give {}, to wait for its whole array", whole_job(*id));
    if (std::ranges::count(job.after(), raw(*id)) == 0) job.add_after(raw(*id));
  }
  if (job.after_size() > kMaxAwaitedJobs)
    return fail("has more than {} jobs; submit those as an array", kMaxAwaitedJobs);
  return {};
}

}  // namespace sc
