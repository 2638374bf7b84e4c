#include "libbase/text/job_id.hpp"

#include "libbase/text/text.hpp"

namespace sc {

std::optional<JobId> parse_job_id(std::string_view text) {
  const std::size_t mark = text.find_first_of("._");
  const auto number = parse_number<std::uint64_t>(text.substr(0, mark));
  if (!number || *number == 0 || *number > kMaxJobNumber) return {};
  if (mark == std::string_view::npos) return JobId{*number};
  const auto index = parse_number<std::uint32_t>(text.substr(mark + 1));
  if (!index || *index > kMaxTaskIndex) return {};
  return task_id(JobId{*number}, *index);
}

}  // namespace sc
