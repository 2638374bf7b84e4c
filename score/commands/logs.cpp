// Implements the commands that follow a submitted job: `score logs`, `score wait` and the writer of --output.
#include "score/client/job_follower.hpp"
#include "score/client/report.hpp"
#include "score/client/tasks.hpp"
#include "score/commands/commands.hpp"
#include "score/output/job_output.hpp"
#include "score/run/output_file.hpp"

namespace sc {
namespace {

int print_logs(Session& session, JobId id, const OutputOptions& options) {
  const auto first = session.call(job_request(id), options.as_owner ? kOutageLimit : kReplyLimit);
  if (const int code = check_reply(first, kExitFailure); code != 0) return code;
  const Words roles(first->job().roles().begin(), first->job().roles().end());
  if (!options.role.empty() && std::ranges::count(roles, options.role) == 0) {
    return report({fmt::format(R"(job {} has no role "{}"; {})", id, printable(options.role),
                               roles.empty() ? "it has none" : "its roles are " + join(roles, ", "))},
                  kExitUsage);
  }
  Console& console = session.console();
  JobOutput output(session, options);
  JobFollower follower(session, [&](const pb::JobView& job) { output.update(job); });
  if (options.follow) {
    follower.join(*first);
  } else {
    const auto stored = first->job().has_array() ? get_with_tasks(session, id) : JobWithTasks{first->job()};
    if (!stored) return report(stored.error(), kExitFailure);
    session.release_watcher();
    for (const pb::JobView& task : stored->tasks) output.update(task);
    output.update(stored->job);
  }
  const auto printed = session.run_until([&] {
    return console.failure() || ((follower.ended() || !options.follow) && output.finished() && console.idle());
  });
  if (const auto& failure = console.failure()) return report_write_failure(*failure);
  if (printed) return output.whole() && !console.lost_errors() ? 0 : kExitRuntime;
  session.flush(kFlushLimit);
  return report(printed.error(), kExitFailure);
}

}  // namespace

int show_logs(const Path& config, JobId job, const ViewOptions& options) {
  return with_session(config, [&](Session& session) {
    return print_logs(session, job,
                      {.label = options.label, .follow = options.follow, .role = options.role.value_or("")});
  });
}

int run_output_writer(const Path& config, JobId job, const Path& record, bool label) {
  return with_session(config, [&](Session& session) {
    session.wait_for_watcher();
    const int code = print_logs(session, job, {.label = label, .follow = true, .as_owner = true});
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
