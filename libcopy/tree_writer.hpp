// Makes a folder hold the entries of a manifest. It deletes nothing, and follows no link.
//
// New files first arrive whole in a hidden folder. Only then does anything change, so a copy that fails
// half-way leaves the folder as it was.
#pragma once

#include "libcopy/aside.hpp"
#include "libcopy/merge.hpp"
#include "libcopy/part_reader.hpp"

namespace sc {

// Counts the bytes of a copy, for showing its progress.
struct CopyProgress {
  std::uint64_t done = 0;
  std::uint64_t total = 0;
};

// Where the content of the entries comes from. `parts` is indexed by PartEntry::part.
struct TreeSource {
  PartReader& reader;
  const google::protobuf::RepeatedPtrField<pb::Part>& parts;
  CopyProgress& progress;
};

// Writes those of `wanted` that belong to the tree, and moves what is in their way aside. So it does with each
// path in `unwanted`.
Result<> write_tree(FileTree& tree, const EntryMap& wanted, const Listing& unwanted, const TreeSource& source,
                    Aside& aside);

}  // namespace sc
