// Recognises failures in a rank's last lines whose usual cause the lines themselves do not name.
#pragma once

#include <algorithm>
#include <optional>

#include "libbase/text/text.hpp"

namespace sc {

inline std::optional<std::string> advice_for(const Words& last_lines) {
  // NCCL has worded this in several ways, with the error's number or its text.
  const bool has_no_route = std::ranges::any_of(last_lines, [](std::string_view line) {
    const auto call = line.find("ibv_modify_qp failed");
    return call != std::string_view::npos &&
           (line.find("with 110", call) != std::string_view::npos ||
            line.find("Connection timed out", call) != std::string_view::npos);
  });
  if (!has_no_route) return {};
  return "NCCL called a peer through an RDMA port that does not lead to it. On a ring of direct cables, that "
         "happens with any NCCL before 2.30.7: upgrade it, or the image that has it. NCCL_DEBUG=VERSION prints "
         "the version. On any other fabric, run `score fabric check`.";
}

}  // namespace sc
