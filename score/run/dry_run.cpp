#include "score/run/dry_run.hpp"

#include <fmt/core.h>

#include "libbase/text/text.hpp"
#include "libcomm/job/job_variables.hpp"
#include "libcomm/job/plan.hpp"

namespace sc {
namespace {

bool is_network_variable(const std::string& name) {
  return name.starts_with("NCCL_") || name.starts_with("GLOO_") || name.starts_with("MASTER_") ||
         (name.starts_with("OMPI_MCA_") && (name.ends_with("_if_include") || name.ends_with("_if_exclude")));
}

std::string describe_settings(const Variables& users, const pb::Launch& launch) {
  Variables shown = network_variables(launch, "");
  std::erase_if(shown, [&](const auto& entry) { return decides(users, entry.first); });
  for (const auto& [name, value] : users) {
    if (is_network_variable(name)) shown[name] = value;
  }
  std::string text;
  for (const auto& [name, value] : shown) {
    text += fmt::format("  {}={}{}\n", printable(name), printable(shell_quote(value)),
                        users.contains(name) ? "  # yours" : "");
  }
  return text;
}

}  // namespace

std::string describe_dry_run(const pb::JobSpec& spec, const pb::Reply& reply) {
  const Variables users = users_variables(spec);
  std::string text = fmt::format("# {}\n", printable(shell_join({spec.argv().begin(), spec.argv().end()})));
  for (const pb::Launch& launch : reply.launches()) {
    const auto [first, count] = own_ranks(launch);
    text += fmt::format(
        "{}: {}\n{}", launch.node(),
        count == 1 ? fmt::format("rank {}", first) : fmt::format("ranks {}-{}", first, first + count - 1),
        describe_settings(users, launch));
  }
  if (spec.max_nodes() > 0)
    text += fmt::format("# Each attempt gets {} to {} nodes, as many as are free\n", spec.nodes(),
                        spec.max_nodes());
  if (!users.contains("MASTER_PORT")) text += "# MASTER_PORT is a new free port for each attempt\n";
  text += "# A setting in NCCL's or Open MPI's own files on a node, or in the image, replaces ours\n";
  if (users.contains("NCCL_IB_GID_INDEX"))
    text += "# Warning: a GID's index moves when its link flaps; unset NCCL_IB_GID_INDEX, and NCCL finds it\n";
  for (const auto warning : split(reply.message(), '\n')) {
    if (!warning.empty()) text += fmt::format("# Warning: {}\n", printable(warning));
  }
  return text;
}

}  // namespace sc
