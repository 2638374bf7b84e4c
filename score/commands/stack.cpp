// Implements `score stack`.
#include <ranges>

#include <nlohmann/json.hpp>

#include "libbase/os/random.hpp"
#include "libbase/time/clock.hpp"
#include "libcomm/proto/state_names.hpp"
#include "score/client/option_numbers.hpp"
#include "score/client/report.hpp"
#include "score/client/session.hpp"
#include "score/client/tasks.hpp"
#include "score/commands/commands.hpp"
#include "score/stack/stack_report.hpp"
#include "score/stack/wait_shares.hpp"

namespace sc {
namespace {

// With fewer, chance alone would often name a rank.
constexpr std::uint32_t kLeastSamples = 20;
constexpr std::uint32_t kMostSamples = 1000;
constexpr std::uint64_t kLongestSamplePauseMs = 200;

// Returns the attempt that runs, or else the last that hung.
Result<const pb::Attempt*> choose_stack_attempt(const pb::JobView& job, std::optional<std::uint32_t> number) {
  const JobId id{job.id()};
  if (job.has_array()) return fail(describe_array_refusal(id));
  for (const pb::Attempt& attempt : std::views::reverse(job.attempts())) {
    const bool has_stacks = attempt.closed_unix_ms() == 0 || attempt.has_saved_stacks();
    if (has_stacks && number.value_or(attempt.number()) == attempt.number()) return &attempt;
  }
  if (number) return fail("attempt {} of job {} neither runs nor has hung, so it has no stacks", *number, id);
  return fail("job {} is not running, and no attempt of it has hung, so it has no stacks; its state is {}", id,
              name_of(job.state()));
}

int print_wait_shares(Session& session, const pb::JobView& job, const pb::Attempt& attempt,
                      std::uint32_t samples) {
  if (attempt.closed_unix_ms() != 0 || attempt.has_saved_stacks())
    return report({"--samples needs an attempt that runs"}, kExitFailure);
  WaitShares shares;
  JobStacks stacks;
  for (std::uint32_t taken = 0; taken < samples; ++taken) {
    // The pause varies, or the samples could keep hitting one phase of a regular loop.
    const TimePoint next = boot_now() + std::chrono::milliseconds(random_id() % kLongestSamplePauseMs);
    while (boot_now() < next) session.loop().run_one(next - boot_now());
    stacks = fetch_stacks(session, job, attempt, false);
    if (!stacks.missing.empty()) {
      const auto& [node, why] = *stacks.missing.begin();
      return report({fmt::format("{} gave no stacks, because {}", node, why)}, kExitFailure);
    }
    shares.add(stacks);
  }
  return print_result(shares.text(stacks));
}

int print_stacks(Session& session, const pb::JobView& job, const pb::Attempt& attempt,
                 const StackOptions& options) {
  const JobStacks stacks = fetch_stacks(session, job, attempt, attempt.has_saved_stacks());
  const FoldedStacks folded = fold_stacks(stacks);
  if (stacks.ranks.empty()) return report({join(folded.remarks, "; ")}, kExitFailure);
  const int code = print_result(options.json ? json_line(stacks_json(stacks, folded, options.all))
                                             : stacks_text(stacks, folded, options.all));
  return code == 0 && !stacks.missing.empty() ? kExitRuntime : code;
}

}  // namespace

int show_stacks(const Path& config, JobId job, const StackOptions& options) {
  const auto number = read_number("--attempt", options.attempt, 1);
  if (!number) return report(number.error(), kExitUsage);
  const auto samples = read_number("--samples", options.samples, kLeastSamples, kMostSamples);
  if (!samples) return report(samples.error(), kExitUsage);
  return with_session(config, [&](Session& session) {
    const auto reply = session.call(job_request(job));
    if (const int code = check_reply(reply, kExitFailure); code != 0) return code;
    const auto attempt = choose_stack_attempt(reply->job(), *number);
    if (!attempt) return report(attempt.error(), kExitFailure);
    if (*samples) return print_wait_shares(session, reply->job(), **attempt, **samples);
    return print_stacks(session, reply->job(), **attempt, options);
  });
}

}  // namespace sc
