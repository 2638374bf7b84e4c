// Implements `score fetch` and `score keep`.
#include <array>

#include "libbase/ids.hpp"
#include "libbase/os/abstract_socket.hpp"
#include "libbase/os/process.hpp"
#include "libcomm/job/folder_names.hpp"
#include "libcomm/proto/arrays.hpp"
#include "libcomm/proto/copy_states.hpp"
#include "libcomm/proto/state_names.hpp"
#include "score/client/report.hpp"
#include "score/client/tasks.hpp"
#include "score/commands/commands.hpp"
#include "score/folders/fetch.hpp"
#include "score/folders/kept_paths.hpp"

namespace sc {
namespace {

// A running job may replace the generation that is being fetched.
constexpr int kFetchTries = 3;

Result<> check_fetchable(const pb::JobView& job, bool previous) {
  const pb::Copies& copies = job.copies();
  if (copies.folders().kept().empty())
    return fail("job {} was run without --keep, so it has nothing to fetch", JobId{job.id()});
  if (!makes_generations(copies))
    return fail("job {} has no copies, because all its nodes see {}; take it from there", JobId{job.id()},
                join(shared_paths(copies), ", "));
  if (!copies.has_last()) {
    return fail("job {} has {}{}", JobId{job.id()},
                has_ended(job.state()) ? "ended with no generation" : "no generation yet",
                copies.trouble().empty() ? "" : ": " + copies.trouble());
  }
  if (previous && !copies.has_previous())
    return fail("job {} has only one generation; leave out --previous", JobId{job.id()});
  return {};
}

// Each kept folder goes under its own name in `to`, and then into `below` if that is not empty.
int fetch_into(Session& session, JobId job, const Path& to, const Path& below, bool previous) {
  pb::Request::FindCopies question;
  question.set_job(raw(job));
  for (int tries = 1;; ++tries) {
    const auto found = find_copies(session, question);
    if (!found) return report(found.error(), kExitFailure);
    const pb::Copies& copies = found->job().copies();
    if (copies.has_unsaved()) print_note(unsaved_note(session, found->job()));
    if (const auto fetchable = check_fetchable(found->job(), previous); !fetchable)
      return report(fetchable.error(), kExitFailure);
    const pb::Generation& generation = previous ? copies.previous() : copies.last();
    const auto fetched = fetch_generation(session, *found, generation, [&](const Path& kept) {
      const Path folder = kept == "." ? to : to / fetched_name(kept);
      return below.empty() ? folder : folder / below;
    });
    const bool is_over = has_ended(found->job().state());
    if (!fetched && !is_over && fetched.error().code == 0 && tries < kFetchTries) continue;
    if (!fetched)
      return report({fmt::format("cannot fetch job {}: {}", job, fetched.error().message)}, kExitFailure);
    if (!copies.shared().empty())
      print_note(fmt::format("{} has no copies, as all nodes see it", join(shared_paths(copies), ", ")));
    if (is_over && !previous) (void)session.call(control_request(job, pb::Request::ControlJob::NOTE_FETCHED));
    return print_result(fmt::format("fetched generation {} of job {} to {}\n", generation.number(), job,
                                    printable(to.native())));
  }
}

int fetch_job(Session& session, JobId id, const Path& to, bool previous) {
  const auto found = get_with_tasks(session, id);
  if (!found) return report(found.error(), kExitFailure);
  if (!found->job.has_array() || found->job.copies().folders().kept().empty())
    return fetch_into(session, id, to, {}, previous);
  std::optional<int> code;
  std::uint32_t skipped = task_count(found->job.array().spec());
  for (const pb::JobView& task : found->tasks) {
    if (!task.copies().has_last() && !task.copies().has_unsaved()) continue;
    --skipped;
    const JobId one{task.id()};
    code = std::max(code.value_or(0), fetch_into(session, one, to, std::to_string(task_index(one)), previous));
  }
  if (code && skipped > 0)
    print_note(fmt::format("there is nothing to fetch of {}; `score list {}` shows how they stand",
                           count_of(skipped, "other task"), id));
  return code ? *code : report({fmt::format("no task of job {} has a generation", id)}, kExitFailure);
}

}  // namespace

int fetch_folders(const Path& config, JobId job, const FetchOptions& options) {
  if (options.discard && (options.to || options.previous))
    return report({"--discard fetches nothing, so give it without --to and --previous"}, kExitUsage);
  if (options.to && options.to->empty()) return report({"--to is empty; give a folder"}, kExitUsage);
  return with_session(config, [&](Session& session) {
    if (options.discard)
      return print_reply(session.call(control_request(job, pb::Request::ControlJob::DISCARD)));
    return fetch_job(session, job, options.to.value_or("."), options.previous);
  });
}

int keep_now() {
  const std::string mark = environment_value("SCORE_ATTEMPT");
  if (mark.empty()) return report({"`score keep` is for a rank to call, in a job that has --keep"}, kExitUsage);
  const Fd copier(socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0));
  if (!AbstractName(keep_socket_name(mark)).connect(copier.get()))
    return report({"this job keeps no folder; run it with --keep DIR"}, kExitUsage);
  // The wait ends with the attempt at the latest, which kills the other end.
  std::array<char, 8 * kKiB> buffer{};
  const ssize_t count = recv(copier.get(), buffer.data(), buffer.size(), 0);
  if (count <= 0) return report({"no generation was made: the attempt is ending"}, kExitFailure);
  const std::string_view answer(buffer.data(), static_cast<std::size_t>(count));
  return answer == kKeepSucceeded ? 0
                                  : report({fmt::format("no generation was made: {}", answer)}, kExitFailure);
}

}  // namespace sc
