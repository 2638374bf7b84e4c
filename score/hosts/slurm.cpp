#include "score/hosts/slurm.hpp"

#include <algorithm>
#include <array>

#include "libbase/text/hostlist.hpp"

namespace sc {
namespace {

using namespace std::string_view_literals;

// These variables hold for the whole allocation.
constexpr std::array kJobPrefixes{"SLURM_JOB_"sv,          "SLURM_JOBID="sv,  "SLURM_ARRAY_"sv,
                                  "SLURM_SUBMIT_"sv,       "SLURM_CLUSTER"sv, "SLURM_CONF"sv,
                                  "SLURM_RESTART_COUNT="sv};
// srun reads these as options. They fit the allocation's tasks, but not a single agent that has a whole node.
constexpr std::array kShapePrefixes{
    "SLURM_NTASKS"sv,     "SLURM_NPROCS="sv,       "SLURM_CPUS_PER_"sv,      "SRUN_CPUS_PER_TASK="sv,
    "SLURM_TRES_"sv,      "SLURM_GPUS="sv,         "SLURM_GPUS_PER_TASK="sv, "SLURM_GPU_BIND="sv,
    "SLURM_CPU_BIND"sv,   "SLURM_MEM_BIND"sv,      "SLURM_HINT="sv,          "SLURM_EXACT="sv,
    "SLURM_EXCLUSIVE="sv, "SLURM_DISTRIBUTION="sv, "SLURM_HOSTFILE="sv,      "SLURM_LABELIO="sv,
    "SLURM_STD"sv,        "SRUN_INPUT="sv,         "SRUN_OUTPUT="sv,         "SRUN_ERROR="sv};

bool starts_with_any(std::string_view entry, const auto& prefixes) {
  return std::ranges::any_of(prefixes, [&](std::string_view prefix) { return entry.starts_with(prefix); });
}

std::string name_of(const std::string& entry) { return entry.substr(0, entry.find('=')); }

std::string value_of(const Words& environment, const std::string& name) {
  const auto found = std::ranges::find(environment, name, name_of);
  return found == environment.end() ? "" : found->substr(std::min(name.size() + 1, found->size()));
}

// Counts the GPUs in a text such as "gpu:a100:2(IDX:0,3),nic:1".
unsigned count_gpus(std::string_view resources) {
  unsigned count = 0;
  for (const auto resource : split(resources, ',')) {
    const auto parts = split(resource.substr(0, resource.find('(')), ':');
    if (parts.front() == "gpu") count += parse_number<unsigned>(parts.back()).value_or(0);
  }
  return count;
}

}  // namespace

GpuCounts parse_gpu_counts(std::string_view job_details) {
  GpuCounts counts;
  for (const auto line : split(job_details, '\n')) {
    const auto pieces = split(trim(line), ' ');
    const Words fields(pieces.begin(), pieces.end());
    for (const auto& node : expand_hostlist(value_of(fields, "Nodes")).value_or(Words()))
      counts[node] = count_gpus(value_of(fields, "GRES"));
  }
  return counts;
}

bool steps_need_gpu_counts(const Words& environment) {
  return !value_of(environment, "SLURM_GPUS").empty() ||
         !value_of(environment, "SLURM_GPUS_PER_TASK").empty() ||
         value_of(environment, "SLURM_TRES_PER_TASK").find("gpu") != std::string::npos;
}

Result<Hosts> slurm_hosts(const Words& environment) {
  const std::string nodes = value_of(environment, "SLURM_JOB_NODELIST");
  if (value_of(environment, "SLURM_JOB_ID").empty() || nodes.empty()) return {};
  if (parse_number<unsigned>(value_of(environment, "SLURM_STEP_NUM_TASKS")) > 1U) {
    return fail(
        "srun has started several copies of `score run`, each of which would use the whole allocation; "
        "run it once, without srun, or give each --local 1");
  }
  return parse_host_list(nodes).map_error([&](const Error& error) {
    return Error{fmt::format(R"(SLURM_JOB_NODELIST "{}" {})", printable(nodes, 80), error.message)};
  });
}

Words slurm_shell_on(const std::string& node, const Words& environment, unsigned gpus) {
  Words command{"env"};
  for (const auto& entry : environment) {
    if (starts_with_any(entry, kShapePrefixes)) command.insert(command.end(), {"-u", name_of(entry)});
  }
  command.insert(command.end(),
                 {"srun", "--nodes=1", "--ntasks=1", "--nodelist=" + node, "--job-name=score", "--overlap",
                  "--whole", "--cpu-bind=none", "--mpi=none", "--export=ALL", "--quiet"});
  if (gpus > 0) command.push_back(fmt::format("--gpus={}", gpus));
  command.emplace_back("sh");
  return command;
}

Words without_slurm_task(Words environment) {
  // If Slurm gave no GPUs, the user chose the devices, and that choice stays.
  const bool slurm_gave_gpus = !value_of(environment, "SLURM_GPUS_ON_NODE").empty();
  const Words per_node = slurm_node_variables();
  std::erase_if(environment, [&](const std::string& entry) {
    if (std::ranges::count(per_node, name_of(entry)) > 0) return slurm_gave_gpus || entry.starts_with("SLURM");
    return entry.starts_with("SLURM_") && !starts_with_any(entry, kJobPrefixes);
  });
  return environment;
}

Words slurm_node_variables() {
  return {"SLURMD_NODENAME",      "SLURM_CPUS_ON_NODE", "SLURM_GPUS_ON_NODE", "CUDA_VISIBLE_DEVICES",
          "ROCR_VISIBLE_DEVICES", "GPU_DEVICE_ORDINAL", "ZE_AFFINITY_MASK"};
}

}  // namespace sc
