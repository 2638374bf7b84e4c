#include "score/folders/run_folders.hpp"

#include <fcntl.h>

#include "libbase/os/random.hpp"
#include "libcomm/job/folder_names.hpp"
#include "score/client/report.hpp"
#include "score/client/tasks.hpp"
#include "score/folders/fetch.hpp"
#include "score/folders/send.hpp"

namespace sc {
namespace {

// A task's results go into a folder of their own inside each kept one.
Result<> bring_back(Session& session, JobId job, bool is_private_cluster) {
  pb::Request::FindCopies question;
  question.set_job(raw(job));
  const auto found = find_copies(session, question);
  if (!found) return fail("cannot find the kept folders of job {}: {}", job, found.error().message);

  const pb::Copies& copies = found->job().copies();
  if (copies.has_unsaved()) print_note(unsaved_note(session, found->job()));
  const auto destination = [&](const Path& kept) {
    return is_task(job) ? kept / std::to_string(task_index(job)) : kept;
  };
  const auto fetched =
      copies.has_last() ? fetch_generation(session, *found, copies.last(), destination) : Result<>();
  if (!fetched && is_private_cluster) {
    return fail("cannot bring back the kept folders: {}. They stay {}", fetched.error().message,
                place_on_nodes(session, found->job()));
  }
  if (!fetched) {
    return fail(
        "cannot bring back the kept folders: {}. They are safe on the nodes; use `score fetch {} --to DIR`",
        fetched.error().message, job);
  }
  if (!is_private_cluster) {
    if (copies.has_last()) (void)session.call(control_request(job, pb::Request::ControlJob::NOTE_FETCHED));
  } else if (!copies.has_unsaved()) {
    release_copies(session, *found, found->job().state() == pb::DONE);
  }
  return {};
}

}  // namespace

Result<> prepare_folders(Session& session, const std::optional<Listing>& sent, pb::JobSpec& spec) {
  if (!sent && !spec.has_folders()) return {};
  pb::FolderSpec& folders = *spec.mutable_folders();
  folders.set_key(random_id());
  if (auto done = sent ? send_folder(session, *sent, spec) : Result<>(); !done) return done;

  // A folder that the nodes share with each other, but not with this host, needs copies all the same.
  folders.set_probes_submitter(!spec.detached());
  for (const Path path : folders.kept()) {
    if (spec.detached() || (sent && path.is_relative())) continue;
    std::error_code ignored;
    std::filesystem::create_directories(path, ignored);
    (void)open_file(path / probe_name(folders.key(), kSubmitterProbe), O_WRONLY | O_CREAT);
  }
  return {};
}

void remove_own_probes(const pb::FolderSpec& folders) {
  for (const Path path : folders.kept()) unlink((path / probe_name(folders.key(), kSubmitterProbe)).c_str());
}

Result<> bring_folders_back(const Path& config_file, JobId job, bool is_private_cluster) {
  // The job's own session let go of the watcher when the job ended.
  const auto session = Session::open(config_file, kReplyLimit);
  if (!session) return fail(session.error());
  const auto found = get_with_tasks(**session, job);
  if (!found) return fail("cannot find the kept folders of job {}: {}", job, found.error().message);
  std::size_t missing = 0;
  for (const pb::JobView& task : found->tasks) {
    if (!is_private_cluster && !task.copies().has_last() && !task.copies().has_unsaved()) continue;
    const auto brought = bring_back(**session, JobId{task.id()}, is_private_cluster);
    if (brought) continue;
    ++missing;
    print_note(fmt::format("job {}: {}", JobId{task.id()}, brought.error().message));
  }
  if (missing > 0) return fail("the results of {} are missing here", count_of(missing, "task"));
  return bring_back(**session, job, is_private_cluster);
}

}  // namespace sc
