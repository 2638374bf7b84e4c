// A job's folders on this node, and what is known of their files.
#pragma once

#include <algorithm>

#include "libcomm/proto/job.pb.h"
#include "libcopy/file_tree.hpp"
#include "libcopy/manifest.pb.h"

namespace sc {

struct KeptFolder {
  FileTree tree;
  bool is_private;  // It is inside the job's private copy of the sent folder.
};

// A file's entry, which holds for as long as the file has this state.
struct KnownFile {
  FileState state;
  pb::Entry entry;
};

struct JobFolders {
  const pb::Launch& launch;
  Path home;                     // The job's folder among this node's copies.
  std::vector<KeptFolder> kept;  // Once the sharing is known, those that all nodes see are left out.
  Listing inherited;             // What every node's kept folders held when the attempt began.
  std::map<std::string, KnownFile> known;

  std::uint32_t attempt() const { return launch.earlier_attempts() + 1; }
  // The path must be from one of the kept folders.
  FileTree& tree_of(std::string_view path) {
    return std::ranges::find_if(kept, [&](const KeptFolder& one) { return one.tree.holds(path); })->tree;
  }
};

}  // namespace sc
