// Sets the variables that make Open MPI accept a PMIx server other than mpirun's, and behave well under it.
#pragma once

#include "libcomm/job/job_variables.hpp"
#include "scored/pmix/pmix.pb.h"

namespace sc {

// Returns the variables that the PMIx library would give a rank, for a server that has not started yet and will
// answer on `port`.
pb::FromPmix::Variables promised_pmix_variables(const pb::PmixJob& job, std::uint32_t rank, std::uint16_t port);

// Adds the server's variables and Open MPI's settings. `cpus` is the number of CPUs that the ranks may run on.
void offer_pmix(Variables& variables, const pb::FromPmix::Variables& from_server, const pb::Launch& launch,
                const std::string& folder, std::uint32_t cpus);
// Sets OMPI_COMM_WORLD_RANK and its relatives, by which scripts pick a GPU. Some libraries conclude from them
// that they run under mpirun.
void name_ranks_as_mpirun(Variables& variables);

}  // namespace sc
