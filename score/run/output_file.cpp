#include "score/run/output_file.hpp"

#include <fcntl.h>
#include <sys/file.h>

#include "libbase/os/process.hpp"

namespace sc {
namespace {

Path records_folder() {
  const Path state_home = environment_value("XDG_STATE_HOME");
  const Path home = environment_value("HOME");
  return (state_home.empty() ? home / ".local/state" : state_home) / "scorewatch/collectors";
}

// Names the job's record. The time of submission tells apart jobs of different clusters that have the same id.
Path record_of(const pb::JobView& job) {
  return records_folder() / fmt::format("{}-{}", job.id(), job.submitted_unix_ms());
}

}  // namespace

Result<OutputFile> open_output_file(const Path& path) {
  Fd file(open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_APPEND | O_CLOEXEC, 0666));
  if (!file) return fail_errno("cannot write the --output file {}", path.native());
  std::error_code ignored;
  return OutputFile{std::filesystem::absolute(path, ignored), std::move(file)};
}

Result<> prepare_for_output_writer() {
  return make_private_folder(records_folder()).map_error([](const Error& error) {
    return Error{error.message + "; --output needs it, so set XDG_STATE_HOME to a folder that you may write"};
  });
}

Result<> start_output_writer(const Session& session, const pb::JobView& job, const OutputFile& file,
                             bool label) {
  const Path record = record_of(job);
  const auto lock = lock_file(record, 0s);
  if (!lock) return fail(lock.error());
  (void)write_all(lock->get(), file.path.native());
  Words command{own_program(), "collect", std::to_string(job.id()), session.config().file, record};
  if (label) command.emplace_back("--label");
  return spawn(command, {-1, file.fd.get(), file.fd.get(), lock->get()}).map([](pid_t /*writer*/) {});
}

Result<> await_output_writer(const pb::JobView& job) {
  const Path record = record_of(job);
  const auto lock = open_file(record, O_RDONLY);
  if (!lock) return {};
  // This wait is bounded, because the writer's own waits are once the job has ended.
  flock(lock->get(), LOCK_SH);
  const auto file = read_file(record);
  if (!file) return {};
  return fail("{} lacks some of the output of job {}; `score logs {}` prints what the nodes have kept", *file,
              job.id(), job.id());
}

}  // namespace sc
