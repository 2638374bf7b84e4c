// The variables that a rank starts with: the caller's, then ours, torchrun's and MPICH's.
#pragma once

#include "libcomm/job/job_variables.hpp"
#include "scored/keeper/launch/job_scan.hpp"

namespace sc {

// Where a rank finds its PMI socket. High, for shell scripts use 3 to 9 as they please.
inline constexpr int kRankPmiFd = 63;

inline bool offers_pmi(const pb::Launch& launch) {
  return launch.spec().mpi() == pb::JobSpec::MPI_AUTO || launch.spec().mpi() == pb::JobSpec::MPI_PMI;
}

// How many CPUs the ranks may run on.
std::uint32_t usable_cpus();

Variables rank_variables(const pb::Launch& launch, std::uint32_t local_rank, std::string_view master_port);
// Call it after every default has been set.
void apply_findings(Variables& variables, const JobFindings& found, bool in_container);
// That of the node's first rank, without its link to MPI.
Words aide_environment(const pb::Launch& launch, std::string_view master_port);

}  // namespace sc
