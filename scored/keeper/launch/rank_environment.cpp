#include "scored/keeper/launch/rank_environment.hpp"

#include <sched.h>

#include "libbase/os/process.hpp"
#include "libcomm/job/job_spec.hpp"
#include "libcomm/job/plan.hpp"
#include "scored/attempt/attempt_files.hpp"
#include "scored/attempt/container_handover.hpp"
#include "scored/keeper/launch/open_mpi_settings.hpp"

namespace sc {
namespace {

std::size_t count_gpus() {
  if (access("/dev/kfd", F_OK) != 0) return list_folder("/proc/driver/nvidia/gpus").size();
  const auto is_gpu = [](const std::string& name) { return name.starts_with("renderD"); };
  return static_cast<std::size_t>(std::ranges::count_if(list_folder("/dev/dri"), is_gpu));
}

// Every rank sees all the GPUs of its world on this node, so that LOCAL_RANK picks one as under torchrun.
void name_gpus(const pb::Launch& launch, Variables& variables) {
  Words ids;
  for (const pb::Seat& seat : launch.seats()) {
    if (launch.spec().gpus_per_rank() > 0) ids.insert(ids.end(), seat.gpus().begin(), seat.gpus().end());
  }
  variables["CUDA_VISIBLE_DEVICES"] = join(ids, ",");
  variables[kGpusVariable] = join(ids, ",");
  // The numbers are NVML's. Left to itself, CUDA puts the fastest GPU first.
  variables["CUDA_DEVICE_ORDER"] = "PCI_BUS_ID";
}

// Sets the variables by which a plain jax.distributed.initialize() finds its peers. JAX takes its rank and size
// only from a launcher that it knows, so they imitate mpirun. That would mislead other libraries, so only a job
// that uses JAX gets them.
void offer_to_jax(Variables& variables) {
  name_ranks_as_mpirun(variables);
  // JAX only checks that this is set, and Open MPI treats an empty value as unset.
  set_default(variables, "OMPI_MCA_orte_hnp_uri", "");
  std::string host = value_of(variables, "MASTER_ADDR");
  if (host.find(':') != std::string::npos) host = "[" + host + "]";
  const char* port = variables.contains("JAX_COORDINATOR_PORT") ? "JAX_COORDINATOR_PORT" : "MASTER_PORT";
  set_default(variables, "JAX_COORDINATOR_ADDRESS", host + ":" + value_of(variables, port));

  // Under mpirun JAX takes one GPU for each rank, but a rank that is alone on its node should have them all.
  std::size_t gpus = count_gpus();
  for (const char* name : {"CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES"}) {
    if (variables.contains(name)) gpus = split(variables[name], ',').size();
  }
  if (value_of(variables, "SCORE_LOCAL_SIZE") != "1" || gpus < 2) return;
  Words ids;
  for (std::size_t id = 0; id < gpus; ++id) ids.push_back(std::to_string(id));
  set_default(variables, "JAX_LOCAL_DEVICE_IDS", join(ids, ","));
}

}  // namespace

std::uint32_t usable_cpus() {
  cpu_set_t cpus;
  return sched_getaffinity(0, sizeof cpus, &cpus) == 0 ? static_cast<std::uint32_t>(CPU_COUNT(&cpus))
                                                       : CPU_SETSIZE;
}

Words helper_environment(Variables variables) {
  std::erase_if(variables, [](const auto& entry) { return entry.first.starts_with("PMI_"); });
  return to_entries(variables);
}

void apply_findings(Variables& variables, const JobFindings& found, bool in_container) {
  if (found.command.uses_jax) offer_to_jax(variables);
  withdraw_defaults(variables, found.settings);
  // A container cannot see the host's config files, so their settings are passed as variables.
  if (!in_container) return;
  for (const auto& [name, value] : found.settings) set_default(variables, name, value);
}

Variables rank_variables(const pb::Launch& launch, std::uint32_t local_rank, std::string_view master_port) {
  Variables variables = job_variables(launch, master_port);
  const auto set = [&](std::initializer_list<std::string_view> names, const auto& value) {
    for (const auto name : names) variables[std::string(name)] = fmt::format("{}", value);
  };
  const std::uint32_t rank = own_ranks(launch).first + local_rank;
  const std::uint32_t size = world_size(launch);
  const std::uint32_t local_size = own_ranks(launch).count;

  set({kMarkVariable}, attempt_mark(AttemptId{launch.attempt_id()}, launch.node()));
  set({"SCORE_NODE"}, launch.node());
  const JobId job{launch.job_id()};
  set({"SCORE_JOB_ID"}, whole_job(job));
  set({"TORCHELASTIC_RUN_ID"}, job);
  // A job that a task has submitted is no task itself.
  variables.erase("SCORE_ARRAY_INDEX");
  if (is_task(job)) set({"SCORE_ARRAY_INDEX"}, task_index(job));
  set({"SCORE_RESTART_COUNT", "TORCHELASTIC_RESTART_COUNT"}, launch.earlier_attempts());
  set({"SCORE_RANK", "RANK", "ROLE_RANK"}, rank);
  set({"SCORE_SIZE", "WORLD_SIZE", "ROLE_WORLD_SIZE"}, size);
  set({"SCORE_LOCAL_RANK", "LOCAL_RANK"}, local_rank);
  set({"SCORE_LOCAL_SIZE", "LOCAL_WORLD_SIZE"}, local_size);
  set({"GROUP_RANK"}, launch.position());
  set({"GROUP_WORLD_SIZE"}, row_count(launch));
  set({"SCORE_ROLE", "ROLE_NAME"}, launch.role_name().empty() ? "default" : launch.role_name());
  for (const std::string& entry : launch.addresses()) set_entry(variables, entry);
  set({"TORCHELASTIC_MAX_RESTARTS"}, launch.spec().restart_window() > 0
                                         ? kRestartAlways / 2
                                         : std::min(launch.spec().max_restarts(), kRestartAlways / 2));
  // There is no torchrun agent, so rank 0 serves PyTorch's store.
  set({"TORCHELASTIC_USE_AGENT_STORE"}, "False");
  // A private cluster's agent lists the variables that differ by host, such as the GPUs that Slurm gave it.
  for (const std::string lent = environment_value("SCORE_LENT_VARIABLES"); const auto name : split(lent, ',')) {
    if (auto value = environment_value(std::string(name).c_str()); !value.empty())
      variables.emplace(name, value);
  }
  if (launch.spec().has_gpus_per_rank()) name_gpus(launch, variables);
  // torchrun starts Python with -u, and scripts count on it.
  set_default(variables, "PYTHONUNBUFFERED", "1");
  // Without this, each rank would start a thread for every core.
  if (const std::uint32_t cores = cores_per_rank(launch.spec()); cores > 0)
    set_default(variables, "OMP_NUM_THREADS", std::to_string(cores));
  if (const std::uint32_t rank_count = ranks_on_machine(launch); rank_count > 1)
    set_default(variables, "OMP_NUM_THREADS", std::to_string(std::max(usable_cpus() / rank_count, 1U)));
  if (offers_pmi(launch)) {
    set({"PMI_FD"}, kRankPmiFd);
    set({"PMI_RANK"}, rank);
    set({"PMI_SIZE"}, size);
    // MPICH 5 fails if it sees PMIx too and is left to choose. A build that has only PMIx ignores this.
    set_default(variables, "MPIR_CVAR_PMI_VERSION", "1");
  }
  if (launch.spec().mpi() != pb::JobSpec::MPI_NONE) {
    set({"MPI_LOCALRANKID"}, local_rank);
    set({"MPI_LOCALNRANKS"}, local_size);
  }
  return variables;
}

}  // namespace sc
