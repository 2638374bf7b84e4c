// Host lists as Slurm writes them: "n[1-3,07],gpu[1-2]-ib".
#pragma once

#include <string>
#include <string_view>

#include "libbase/result.hpp"
#include "libbase/text/text.hpp"

namespace sc {

inline constexpr std::size_t kMaxHosts = 65536;

// Returns the names in the order written. Commas or white space separate the list's entries.
Result<Words> expand_hostlist(std::string_view list);
// Returns a host list that expands to `names`. It keeps their order, so only neighbours are folded.
std::string fold_hostlist(const Words& names);

}  // namespace sc
