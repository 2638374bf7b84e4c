#include "scored/copier/restore.hpp"

#include <fcntl.h>

#include "libbase/ids.hpp"
#include "libcomm/job/part_names.hpp"
#include "scored/attempt/copy_area.hpp"

namespace sc {
namespace {

class Restorer {
 public:
  Restorer(JobFolders& folders, const StoreAccess& access, CopyProgress& progress)
      : folders_(folders),
        plan_(folders.launch.copies()),
        progress_(progress),
        store_(folders.home),
        sent_access_(access),
        reader_(access, plan_.holders(), &store_),
        sent_reader_(sent_access_, plan_.holders(), &store_),
        occasion_(fmt::format("job-{}-attempt-{}", JobId{folders.launch.job_id()}, folders.attempt())) {
    if (const std::uint64_t key = folders.launch.spec().folders().sent_key(); key != 0) sent_access_.key = key;
  }

  Result<Words> run() {
    if (auto sent = plan_.has_sent() ? restore_sent() : Result<>(); !sent) return fail(sent.error());
    const auto kept = plan_.has_start() ? restore_generation() : restore_beginning();
    return kept.map([this] { return notes_; });
  }

 private:
  // The node keeps the sent part too. It can then serve a later attempt, and the next --send moves less.
  Result<pb::Manifest> get_sent_part() {
    std::vector<ObjectId> objects;
    auto manifest = sent_reader_.read_manifest(plan_.sent(), &objects);
    if (!manifest || store_.has(kSentPart)) return manifest;
    if (auto begun = store_.begin(kSentPart); !begun) return fail(begun.error());
    std::set<ObjectId> all(objects.begin(), objects.end());
    for (const pb::Entry& entry : manifest->entries()) {
      for (const pb::Extent& extent : entry.extents()) all.insert(extent.object());
    }
    std::erase_if(all, [this](const ObjectId& id) { return store_.add_known(id); });
    progress_.total += all.size() * kMaxObjectBytes;
    const auto keep = [this](const ObjectId& id, std::string_view content) {
      progress_.done += kMaxObjectBytes;
      return store_.add(id, encode_object(content));
    };
    const auto sealed = sent_reader_.read(plan_.sent(), {all.begin(), all.end()}, keep).and_then([this] {
      return store_.seal([this] { (void)reader_.tick(); });
    });
    store_.abandon();
    return sealed.and_then([&] { return std::move(manifest); });
  }

  Result<> restore_sent() {
    if (!folders_.kept.empty()) store_.expect_results();
    auto manifest = get_sent_part();
    if (!manifest) return fail(manifest.error());
    std::vector<pb::Manifest> manifests;
    manifests.push_back(std::move(*manifest));
    EntryMap wanted = merge_parts(manifests).entries;
    FileTree work(work_folder_in(folders_.home), 0);
    Listing found;
    if (auto listed = work.list(found); !listed) return listed;

    // A generation has the last word on the kept folders, so this leaves them as they are.
    for (const Path kept : folders_.launch.spec().folders().kept()) {
      if (!plan_.has_start() || kept.is_absolute()) continue;
      const std::string inside = work.path_for(kept == "." ? "" : kept.native() + "/");
      std::erase_if(wanted, [&](const auto& entry) { return entry.first.starts_with(inside); });
      std::erase_if(found, [&](const auto& entry) {
        return entry.first.starts_with(inside) || inside.starts_with(entry.first + "/");
      });
    }
    google::protobuf::RepeatedPtrField<pb::Part> parts;
    *parts.Add() = plan_.sent();
    Aside aside(folders_.home / "aside" / occasion_);
    return make_equal(work, wanted, std::move(found), {sent_reader_, parts, progress_}, aside);
  }

  Result<> restore_generation() {
    std::vector<pb::Manifest> manifests;
    for (const pb::Part& part : plan_.start().parts()) {
      auto manifest = reader_.read_manifest(part);
      if (!manifest) return fail(manifest.error());
      manifests.push_back(std::move(*manifest));
    }
    const EntryMap wanted = merge_parts(manifests).entries;
    for (KeptFolder& folder : folders_.kept) {
      Listing found;
      if (auto listed = folder.tree.list(found); !listed) return listed;
      if (auto made = write_kept(folder, wanted, std::move(found)); !made) return made;
      if (auto listed = folder.tree.list(folders_.inherited); !listed) return listed;
    }
    for (const auto& [path, state] : folders_.inherited) {
      const auto entry = wanted.find(path);
      if (entry != wanted.end()) folders_.known[path] = {state, *entry->second.entry};
    }
    return {};
  }

  // With no generation yet, an attempt begins with what the first one on this node found.
  Result<> restore_beginning() {
    for (std::size_t index = 0; KeptFolder & folder : folders_.kept) {
      Listing found;
      if (auto listed = folder.tree.list(folder.is_private ? folders_.inherited : found); !listed)
        return listed;
      const Path record = folders_.home / fmt::format("found-{}", index);
      ++index;
      const auto first = folder.is_private ? pb::Manifest() : recall_first_listing(record, found);
      if (!first) return fail(first.error());
      for (const pb::Entry& entry : first->entries()) {
        const auto state = found.find(entry.path());
        if (state != found.end() && state->second.size == entry.size() &&
            state->second.modified == entry.modified())
          found.erase(state);
      }
      if (auto made = write_kept(folder, {}, std::move(found)); !made) return made;
    }
    return {};
  }

  // Returns the listing that was recorded in this file, after recording `found` if there is none.
  static Result<pb::Manifest> recall_first_listing(const Path& record, const Listing& found) {
    pb::Manifest first;
    if (const auto bytes = read_file(record, 1024 * kMiB); bytes && parse_message(*bytes, first)) return first;
    for (const auto& [path, state] : found) {
      pb::Entry& entry = *first.add_entries();
      entry.set_path(path);
      entry.set_size(state.size);
      entry.set_modified(state.modified);
    }
    // If a power cut left the record empty, the user's own files would look like a torn save.
    const Path draft = record.native() + ".new";
    const auto file = open_file(draft, O_WRONLY | O_CREAT | O_TRUNC);
    if (!file) return fail(file.error());
    if (!write_all(file->get(), first.SerializeAsString()) || fsync(file->get()) != 0 ||
        rename(draft.c_str(), record.c_str()) != 0)
      return fail_errno("cannot write {}", record.native());
    return first;
  }

  Result<> write_kept(KeptFolder& folder, const EntryMap& wanted, Listing found) {
    const Path& root = folder.tree.root();
    Aside aside(folder.is_private ? folders_.home / "aside" / occasion_ / root.filename()
                                  : aside_folder_for(root) / occasion_);
    auto made =
        make_equal(folder.tree, wanted, std::move(found), {reader_, plan_.start().parts(), progress_}, aside);
    if (aside.taken() > 0) {
      notes_.push_back(fmt::format("on {}, {} that the last generation does not have went to {}",
                                   folders_.launch.node(), count_of(aside.taken(), "file"),
                                   printable(aside.folder().native())));
    }
    return made;
  }

  static Result<> make_equal(FileTree& tree, const EntryMap& wanted, Listing found, const TreeSource& source,
                             Aside& aside) {
    std::erase_if(found, [&](const auto& entry) { return wanted.contains(entry.first); });
    return write_tree(tree, wanted, found, source, aside);
  }

  JobFolders& folders_;
  const pb::CopyLaunch& plan_;
  CopyProgress& progress_;
  PartStore store_;
  StoreAccess sent_access_;
  PartReader reader_;
  PartReader sent_reader_;
  std::string occasion_;
  Words notes_;
};

}  // namespace

Result<Words> restore_folders(JobFolders& folders, const StoreAccess& access, CopyProgress& progress) {
  return Restorer(folders, access, progress).run();
}

}  // namespace sc
