// The options of `score run` that describe the job, as they were typed.
#pragma once

#include <cstdint>
#include <optional>

#include "libbase/result.hpp"
#include "libbase/text/text.hpp"

namespace sc {

namespace pb {
class JobSpec;
}

struct JobOptions {
  Words command;
  std::optional<std::string> nodes, ranks, ranks_per_node, node_list;
  std::optional<std::string> name, time, restart, patience, stop_signal, stop_grace, mpi;
  std::optional<std::string> hang_timeout, startup_timeout, progress_regex, probe, min_free_memory;
  std::optional<std::string> container, cleanup;
  Words container_arguments;
  bool must_notify = false;
  bool detach = false;
  bool no_link_check = false;
};

// All of the job but the caller's surroundings. An error names the option and its value.
Result<pb::JobSpec> make_job_spec(const JobOptions& options);
// A whole number from 1 to `most`. The error continues a sentence about the value.
Result<std::uint32_t> parse_count(std::string_view text, std::uint32_t most);

}  // namespace sc
