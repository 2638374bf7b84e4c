#include "scored/copier/sharing.hpp"

#include <fcntl.h>

#include "libcomm/job/folder_names.hpp"
#include "libcomm/job/plan.hpp"

namespace sc {
namespace {

Result<> await_probe_order(KeeperLine& keeper, pb::CopyOrders::Probe stage) {
  keeper.publish();
  while (!keeper.orders().has_retention() || keeper.orders().probe() < stage) {
    if (auto waited = keeper.wait(kNever); !waited) return waited;
  }
  return {};
}

Result<> check_probes(KeeperLine& keeper, const pb::Launch& launch, const Path& folder, std::uint32_t index) {
  const pb::FolderSpec& spec = launch.spec().folders();
  const auto has = [&](std::string_view whose) {
    return access((folder / probe_name(spec.key(), whose)).c_str(), F_OK) == 0;
  };
  const bool was_shared = std::ranges::count(keeper.orders().shared(), index) > 0;
  for (int row = 0; row < row_count(launch); ++row) {
    if (has(std::to_string(row))) continue;
    if (!was_shared) return {};
    return fail(
        "the job's first nodes all saw one {}, so it has no copies, but {} do not; mount it on all of them",
        printable(folder.native()), launch.nodes());
  }
  // The results must reach the submitter of an attached job too, so that one's probe also counts.
  if (!spec.probes_submitter() || has(kSubmitterProbe)) keeper.report().add_shared(index);
  return {};
}

Result<> probe(KeeperLine& keeper, const pb::Launch& launch, const std::vector<KeptFolder>& all) {
  const std::string own_probe = probe_name(launch.spec().folders().key(), std::to_string(launch.position()));
  for (const KeptFolder& folder : all) {
    if (folder.is_private) continue;
    std::error_code ignored;
    std::filesystem::create_directories(folder.tree.root(), ignored);
    // A folder that cannot be written counts as not shared, and the restore says what is wrong with it.
    (void)open_file(folder.tree.root() / own_probe, O_WRONLY | O_CREAT);
  }
  keeper.report().set_has_placed_probes(true);
  if (auto waited = await_probe_order(keeper, pb::CopyOrders::CHECK_PROBES); !waited) return waited;
  for (std::uint32_t index = 0; launch.position() == 0 && index < all.size(); ++index) {
    if (auto checked = check_probes(keeper, launch, all[index].tree.root(), index); !checked) return checked;
  }
  keeper.report().set_has_checked_probes(true);
  return await_probe_order(keeper, pb::CopyOrders::SHARING_KNOWN);
}

void remove_probes(const Path& folder, std::uint64_t key) {
  for (const std::string& name : list_folder(folder)) {
    if (name.starts_with(probe_name(key, ""))) unlink((folder / name).c_str());
  }
}

}  // namespace

Result<> find_unshared_folders(KeeperLine& keeper, JobFolders& folders) {
  const pb::JobSpec& spec = folders.launch.spec();
  std::vector<KeptFolder> all;
  for (const Path path : spec.folders().kept()) {
    all.push_back({FileTree(path == "." ? Path(spec.directory()) : spec.directory() / path, all.size()),
                   spec.folders().has_sent() && path.is_relative()});
  }
  if (auto waited = await_probe_order(keeper, pb::CopyOrders::PLACE_PROBES); !waited) return waited;
  if (keeper.orders().probe() != pb::CopyOrders::SHARING_KNOWN) {
    if (auto probed = probe(keeper, folders.launch, all); !probed) return probed;
  }

  for (std::uint32_t index = 0; index < all.size(); ++index) {
    const Path root = all[index].tree.root();
    remove_probes(root, spec.folders().key());
    if (std::ranges::count(keeper.orders().shared(), index) == 0) {
      folders.kept.push_back(std::move(all[index]));
    } else if (access(root.c_str(), F_OK) != 0) {
      return fail("the job's first nodes all saw one {}, so it has no copies, and it is missing here; mount it",
                  printable(root.native()));
    }
  }
  return {};
}

}  // namespace sc
