#include "scwatch/store/store_checks.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <set>

#include "libbase/ids.hpp"
#include "libcomm/proto/arrays.hpp"
#include "libcomm/proto/state_names.hpp"

namespace sc {
namespace {

bool is_whole(const pb::JobView& job, const pb::Batch& all) {
  const JobId id{job.id()};
  const std::uint64_t number = raw(whole_job(id));
  if (number == 0 || number > all.cluster().last_job() || !pb::JobState_IsValid(job.state())) return false;
  if (has_ended(job.state())) return true;
  // A task has its array's spec.
  const auto spec = all.specs().find(number);
  if (spec == all.specs().end() || spec->second.ranks() == 0) return false;
  if (job.has_array() && !check_array(job.array().spec())) return false;
  if (is_task(id) && !position_of(spec->second.array(), task_index(id))) return false;
  if (spec->second.argv().empty() && spec->second.roles().empty()) return false;
  return job.attempts().empty() ? job.state() == pb::QUEUED : !job.attempts().rbegin()->plan().empty();
}

}  // namespace

Result<> check_records(const pb::Batch& all) {
  int unfinished = 0;
  std::set<std::uint64_t> open_attempts;
  std::set<std::uint64_t> present;
  std::set<std::uint64_t> needed;
  for (const auto& job : all.jobs()) {
    const JobId id{job.view().id()};
    if (!is_whole(job.view(), all)) return fail("job {} is damaged", id);
    present.insert(job.view().id());
    if (has_ended(job.view().state())) continue;
    needed.insert(job.awaited().begin(), job.awaited().end());
    if (!is_task(id)) ++unfinished;
    if (job.view().state() == pb::QUEUED) continue;
    const std::uint64_t attempt = job.view().attempts().rbegin()->id();
    if (open_attempts.contains(attempt)) return fail("job {} is damaged", id);
    open_attempts.insert(attempt);
  }
  if (all.specs_size() != unfinished || !std::ranges::includes(present, needed))
    return fail("the row of a job is missing");
  for (const auto& node : all.nodes()) {
    if (node.name().empty()) return fail("the row of a node is damaged");
  }
  for (std::uint64_t last = 0; const auto& event : all.events()) {
    if (event.seq() <= last || event.seq() > all.cluster().last_event())
      return fail("the event after number {} is damaged", last);
    last = event.seq();
  }
  return {};
}

StoreWitness::StoreWitness(const Path& store)
    : path_(store.native() + "-version"),
      version_at_start_(parse_number<std::uint64_t>(trim(read_file(path_, kKiB).value_or(""))).value_or(0)) {}

Result<> StoreWitness::check(std::uint64_t loaded_version) const {
  if (loaded_version >= version_at_start_) return {};
  return fail(
      "it has lost its last {}: it was cut short, or is an older copy (to go on without them, delete {})",
      count_of(version_at_start_ - loaded_version, "commit"), path_.native());
}

void StoreWitness::note(std::uint64_t version) {
  if (!file_) file_ = open_file(path_, O_WRONLY | O_CREAT).value_or(Fd());
  // The number is padded, so that each write replaces the last. If the write fails, the witness is merely
  // behind.
  const std::string text = fmt::format("{:20}\n", version);
  [[maybe_unused]] const ssize_t ignored = pwrite(file_.get(), text.data(), text.size(), 0);
}

void StoreWitness::start_over(std::uint64_t version) {
  file_.reset();
  remove_tree(path_);
  note(version);
}

StoreFiles::StoreFiles(const Path& store)
    : store_{store}, log_{store.native() + "-wal"}, lock_{store.parent_path() / "lock"} {
  lock_.last = look_at(lock_.path);
}

std::optional<StoreFiles::Sighting> StoreFiles::look_at(const Path& path) {
  struct stat info{};
  if (stat(path.c_str(), &info) != 0) return {};
  const Duration changed = std::chrono::seconds(info.st_mtim.tv_sec) + Duration(info.st_mtim.tv_nsec);
  return Sighting{{info.st_dev, info.st_ino}, {info.st_size, changed.count()}};
}

bool StoreFiles::Watched::has_gone() const {
  const auto now = look_at(path);
  return last && (!now || now->identity != last->identity);
}

std::string StoreFiles::find_loss() const {
  for (const Watched* file : {&store_, &log_, &lock_}) {
    if (!file->last) continue;
    const auto now = look_at(file->path);
    if (!now) return file->path.native() + " was deleted or moved";
    if (now->identity != file->last->identity) return file->path.native() + " was replaced";
    if (file != &lock_ && now->size_and_time != file->last->size_and_time)
      return file->path.native() + " was changed by another program";
  }
  return {};
}

void StoreFiles::accept_own_writes() {
  for (Watched* file : {&store_, &log_}) {
    const auto now = look_at(file->path);
    if (now && (!file->last || now->identity == file->last->identity)) file->last = now;
  }
}

void StoreFiles::adopt_store() {
  store_.last = look_at(store_.path);
  log_.last.reset();
}

Result<std::optional<Path>> StoreFiles::reclaim_folder() {
  const Path folder = store_.path.parent_path();
  if (!lock_.last || lock_.has_gone()) {
    auto lock = claim_state_folder(folder);
    if (!lock) return fail(lock.error());
    retaken_lock_ = std::move(*lock);
    lock_.last = look_at(lock_.path);
  }
  if (!store_.has_gone() || !look_at(store_.path)) return std::nullopt;

  std::string aside = folder / "displaced.XXXXXX";
  if (mkdtemp(aside.data()) == nullptr) return fail_errno("cannot make a folder in {}", folder.native());
  const auto move_aside = [&](const Path& file) {
    return rename(file.c_str(), (aside / file.filename()).c_str()) == 0 || errno == ENOENT;
  };
  // The log goes along only if it is not our own, which would damage the other store.
  bool moved = move_aside(store_.path);
  if (moved && log_.has_gone()) moved = move_aside(log_.path);
  if (!moved) {
    const auto failure = fail_errno("cannot move the other store to {}", aside);
    rmdir(aside.c_str());
    return failure;
  }
  return aside;
}

}  // namespace sc
