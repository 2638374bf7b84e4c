// Unites the parts of a generation into the one tree that a shared disk would have had.
//
// Every node begins an attempt with the same files. So what any node has written since counts, what any node
// has deleted is gone, and the rest stays. Where several nodes have written one path, the last writer wins.
#pragma once

#include <map>
#include <vector>

#include "libbase/result.hpp"
#include "libcopy/manifest.pb.h"

namespace sc {

// An entry, and the index of the part that has its objects.
struct PartEntry {
  const pb::Entry* entry = nullptr;
  std::size_t part = 0;
};
// Each entry's folder is in the map too, unless it is a root.
using EntryMap = std::map<std::string, PartEntry>;

struct MergedTree {
  EntryMap entries;
  std::vector<PartEntry> overruled;  // Files and links that lost to a different one at their path, or above it.
};

// Refuses a manifest with a path that could lead out of its folder, or with extents that make no sense.
Result<> check_manifest(const pb::Manifest& manifest);
// The result points into `manifests`, which must have been checked.
MergedTree merge_parts(const std::vector<pb::Manifest>& manifests);

}  // namespace sc
