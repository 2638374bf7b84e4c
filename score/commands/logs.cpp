// Implements the commands that follow a submitted job: `score logs`, `score wait` and the writer of --output.
#include <algorithm>

#include "libbase/text/hostlist.hpp"
#include "libcomm/job/shape.hpp"
#include "score/client/job_follower.hpp"
#include "score/client/option_numbers.hpp"
#include "score/client/report.hpp"
#include "score/client/tasks.hpp"
#include "score/commands/commands.hpp"
#include "score/output/read_tail.hpp"
#include "score/run/output_file.hpp"

namespace sc {
namespace {

// Returns the job itself, or the tasks of an array.
std::vector<pb::JobView> jobs_with_output(const JobWithTasks& stored) {
  return stored.job.has_array() ? stored.tasks : std::vector{stored.job};
}

// Returns whether the job can write nothing more that is wanted.
bool is_past_choice(const JobFollower& follower, const OutputChoice& choice) {
  return follower.ended() || std::ranges::any_of(follower.job().attempts(), [&](const pb::Attempt& attempt) {
           return choice.attempt && choice.takes(attempt) && attempt.closed_unix_ms() != 0;
         });
}

int print_logs(Session& session, JobId id, const OutputOptions& options,
               std::optional<std::uint32_t> last_lines) {
  const auto first = session.call(job_request(id), options.as_owner ? kOutageLimit : kReplyLimit);
  if (const int code = check_reply(first, kExitFailure); code != 0) return code;
  const bool needs_tasks = first->job().has_array() && (!options.follow || last_lines);
  const auto stored = needs_tasks ? get_with_tasks(session, id) : JobWithTasks{first->job()};
  if (!stored) return report(stored.error(), kExitFailure);
  const std::vector<pb::JobView> jobs = jobs_with_output(*stored);
  if (const auto checked = check_choice(options.choice, stored->job, jobs, options.follow); !checked)
    return report(checked.error(), kExitUsage);
  if (!options.follow) session.release_watcher();

  OutputTail tail(last_lines.value_or(0));
  Result<bool> is_whole = true;
  if (last_lines) is_whole = read_tail(session, jobs, {.choice = options.choice, .tail = &tail});
  if (!is_whole) return report(is_whole.error(), kExitFailure);

  Console& console = session.console();
  JobOutput output(session, options);
  if (last_lines) output.go_on_from(tail, jobs);
  JobFollower follower(session, [&](const pb::JobView& job) { output.update(job); });
  if (options.follow) {
    follower.join(*first);
  } else if (!last_lines) {
    for (const pb::JobView& task : stored->tasks) output.update(task);
    output.update(stored->job);
  }
  const auto printed = session.run_until([&] {
    const bool is_over = !options.follow || is_past_choice(follower, options.choice);
    return console.failure() || (is_over && output.finished() && console.idle());
  });
  if (const auto& failure = console.failure()) return report_write_failure(*failure);
  if (printed) return *is_whole && output.whole() && !console.lost_errors() ? 0 : kExitRuntime;
  session.flush(kFlushLimit);
  return report(printed.error(), kExitFailure);
}

}  // namespace

Result<OutputChoice> read_choice(const LogsOptions& options) {
  const auto rank = read_number("--rank", options.rank, 0, kMaxRanks - 1);
  if (!rank) return fail(rank.error());
  const auto attempt = read_number("--attempt", options.attempt, 1);
  if (!attempt) return fail(attempt.error());
  const auto nodes = options.nodes ? expand_hostlist(*options.nodes) : Words();
  if (!nodes) return fail("--node: {}", nodes.error().message);
  if (options.nodes && nodes->empty()) return fail("--node needs a node's name, or a list such as n[1-4]");
  return OutputChoice{options.role.value_or(""), *rank, {nodes->begin(), nodes->end()}, *attempt};
}

int show_logs(const Path& config, JobId job, const LogsOptions& options) {
  const auto choice = read_choice(options);
  if (!choice) return report(choice.error(), kExitUsage);
  const auto last_lines = read_number("--tail", options.tail, 0, kMaxTailLines);
  if (!last_lines) return report(last_lines.error(), kExitUsage);
  const OutputOptions output{
      .prefix = {options.label, options.timestamps}, .follow = options.follow, .choice = *choice};
  return with_session(config, [&](Session& session) { return print_logs(session, job, output, *last_lines); });
}

int run_output_writer(const Path& config, JobId job, const Path& record, bool label) {
  return with_session(config, [&](Session& session) {
    session.wait_for_watcher();
    const int code =
        print_logs(session, job, {.prefix = {.label = label}, .follow = true, .as_owner = true}, {});
    if (code == 0) unlink(record.c_str());
    return code;
  });
}

int wait_for_job(const Path& config, JobId job) {
  return with_session(config, [&](Session& session) {
    const auto first = session.call(job_request(job));
    if (const int code = check_reply(first, kExitRuntime); code != 0) return code;
    JobFollower follower(session, nullptr);
    follower.join(*first);
    const auto waited = session.run_until([&] { return follower.ended(); });
    if (!waited) session.console().note(fmt::format("lost track of job {}: {}", job, waited.error().message));
    const int code = waited ? follower.conclude() : kExitRuntime;
    session.flush(kFlushLimit);
    const auto written = waited ? await_output_writer(follower.job()) : Result<>();
    if (!written) print_note(written.error().message);
    return code == 0 && !written ? kExitRuntime : code;
  });
}

}  // namespace sc
