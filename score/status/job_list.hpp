// Chooses, orders and formats the jobs of `score list`.
#pragma once

#include <optional>
#include <set>

#include "libbase/result.hpp"
#include "score/status/status_rows.hpp"

namespace sc {

// A job must match all that is set.
struct JobFilter {
  std::set<pb::JobState> states;
  std::optional<std::string> user;
  std::optional<std::string> name;  // Any part of it.

  bool is_empty() const { return states.empty() && !user && !name; }
  bool matches(const pb::JobView& job) const;
};

// Reads a list such as "queued,running". An error continues a sentence about the list.
Result<std::set<pb::JobState>> parse_job_states(std::string_view text);
// Returns a table of the jobs, with only the first `max_ended` of those that have ended.
Lines job_list_lines(const JobViews& jobs, std::size_t max_ended);

}  // namespace sc
