// Implements `score attach`, which follows a detached job and gives it this process's standard input.
#include "libbase/os/random.hpp"
#include "libcomm/proto/state_names.hpp"
#include "score/client/job_follower.hpp"
#include "score/client/option_numbers.hpp"
#include "score/client/report.hpp"
#include "score/commands/commands.hpp"
#include "score/output/read_tail.hpp"

namespace sc {
namespace {

// This is enough to show a prompt, and what led up to it.
constexpr std::uint32_t kAttachTailLines = 100;

// Returns why the chosen rank can get no input, or an empty string.
std::string why_no_input(const pb::JobView& job, const OutputChoice& choice) {
  if (!job.takes_input()) return "it was started without --detach, with --no-stdin, or by an earlier version";
  const bool chooses = choice.rank.value_or(0) != 0 || !choice.role.empty();
  return chooses && !job.has_terminals() ? "only a job with --pty has an input for each rank" : "";
}

int follow_with_input(Session& session, const pb::Reply& first, const OutputChoice& choice,
                      std::uint32_t last_lines) {
  const pb::JobView& job = first.job();
  Console& console = session.console();
  OutputTail tail(last_lines);
  const auto has_whole_tail = read_tail(session, {job}, {.choice = choice, .tail = &tail});
  if (!has_whole_tail) return report(has_whole_tail.error(), kExitRuntime);

  std::optional<int> left_with;
  const SignalWatch signals(session.loop(), {SIGINT, SIGTERM, SIGHUP},
                            [&](int signal) { left_with = kExitSignalBase + signal; });
  InputFeed input(
      session.loop(), console,
      {.sender = random_id(), .has_terminal = job.has_terminals(), .on_escape = [&] { left_with = 0; }});
  const std::string no_input = has_ended(job.state()) ? "" : why_no_input(job, choice);
  if (!no_input.empty())
    console.note(fmt::format("job {} gets no input from here: {}", JobId{job.id()}, no_input));
  if (no_input.empty() && job.has_terminals() && !has_ended(job.state()) && isatty(STDIN_FILENO) != 0)
    console.note(fmt::format("attached to job {}; Ctrl-] leaves it running", JobId{job.id()}));

  JobOutput output(session, {.follow = true, .input = no_input.empty() ? &input : nullptr, .choice = choice});
  output.go_on_from(tail, {job});
  JobFollower follower(session, [&](const pb::JobView& changed) { output.update(changed); });
  follower.join(first);
  const auto followed = session.run_until([&] {
    return left_with || console.failure() || (follower.ended() && output.finished() && console.idle());
  });
  input.give_terminal_back();
  if (const auto& failure = console.failure()) return report_write_failure(*failure);
  int code = left_with.value_or(kExitRuntime);
  if (!followed) {
    console.note(fmt::format("lost track of job {}: {}", JobId{job.id()}, followed.error().message));
  } else if (!left_with) {
    code = follower.conclude();
    if (code == 0 && (!*has_whole_tail || !output.whole() || console.lost_errors())) code = kExitRuntime;
  } else if (!follower.ended()) {
    console.note(fmt::format("job {} goes on", JobId{job.id()}));
  }
  session.flush(kFlushLimit);
  return code;
}

}  // namespace

int attach_to_job(const Path& config, JobId job, const LogsOptions& options) {
  const auto choice = read_choice(options);
  if (!choice) return report(choice.error(), kExitUsage);
  const auto last_lines = read_number("--tail", options.tail, 0, kMaxTailLines);
  if (!last_lines) return report(last_lines.error(), kExitUsage);
  return with_session(config, [&](Session& session) {
    const auto first = session.call(job_request(job));
    if (const int code = check_reply(first, kExitRuntime); code != 0) return code;
    if (first->job().has_array())
      return report({fmt::format("job {0} is an array, which has no input; use `score logs -f {0}`", job)},
                    kExitUsage);
    if (const auto checked = check_choice(*choice, first->job(), {first->job()}, true); !checked)
      return report(checked.error(), kExitUsage);
    return follow_with_input(session, *first, *choice, last_lines->value_or(kAttachTailLines));
  });
}

}  // namespace sc
