#include "libcopy/part_store.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#include <algorithm>
#include <cstdlib>
#include <memory>

#include "libbase/os/random.hpp"
#include "libcomm/job/part_names.hpp"

namespace sc {
namespace {

constexpr std::string_view kDraftSuffix = ".draft";
constexpr std::uint64_t kMaxReserveBytes = 1024 * kMiB;
// A sent folder takes objects from those of this many of the user's latest jobs.
constexpr std::size_t kEarlierSends = 8;

std::string to_hex(const ObjectId& id) {
  std::string name;
  for (const char byte : id) name += fmt::format("{:02x}", static_cast<unsigned char>(byte));
  return name;
}

ObjectId from_hex(std::string_view name) {
  ObjectId id;
  for (std::size_t at = 0; at + 2 <= name.size(); at += 2) {
    unsigned char byte = 0;
    std::from_chars(name.data() + at, name.data() + at + 2, byte, 16);
    id += static_cast<char>(byte);
  }
  return id;
}

// A copy for another host is seldom read, so it should not push the job's own files out of memory. Writing it
// straight to the disk also takes a fraction of the CPU time. That needs whole, aligned pages.
Result<> write_past_cache(const Fd& file, std::string_view bytes) {
  const auto page = static_cast<std::size_t>(getpagesize());
  const std::size_t padded = ((bytes.size() / page) + 1) * page;
  const std::unique_ptr<char, void (*)(void*)> blocks(static_cast<char*>(std::aligned_alloc(page, padded)),
                                                      std::free);
  if (!blocks) throw std::bad_alloc();
  std::fill(std::ranges::copy(bytes, blocks.get()).out, blocks.get() + padded, '\0');
  // On a file system that refuses this, the write goes through the cache.
  fcntl(file.get(), F_SETFL, O_DIRECT);
  if (auto written = write_all(file.get(), {blocks.get(), padded}); !written) return written;
  if (ftruncate(file.get(), static_cast<off_t>(bytes.size())) != 0) return fail_errno("cannot cut a file");
  return {};
}

Result<> sync_file(const Path& path) {
  const auto file = open_file(path, O_RDONLY | O_NONBLOCK);
  if (!file) return fail(file.error());
  if (fsync(file->get()) != 0) return fail_errno("cannot write {}", path.native());
  return {};
}

}  // namespace

// A twentieth of the disk, up to 1 GiB, is left for the job and for the daemons' own state.
bool is_nearly_full(const Path& folder) {
  struct statvfs disk{};
  if (statvfs(folder.c_str(), &disk) != 0) return false;
  return disk.f_bavail * disk.f_frsize < std::min(disk.f_blocks * disk.f_frsize / 20, kMaxReserveBytes);
}

void remove_own_tree(const Path& path) {
  namespace fs = std::filesystem;
  std::error_code error;
  for (fs::recursive_directory_iterator at(path, error), end; !error && at != end; at.increment(error)) {
    if (fs::is_directory(at->symlink_status(error))) chmod(at->path().c_str(), S_IRWXU);
  }
  remove_tree(path);
}

Path PartStore::folder_of(const std::string& part) const {
  if (is_writing(part)) return draft_;
  return access((parts() / part).c_str(), F_OK) == 0 ? parts() / part : fresh_folder_of(part);
}

std::vector<Path> PartStore::find_sources(const std::string& part) const {
  std::multimap<std::filesystem::file_time_type, Path, std::greater<>> by_age;
  const auto consider = [&](const Path& source) {
    std::error_code missing;
    const auto written = std::filesystem::last_write_time(source, missing);
    if (!missing) by_age.emplace(written, source);
  };
  if (part == kSentPart) {
    for (const std::string& job : list_folder(folder_.parent_path()))
      consider(folder_.parent_path() / job / "parts" / kSentPart);
    while (by_age.size() > kEarlierSends) by_age.erase(std::prev(by_age.end()));
  } else {
    for (const std::string& name : list_folder(parts())) {
      if (is_part_name(name)) consider(parts() / name);
    }
  }
  std::vector<Path> sources;
  for (const auto& entry : by_age) sources.push_back(entry.second);
  return sources;
}

Result<> PartStore::begin(const std::string& part, Flush flush) {
  abandon();
  flush_ = flush;
  draft_part_ = part;
  // Two hosts may bring the same part at once, so each draft has a name of its own.
  draft_ = parts() / fmt::format("{}{}-{:x}", part, kDraftSuffix, random_id());
  sources_ = find_sources(part);
  return make_private_folder(draft_);
}

bool PartStore::add_known(const ObjectId& id) const {
  const std::string name = to_hex(id);
  const Path target = draft_ / name;
  if (access(target.c_str(), F_OK) == 0) return true;
  return std::ranges::any_of(
      sources_, [&](const Path& source) { return link((source / name).c_str(), target.c_str()) == 0; });
}

Result<> PartStore::add(const ObjectId& id, std::string_view encoded) const {
  if (is_nearly_full(folder_)) {
    return fail("the disk under {} is nearly full; free some space, or set cluster.copy_dir",
                folder_.parent_path().parent_path().native());
  }
  // A file that exists may be shared with other parts, and so is never written again.
  const auto file = open_file(draft_ / to_hex(id), O_WRONLY | O_CREAT | O_EXCL);
  if (!file && file.error().code == EEXIST) return {};
  if (!file) return fail(file.error());
  const auto written =
      flush_ == Flush::kAtOnce ? write_past_cache(*file, encoded) : write_all(file->get(), encoded);
  if (!written) return fail("cannot write in {}: {}", parts().native(), errno_text(written.error().code));
  return {};
}

Result<> PartStore::show_fresh() {
  const Path fresh = fresh_folder_of(draft_part_);
  remove_tree(fresh);
  if (rename(draft_.c_str(), fresh.c_str()) != 0) return fail_errno("cannot rename {}", draft_.native());
  draft_ = fresh;
  return {};
}

Result<> PartStore::seal(const std::function<void()>& tick) {
  const Words names = list_folder(draft_);
  std::vector<Path> new_objects;
  for (const std::string& name : names) {
    // An object with a second link came from a sealed part, and is durable already.
    std::error_code error;
    if (std::filesystem::hard_link_count(draft_ / name, error) != 1) continue;
    new_objects.push_back(draft_ / name);
    // All of them are started first, since waiting for each in turn would leave the disk idle.
    if (const auto file = open_file(draft_ / name, O_RDONLY | O_NONBLOCK))
      sync_file_range(file->get(), 0, 0, SYNC_FILE_RANGE_WRITE);
    tick();
  }
  for (const Path& object : new_objects) {
    if (auto synced = sync_file(object); !synced) return synced;
    tick();
  }
  if (auto synced = sync_file(draft_); !synced) return synced;
  const Path sealed = parts() / draft_part_;
  if (rename(draft_.c_str(), sealed.c_str()) != 0) {
    if (errno != ENOTEMPTY && errno != EEXIST) return fail_errno("cannot rename {}", draft_.native());
    // The part has come before. Objects are named by their content, so adding to it does no harm.
    for (const std::string& name : names) {
      if (rename((draft_ / name).c_str(), (sealed / name).c_str()) != 0)
        return fail_errno("cannot add to {}", sealed.native());
    }
  }
  abandon();
  for (const Path& folder : {sealed, parts(), folder_, folder_.parent_path()}) {
    if (auto synced = sync_file(folder); !synced) return synced;
  }
  return {};
}

void PartStore::abandon() {
  if (!draft_part_.empty() && !awaits_seal()) remove_tree(draft_);
  draft_part_.clear();
}

bool PartStore::has(const std::string& part) const {
  return access((parts() / part).c_str(), F_OK) == 0 || access(fresh_folder_of(part).c_str(), F_OK) == 0;
}

Result<std::string> PartStore::get(const std::string& part, const ObjectId& id) const {
  const auto open_object = [&] {
    return open_file(folder_of(part) / to_hex(id), O_RDONLY | O_NOFOLLOW | O_NONBLOCK);
  };
  // A fresh part may be sealed, and so renamed, at any moment.
  auto file = open_object();
  if (!file) file = open_object();
  if (!file && file.error().code == ENOENT) return fail("the copy in {} has gone", folder_.native());
  if (!file) return fail(file.error());
  std::string encoded(std::min<std::size_t>(lseek(file->get(), 0, SEEK_END), 2 * kMaxObjectBytes), '\0');
  if (pread(file->get(), encoded.data(), encoded.size(), 0) < 0)
    return fail_errno("cannot read the copy in {}", folder_.native());
  return encoded;
}

std::vector<ObjectId> PartStore::objects_of(const std::string& part) const {
  std::vector<ObjectId> ids;
  for (const std::string& name : list_folder(folder_of(part))) ids.push_back(from_hex(name));
  return ids;
}

void PartStore::prune(const pb::Retention& retention) const {
  for (const std::string& name : list_folder(parts())) {
    if (is_obsolete(name.substr(0, name.find('.')), retention)) remove_tree(parts() / name);
  }
}

void PartStore::expect_results() const { (void)open_file(folder_ / "keeps", O_WRONLY | O_CREAT | O_NONBLOCK); }

bool PartStore::has_results() const {
  if (access((folder_ / "keeps").c_str(), F_OK) == 0) return true;
  return std::ranges::any_of(list_folder(parts()), [](const std::string& name) {
    return !name.starts_with(kSentPart) && name.find(kDraftSuffix) == std::string::npos;
  });
}

void PartStore::release() const { (void)open_file(folder_ / "released", O_WRONLY | O_CREAT | O_NONBLOCK); }

void PartStore::withdraw_release() const { unlink((folder_ / "released").c_str()); }

std::optional<std::filesystem::file_time_type> PartStore::released_at() const {
  std::error_code missing;
  const auto when = std::filesystem::last_write_time(folder_ / "released", missing);
  return missing ? std::nullopt : std::optional(when);
}

void PartStore::drop_results(const Words& fetched) const {
  for (const std::string& name : list_folder(parts())) {
    if (name != kSentPart) remove_tree(parts() / name);
  }
  if (!has(kSentPart)) return remove_tree(folder_);
  std::error_code error;
  const Path work = std::filesystem::canonical(folder_ / "work", error);
  if (error) return;
  for (const std::string& path : fetched) {
    // Only a path that leads straight down, through no link, is the same in its canonical form.
    if (Path(path).is_relative() && std::filesystem::canonical(work / path, error) == work / path)
      remove_own_tree(work / path);
  }
}

}  // namespace sc
