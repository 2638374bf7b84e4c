#include "score/status/job_list.hpp"

#include "libbase/text/units.hpp"
#include "libcomm/proto/state_names.hpp"

namespace sc {
namespace {

TableRow list_row(const pb::JobView& job) {
  const auto run_time = std::chrono::floor<std::chrono::seconds>(Duration(job.run_time()));
  const std::string priority = fmt::format("{}{}{}", job.priority(), job.preemptible() ? ",preemptible" : "",
                                           job.share() ? ",share" : "");
  TableRow row = job_row(job);
  // The list has these two where a status has the restarts.
  constexpr std::ptrdiff_t kRestartsColumn = 5;
  row.cells[kRestartsColumn] = job.first_started_unix_ms() == 0 ? "-" : format_duration(run_time);
  row.cells.insert(row.cells.begin() + kRestartsColumn, priority);
  return row;
}

}  // namespace

bool JobFilter::matches(const pb::JobView& job) const {
  return (states.empty() || states.contains(job.state())) && (!user || job.user() == *user) &&
         (!name || job.name().find(*name) != std::string::npos);
}

Result<std::set<pb::JobState>> parse_job_states(std::string_view text) {
  std::map<std::string, pb::JobState> known;
  Words names;
  for (int number = pb::JobState_MIN; number <= pb::JobState_MAX; ++number) {
    names.push_back(name_of(static_cast<pb::JobState>(number)));
    known[names.back()] = static_cast<pb::JobState>(number);
  }
  std::set<pb::JobState> states;
  for (const std::string_view word : split(text, ',')) {
    const auto state = known.find(to_lower(trim(word)));
    if (state == known.end()) return fail("is not a state; give one or more of {}", join(names, ","));
    states.insert(state->second);
  }
  return states;
}

Lines job_list_lines(const JobViews& jobs, std::size_t max_ended) {
  Table table{
      {{"JOB", "NAME", "USER", "STATE", "NODES", "PRIORITY", "TIME", "EXIT", "REASON"}, TextStyle::kHeading}};
  std::size_t ended = 0;
  for (const pb::JobView* job : jobs) {
    if (has_ended(job->state())) ++ended;
    if (ended <= max_ended) table.push_back(list_row(*job));
  }
  Lines lines = to_lines(table);
  if (ended > max_ended)
    lines.push_back(
        {fmt::format("`score list --all` adds {} that ended earlier.", count_of(ended - max_ended, "job"))});
  return lines;
}

}  // namespace sc
