#include "score/folders/fetch.hpp"

#include <fcntl.h>

#include "libbase/ids.hpp"
#include "score/client/report.hpp"
#include "score/folders/kept_paths.hpp"

namespace sc {
namespace {

// Returns those of one part's files that lost to another node's, with the folders above them.
EntryMap overruled_in(const MergedTree& merged, const pb::Manifest& manifest, std::size_t part,
                      const FileTree& tree) {
  EntryMap entries;
  std::set<std::string_view> folders;
  for (const PartEntry& loser : merged.overruled) {
    if (loser.part != part || !tree.holds(loser.entry->path())) continue;
    entries[loser.entry->path()] = loser;
    for (std::string_view above = loser.entry->path(); above.find('/') != std::string_view::npos;) {
      above = parent_of(above);
      folders.insert(above);
    }
  }
  for (const pb::Entry& entry : manifest.entries()) {
    if (folders.contains(entry.path())) entries[entry.path()] = {&entry, part};
  }
  return entries;
}

Result<> write_folder(FileTree tree, std::size_t index, const std::vector<pb::Manifest>& manifests,
                      const MergedTree& merged, const TreeSource& source, const std::string& occasion) {
  std::error_code ignored;
  std::filesystem::create_directories(tree.root(), ignored);
  Aside aside(aside_folder_for(tree.root()) / occasion);
  if (auto written = write_tree(tree, merged.entries, {}, source, aside); !written) return written;
  if (aside.taken() > 0) {
    print_note(fmt::format("the job's files replace {} in {}; the old ones are in {}",
                           count_of(aside.taken(), "file"), tree.root().native(), aside.folder().native()));
  }

  for (std::size_t part = 0; part < manifests.size(); ++part) {
    const EntryMap losers = overruled_in(merged, manifests[part], part, tree);
    if (losers.empty()) continue;
    const std::string& node = source.parts[static_cast<int>(part)].holders(0);
    FileTree others(aside_folder_for(tree.root()) / fmt::format("{}-from-{}", occasion, node), index);
    if (auto written = make_private_folder(others.root()).and_then([&] {
          return write_tree(others, losers, {}, source, aside);
        });
        !written)
      return written;
    print_note(fmt::format("{} wrote files in {} that another node wrote later; its versions are in {}", node,
                           tree.root().native(), others.root().native()));
  }

  // The nodes may remove their copies after this, so ours must outlive a power cut.
  const auto root = open_file(tree.root(), O_RDONLY);
  if (!root) return fail(root.error());
  if (syncfs(root->get()) != 0) return fail_errno("cannot write {}", tree.root().native());
  return {};
}

}  // namespace

Result<> fetch_generation(Session& session, const pb::Reply& found, const pb::Generation& generation,
                          const Destination& destination) {
  const pb::Copies& copies = found.job().copies();
  if (auto checked = check_fetched_names(copies.folders()); !checked) return checked;
  auto credentials = CopyClient::credentials_for(session, found.job().user());
  if (!credentials) return fail(credentials.error());
  CopyClient client(session, std::move(*credentials), copies.folders().key(), "fetching the kept folders");
  PartReader reader(client.access(), found.copy_peers(), nullptr);
  std::vector<pb::Manifest> manifests;
  for (const pb::Part& part : generation.parts()) {
    auto manifest = reader.read_manifest(part);
    if (!manifest) return fail(manifest.error());
    // The files will belong to whoever fetches them, who may be root.
    const bool is_own = found.job().user().empty() || found.job().user() == session.user();
    for (pb::Entry& entry : *manifest->mutable_entries()) {
      if (!is_own) entry.set_mode(entry.mode() & ~std::uint32_t{S_ISUID | S_ISGID});
    }
    manifests.push_back(std::move(*manifest));
  }

  const MergedTree merged = merge_parts(manifests);
  const TreeSource source{reader, generation.parts(), client.progress()};
  for (int index = 0; index < copies.folders().kept_size(); ++index) {
    if (std::ranges::count(copies.shared(), static_cast<std::uint32_t>(index)) > 0) continue;
    const auto number = static_cast<std::size_t>(index);
    auto written = write_folder(FileTree(destination(copies.folders().kept(index)), number), number, manifests,
                                merged, source, fmt::format("job-{}", JobId{found.job().id()}));
    if (!written) return written;
  }
  return {};
}

std::string place_on_nodes(const Session& session, const pb::JobView& job) {
  if (!job.copies().folders().has_sent()) return "on each node, where the job wrote them";
  return fmt::format("on each node, in {}/copies*/{}/{:016x}/work", session.config().copy_dir.native(),
                     job.user().empty() ? "_" : job.user(), job.copies().folders().key());
}

std::string unsaved_note(const Session& session, const pb::JobView& job) {
  return fmt::format("the last files of job {} are in no generation; they stay {}", JobId{job.id()},
                     place_on_nodes(session, job));
}

// A node that is not told keeps its copies, which is the safe side.
void release_copies(Session& session, const pb::Reply& found, bool is_fetched) {
  const pb::FolderSpec& folders = found.job().copies().folders();
  auto credentials = CopyClient::credentials_for(session, found.job().user());
  if (!credentials) return;
  const CopyClient client(session, std::move(*credentials), folders.key(), "");
  pb::StoreRequest request = store_request(is_fetched ? pb::StoreRequest::DROP : pb::StoreRequest::RELEASE);
  *request.mutable_fetched() = folders.kept();
  for (const pb::CopyPeer& peer : found.copy_peers()) {
    StoreLink link(client.access(), peer);
    (void)link.ask(request).and_then([&] { return link.finish(); });
  }
}

}  // namespace sc
