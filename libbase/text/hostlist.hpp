// Host lists as Slurm writes them: "n[1-3,07],gpu[1-2]-ib".
#pragma once

#include <string>
#include <string_view>

#include "libbase/result.hpp"
#include "libbase/text/text.hpp"

namespace sc {

inline constexpr std::size_t kMaxHosts = 65536;

// Names in the order written. Commas and blanks separate them.
Result<Words> expand_hostlist(std::string_view list);
// The reverse, in the same order: only neighbours are folded.
std::string fold_hostlist(const Words& names);

}  // namespace sc
