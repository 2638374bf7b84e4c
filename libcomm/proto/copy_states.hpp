// Small questions about how a job's sent and kept folders stand, for the watcher and for those who show it.
#pragma once

#include <optional>
#include <utility>

#include "libbase/text/text.hpp"
#include "libcomm/proto/copies.pb.h"

namespace sc {

// Returns whether any of the job's folders is kept by copies, and not by a file system that all nodes share.
inline bool makes_generations(const pb::Copies& copies) {
  return copies.folders().kept_size() > copies.shared_size();
}

// Returns whether the job's copies are the only ones of its results, which nothing may then remove.
inline bool awaits_fetch(const pb::Copies& copies) {
  return copies.has_unsaved() || (copies.has_last() && !copies.is_fetched()) || copies.tasks_to_fetch() > 0;
}

// Returns the kept folders that all nodes see.
inline Words shared_paths(const pb::Copies& copies) {
  Words paths;
  for (const std::uint32_t index : copies.shared()) {
    if (std::cmp_less(index, copies.folders().kept_size()))
      paths.push_back(copies.folders().kept(static_cast<int>(index)));
  }
  return paths;
}

// Returns nothing unless a long copy is under way.
inline std::optional<std::uint64_t> copy_percent(const pb::Copies& copies) {
  if (copies.bytes_total() == 0) return {};
  return 100 * copies.bytes_done() / copies.bytes_total();
}

}  // namespace sc
