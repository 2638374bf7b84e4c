#include "libcopy/tree_writer.hpp"

#include <fcntl.h>
#include <sys/file.h>

#include <array>
#include <ranges>
#include <thread>

#include "libbase/time/clock.hpp"
#include "libcopy/part_builder.hpp"

namespace sc {
namespace {

constexpr mode_t kPermissionBits = 07777;
constexpr Duration kTurnLimit = 1h;

// Returns whether the file or link that is there has the entry's content. As for rsync, the same size and date
// say so, and spare a restart from reading the whole folder. But a power cut can leave both on a file whose
// content never reached the disk, so a file from before the last boot is read.
bool has_content(FileTree& tree, const FileState& found, const pb::Entry& entry, const TreeSource& source) {
  if ((found.mode & S_IFMT) != (entry.mode() & S_IFMT) || found.size != entry.size()) return false;
  const bool is_from_this_boot =
      Duration(found.changed) > wall_now().time_since_epoch() - boot_now().time_since_epoch();
  if (found.is_file() && found.modified == entry.modified() && is_from_this_boot) return true;
  PartBuilder hasher(
      [&](const ObjectId& /*id*/, std::string_view /*content*/) { return source.reader.tick(); });
  const auto read = hasher.read(tree, entry.path(), found, Rigour::kAsListed);
  return read && (*read)->content() == entry.content();
}

class TreeWriter {
 public:
  TreeWriter(FileTree& tree, const TreeSource& source, Aside& aside)
      : tree_(tree),
        source_(source),
        aside_(aside),
        staging_(tree.root() / fmt::format("{}arriving", kOwnFilePrefix)) {}
  ~TreeWriter() { remove_tree(staging_); }

  // Finds what is missing, and makes an empty file or the link for each in the staging folder.
  Result<> plan(const EntryMap& wanted) {
    remove_tree(staging_);
    if (auto made = make_private_folder(staging_); !made) return made;
    for (const auto& [path, chosen] : wanted) {
      if (!tree_.holds(path)) continue;
      const pb::Entry& entry = *chosen.entry;
      if (auto going = source_.reader.tick(); !going) return going;
      const auto found = tree_.state_of(path);
      const bool is_there =
          found && (S_ISDIR(entry.mode()) ? found->is_folder() : has_content(tree_, *found, entry, source_));
      steps_.push_back({&entry, found, is_there});
      if (is_there || S_ISDIR(entry.mode())) continue;
      if (auto staged = stage(chosen, steps_.size() - 1); !staged) return staged;
    }
    return {};
  }

  Result<> receive() {
    for (const auto& [part, uses] : uses_) {
      std::vector<ObjectId> ids;
      for (const auto& use : uses) ids.push_back(use.first);
      const auto sink = [this, &of_part = uses](const ObjectId& id, std::string_view content) {
        return write_object(of_part.at(id), content);
      };
      if (auto read = source_.reader.read(source_.parts[static_cast<int>(part)], ids, sink); !read) return read;
    }
    return {};
  }

  Result<> install(const Listing& unwanted) {
    for (const Step& step : steps_) {
      if (!step.found || !step.found->is_folder()) continue;
      make_writable(step.entry->path(), *step.found);
      // A folder that gives way to a file goes whole, before any of its files could go one by one.
      if (auto taken = step.is_there ? Result<>() : aside_.take(tree_, step.entry->path()); !taken)
        return taken;
    }
    for (const auto& [path, state] : unwanted) {
      // It has gone already if its folder was moved.
      if (!tree_.holds(path) || !tree_.state_of(path)) continue;
      if (auto taken = move_aside(path, state); !taken) return taken;
    }
    for (std::size_t number = 0; number < steps_.size(); ++number) {
      if (auto placed = place(number); !placed) return placed;
      // Once the folder has begun to change, nothing calls that off.
      (void)source_.reader.tick();
    }
    // Folders get their modes last, and from the inside out, since one may be read-only.
    for (const Step& step : std::views::reverse(steps_)) set_attributes(step);
    return {};
  }

 private:
  struct Step {
    const pb::Entry* entry;
    std::optional<FileState> found;
    bool is_there;
  };
  // An extent of the file of one step.
  using Use = std::pair<std::size_t, const pb::Extent*>;

  Path staged_path(std::size_t step) const { return staging_ / std::to_string(step); }
  tl::unexpected<Error> write_failure(std::size_t step) const {
    const int code = errno;
    return fail(Error{
        fmt::format("cannot write {}: {}", tree_.shown(steps_[step].entry->path()), errno_text(code)), code});
  }

  Result<> stage(const PartEntry& chosen, std::size_t step) {
    const pb::Entry& entry = *chosen.entry;
    if (S_ISLNK(entry.mode())) {
      if (symlink(entry.content().c_str(), staged_path(step).c_str()) != 0) return write_failure(step);
      return {};
    }
    const Fd file(open(staged_path(step).c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR));
    if (!file || ftruncate(file.get(), static_cast<off_t>(entry.size())) != 0) return write_failure(step);
    for (const pb::Extent& extent : entry.extents()) {
      uses_[chosen.part][extent.object()].emplace_back(step, &extent);
      source_.progress.total += extent.length();
    }
    return {};
  }

  Result<> write_object(const std::vector<Use>& uses, std::string_view content) const {
    for (const auto& [step, extent] : uses) {
      if (std::size_t{extent->object_offset()} + extent->length() > content.size())
        return fail("the copy of {} is damaged", tree_.shown(steps_[step].entry->path()));
      const Fd file(open(staged_path(step).c_str(), O_WRONLY | O_NOFOLLOW | O_CLOEXEC));
      if (!file || lseek(file.get(), static_cast<off_t>(extent->offset()), SEEK_SET) < 0 ||
          !write_all(file.get(), content.substr(extent->object_offset(), extent->length())))
        return write_failure(step);
      source_.progress.done += extent->length();
    }
    return {};
  }

  void make_writable(const std::string& path, const FileState& folder) {
    const auto parent = tree_.open_parent(path);
    if (parent && (folder.mode & S_IRWXU) != S_IRWXU)
      fchmodat(*parent, std::string(name_of_file(path)).c_str(), (folder.mode & kPermissionBits) | S_IRWXU, 0);
  }

  // A folder can be moved only if it is writable.
  Result<> move_aside(const std::string& path, const FileState& state) {
    if (state.is_folder()) make_writable(path, state);
    return aside_.take(tree_, path);
  }

  Result<> place(std::size_t number) {
    const Step& step = steps_[number];
    if (step.is_there) return {};
    const std::string& path = step.entry->path();
    // The user may have made a file there while the copy was on its way.
    if (const auto found = tree_.state_of(path)) {
      if (auto taken = move_aside(path, *found); !taken) return taken;
    }
    const auto parent = tree_.open_parent(path);
    if (!parent) return fail(parent.error());
    const std::string name(name_of_file(path));
    const int outcome = S_ISDIR(step.entry->mode())
                            ? mkdirat(*parent, name.c_str(), S_IRWXU)
                            : renameat(AT_FDCWD, staged_path(number).c_str(), *parent, name.c_str());
    if (outcome != 0) return write_failure(number);
    return {};
  }

  // A failure is ignored, since some file systems have no modes, and the content is what matters.
  void set_attributes(const Step& step) {
    const pb::Entry& entry = *step.entry;
    const bool is_right = step.is_there && step.found && step.found->is_file() &&
                          step.found->mode == entry.mode() && step.found->modified == entry.modified();
    if (is_right) return;
    const auto parent = tree_.open_parent(entry.path());
    if (!parent) return;
    const std::string name(name_of_file(entry.path()));
    if (!S_ISLNK(entry.mode())) fchmodat(*parent, name.c_str(), entry.mode() & kPermissionBits, 0);
    if (S_ISDIR(entry.mode())) return;
    const Duration modified(entry.modified());
    const auto seconds = std::chrono::floor<std::chrono::seconds>(modified);
    const std::array<timespec, 2> times{{{0, UTIME_OMIT}, {seconds.count(), (modified - seconds).count()}}};
    utimensat(*parent, name.c_str(), times.data(), AT_SYMLINK_NOFOLLOW);
  }

  FileTree& tree_;
  const TreeSource& source_;
  Aside& aside_;
  Path staging_;
  std::vector<Step> steps_;
  std::map<std::size_t, std::map<ObjectId, std::vector<Use>>> uses_;  // By part, and then by object.
};

}  // namespace

Result<> write_tree(FileTree& tree, const EntryMap& wanted, const Listing& unwanted, const TreeSource& source,
                    Aside& aside) {
  std::error_code error;
  std::filesystem::create_directories(tree.root(), error);
  if (error) return fail("cannot make the folder {}: {}", printable(tree.root().native()), error.message());
  // Some of a job's nodes may share the folder. They then take turns, and the second finds nothing to do.
  const auto root = open_file(tree.root(), O_RDONLY | O_DIRECTORY);
  if (!root) return fail(root.error());
  const TimePoint deadline = boot_now() + kTurnLimit;
  while (flock(root->get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    if (boot_now() > deadline)
      return fail("another process has held a lock on {} for {}", printable(tree.root().native()),
                  format_duration(kTurnLimit));
    if (auto going = source.reader.tick(); !going) return going;
    std::this_thread::sleep_for(10ms);
  }
  TreeWriter writer(tree, source, aside);
  return writer.plan(wanted).and_then([&] { return writer.receive(); }).and_then([&] {
    return writer.install(unwanted);
  });
}

}  // namespace sc
