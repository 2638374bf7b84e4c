// Makes this node's part of a generation, on its own disk and on another host's.
//
// The first copy is quick, so the program may overwrite its checkpoint while a slow network carries the second.
#pragma once

#include "libcopy/part_builder.hpp"
#include "libcopy/tree_writer.hpp"
#include "scored/copier/job_folders.hpp"
#include "scored/copier/partner_copy.hpp"
#include "scored/core/quiet_watch.hpp"

namespace sc {

class PartMaker {
 public:
  PartMaker(JobFolders& folders, const StoreAccess& access, CopyProgress& progress)
      : folders_(folders), access_(access), progress_(progress), store_(folders.home) {}

  // Copies what the watch has last listed into a draft. It reads only the files that have changed. With the
  // rigour kAsFound it leaves nothing out.
  Result<pb::Part> read_folders(const std::string& name, const QuietWatch& watch, Rigour rigour);
  // Waits until a partner has the draft on its disk, and adds that to the holders. A node that has no partner,
  // being alone in its cluster, succeeds. `wait` must return when its descriptor is readable, or sooner.
  Result<> await_partner(pb::Part& part, const std::function<Result<>(int fd)>& wait);
  // Makes the draft a part. If a partner has it on disk, one failure cannot lose it, so the wait for our own
  // disk is left to flush().
  Result<> keep(const pb::Part& part);
  Result<> flush();
  // Drops the draft, unless it was kept.
  void abandon();
  void prune_here(const pb::Retention& retention) const { store_.prune(retention); }
  void prune_at_partner(const pb::Retention& retention) const;

 private:
  using Roles = std::map<std::string, FileRole>;

  Result<> add_object(const ObjectId& id, std::string_view content);
  Result<> add_file(PartBuilder& builder, const std::string& path, const FileState& state, FileRole role,
                    Rigour rigour);
  bool can_reuse(const pb::Entry& entry);
  void remember(pb::Manifest& manifest, const Listing& listing, WallTime began);
  PartnerCopy::Plan plan_partners(const std::string& name) const;

  JobFolders& folders_;
  const StoreAccess& access_;
  CopyProgress& progress_;
  PartStore store_;
  std::set<ObjectId> in_draft_;
  const pb::CopyPeer* partner_ = nullptr;  // The one that took the last part.
  std::unique_ptr<PartnerCopy> second_copy_;
};

}  // namespace sc
