// Makes this node's part of a generation: first on its own disk, and then on another host's.
//
// The first copy is quick, so the program may overwrite its checkpoint while a slow network carries the second.
#pragma once

#include "libcopy/part_builder.hpp"
#include "libcopy/tree_writer.hpp"
#include "scored/copier/job_folders.hpp"
#include "scored/core/quiet_watch.hpp"

namespace sc {

class PartMaker {
 public:
  PartMaker(JobFolders& folders, const StoreAccess& access, CopyProgress& progress)
      : folders_(folders), access_(access), progress_(progress), store_(folders.home) {}

  // Copies what the watch has last listed into a draft. It reads only the files that have changed. With the
  // rigour kAsFound it leaves nothing out.
  Result<pb::Part> read_folders(const std::string& name, const QuietWatch& watch, Rigour rigour);
  // Copies the draft to the first partner that takes it, and adds that to the holders. A node that has no
  // partner, being alone in its cluster, succeeds.
  Result<> copy_to_partner(pb::Part& part);
  Result<> seal() { return store_.seal(); }
  void abandon() { store_.abandon(); }
  void prune_here(const pb::Retention& retention) const { store_.prune(retention); }
  void prune_at_partner(const pb::Retention& retention) const;

 private:
  using Roles = std::map<std::string, FileRole>;

  Result<> add_file(PartBuilder& builder, const std::string& path, const FileState& state, FileRole role,
                    Rigour rigour);
  bool can_reuse(const pb::Entry& entry);
  void remember(pb::Manifest& manifest, const Listing& listing, WallTime began);
  Result<> upload(const pb::CopyPeer& partner, const std::string& name);

  JobFolders& folders_;
  const StoreAccess& access_;
  CopyProgress& progress_;
  PartStore store_;
  std::set<ObjectId> in_draft_;
  const pb::CopyPeer* partner_ = nullptr;  // The one that took the last part.
};

}  // namespace sc
