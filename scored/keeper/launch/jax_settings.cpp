#include "scored/keeper/launch/jax_settings.hpp"

#include "scored/keeper/launch/open_mpi_settings.hpp"

namespace sc {

void offer_to_jax(Variables& variables, std::size_t gpus) {
  name_ranks_as_mpirun(variables);
  // JAX only asks whether it is set, and Open MPI reads an empty one as none.
  set_default(variables, "OMPI_MCA_orte_hnp_uri", "");
  std::string host = value_of(variables, "MASTER_ADDR");
  if (host.find(':') != std::string::npos) host = "[" + host + "]";
  const char* port = variables.contains("JAX_COORDINATOR_PORT") ? "JAX_COORDINATOR_PORT" : "MASTER_PORT";
  set_default(variables, "JAX_COORDINATOR_ADDRESS", host + ":" + value_of(variables, port));

  // Under mpirun JAX takes one GPU a rank, but a rank that has its node to itself should have them all.
  for (const char* name : {"CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES"}) {
    if (variables.contains(name)) gpus = split(variables[name], ',').size();
  }
  if (value_of(variables, "SCORE_LOCAL_SIZE") != "1" || gpus < 2) return;
  Words ids;
  for (std::size_t id = 0; id < gpus; ++id) ids.push_back(std::to_string(id));
  set_default(variables, "JAX_LOCAL_DEVICE_IDS", join(ids, ","));
}

}  // namespace sc
