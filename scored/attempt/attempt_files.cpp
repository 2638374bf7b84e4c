#include "scored/attempt/attempt_files.hpp"

#include <sys/socket.h>
#include <sys/stat.h>

#include "libbase/os/socket_file.hpp"
#include "libcomm/job/roles.hpp"
#include "libcomm/proto/frame.hpp"

namespace sc {

std::string attempt_mark(AttemptId attempt, std::string_view node) {
  return fmt::format("{}@{}", to_string(attempt), node);
}

Path mpi_folder(std::string_view mark, std::uint32_t world) {
  return world == 0 ? fmt::format("/dev/shm/score-{}", mark) : fmt::format("/dev/shm/score-{}-{}", world, mark);
}

void remove_mpi_folders(std::string_view mark) {
  for (std::uint32_t world = 0; world <= kMaxRoles; ++world) remove_tree(mpi_folder(mark, world));
}

AttemptFiles::AttemptFiles(const Path& state_folder, AttemptId attempt)
    : folder_(state_folder / "attempts" / to_string(attempt)),
      output_(state_folder / "output" / to_string(attempt)) {}

std::vector<AttemptId> AttemptFiles::find_all(const Path& state_folder) {
  std::vector<AttemptId> attempts;
  for (const auto& name : list_folder(state_folder / "attempts")) {
    std::uint64_t id = 0;
    std::from_chars(name.data(), name.data() + name.size(), id, 16);
    if (to_string(AttemptId{id}) == name) attempts.push_back(AttemptId{id});
  }
  return attempts;
}

Result<AttemptFiles::Claim> AttemptFiles::claim(const Path& cgroup, const std::string& owner) const {
  for (const Path& folder : {folder_, output_}) {
    mkdir(folder.parent_path().c_str(), 0700);
    if (mkdir(folder.c_str(), 0700) != 0) return fail_errno("cannot make {}", folder.native());
  }
  // The link records the attempt's cgroup, because the next scored may run in a different one.
  if (!cgroup.empty() && symlink(cgroup.c_str(), (folder_ / "cgroup").c_str()) != 0) {
    return fail_errno("cannot write in {}", folder_.native());
  }
  // The owner is stored as a short symbolic link, which takes no disk block and so fits on a full disk.
  if (!owner.empty() && symlink(owner.c_str(), (output_ / "owner").c_str()) != 0)
    return fail_errno("cannot write in {}", output_.native());
  return claim_again();
}

// A link takes no disk block. Without it, the output merely counts as a job's.
void AttemptFiles::mark_as_task() const {
  std::error_code ignored;
  std::filesystem::create_symlink("task", output_ / kTaskMark, ignored);
}

bool AttemptFiles::note_spare_mark(const std::string& mark) const {
  return symlink(mark.c_str(), (folder_ / "spare").c_str()) == 0;
}

std::string AttemptFiles::spare_mark() const { return link_target(folder_ / "spare"); }

Result<AttemptFiles::Claim> AttemptFiles::claim_again() const {
  auto lock = lock_file(folder_ / "lock", 0s);
  if (!lock) return fail(lock.error());
  auto listener = listen_in(folder_, SOCK_STREAM, 16);
  if (!listener) return fail(listener.error());
  return Claim{std::move(*lock), std::move(*listener)};
}

bool AttemptFiles::is_locked() const {
  const auto lock = lock_file(folder_ / "lock", 0s);
  return !lock && lock.error().code == EWOULDBLOCK;
}

Result<Fd> AttemptFiles::connect() const { return connect_in(folder_, SOCK_STREAM); }

Path AttemptFiles::cgroup() const { return link_target(folder_ / "cgroup"); }

std::string AttemptFiles::owner() const { return link_target(output_ / "owner"); }

Result<> AttemptFiles::write_exit(const pb::AttemptReport& report) const {
  return replace_file(folder_ / "exit", report.SerializeAsString());
}

std::optional<pb::AttemptReport> AttemptFiles::read_exit() const {
  pb::AttemptReport report;
  const bool whole = parse_message(read_file(folder_ / "exit").value_or(""), report);
  if (!whole || report.phase() != pb::AttemptReport::ENDED) return {};
  return report;
}

}  // namespace sc
