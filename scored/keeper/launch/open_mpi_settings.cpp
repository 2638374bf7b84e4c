#include "scored/keeper/launch/open_mpi_settings.hpp"

#include <fmt/core.h>

#include "libcomm/job/plan.hpp"

namespace sc {

pb::FromPmix::Variables promised_pmix_variables(const pb::PmixJob& job, std::uint32_t rank,
                                                std::uint16_t port) {
  pb::FromPmix::Variables promised;
  const auto add = [&](std::string_view name, const auto& value) {
    promised.add_entries(fmt::format("PMIX_{}={}", name, value));
  };
  add("NAMESPACE", job.name());
  add("RANK", rank);
  add("HOSTNAME", job.nodes(static_cast<int>(job.position())));
  add("VERSION", SCOREWATCH_PMIX_VERSION);
  add("SECURITY_MODE", "native");
  add("GDS_MODULE", "hash");
  // A client reads the variable for the newest protocol version that it knows.
  for (const char* version : {"2", "21", "3", "4", "41"}) {
    add(fmt::format("SERVER_URI{}", version),
        fmt::format("{}.servers.{};tcp4://127.0.0.1:{}", job.name(), job.position(), port));
  }
  // The wait outlasts the server's start, because MPICH would take a silent server for none, and run alone.
  add("MCA_ptl_base_handshake_wait_time", 120);
  return promised;
}

void offer_pmix(Variables& variables, const pb::FromPmix::Variables& from_server, const pb::Launch& launch,
                const std::string& folder, std::uint32_t cpus) {
  for (const auto& entry : from_server.entries()) set_entry(variables, entry);
  // Without this, Open MPI 4, which knows only mpirun and the batch schedulers, would run each rank alone.
  variables["OMPI_MCA_schizo"] = "^orte,slurm";
  // A rank's address must come with the first fence, as it cannot be fetched later.
  variables["OMPI_MCA_pmix_base_async_modex"] = "0";
  variables["OMPI_MCA_pmix_base_collect_data"] = "1";
  for (const char* name : {"btl_vader_backing_directory", "btl_sm_backing_directory",
                           "osc_sm_backing_directory", "osc_rdma_backing_directory", "orte_tmpdir_base"}) {
    variables[std::string("OMPI_MCA_") + name] = folder;
  }

  if (ranks_on_machine(launch) > cpus) set_default(variables, "OMPI_MCA_mpi_yield_when_idle", "1");
  // Ranks in separate containers have the same pid, so they would confuse their shared memory and crash.
  if (!launch.spec().container_image().empty() && own_ranks(launch).count > 1)
    set_default(variables, "OMPI_MCA_btl", "^vader,sm,openib,uct,ofi");
  if (is_on_one_machine(launch) && row_count(launch) > 1)
    set_default(variables, "OMPI_MCA_btl_tcp_if_include", "lo");
}

void name_ranks_as_mpirun(Variables& variables) {
  for (const std::string name : {"RANK", "SIZE", "LOCAL_RANK", "LOCAL_SIZE"})
    variables["OMPI_COMM_WORLD_" + name] = value_of(variables, "SCORE_" + name);
}

}  // namespace sc
