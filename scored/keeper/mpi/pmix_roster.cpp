#include "scored/keeper/mpi/pmix_roster.hpp"

#include <algorithm>

namespace sc {

PmiWork PmixRoster::on_report(const pb::FromPmix& report) {
  PmiWork work;
  // The server runs as the job's user, so its rank numbers are not trusted.
  if (report.has_initialized() && report.initialized() < ranks_.size()) {
    ++ranks_[report.initialized()].inits;
    ranks_[report.initialized()].in_mpi = true;
    work.fault = find_absentee();
  } else if (report.has_finalized() && report.finalized() < ranks_.size()) {
    ranks_[report.finalized()].in_mpi = false;
  } else if (report.has_abort()) {
    work.fault = PmiWork::Fault::aborted(report.abort().rank(), report.abort().code());
  } else if (report.has_part()) {
    work.contribution = report.part();
  }
  return work;
}

PmiWork PmixRoster::on_rank_exit(std::uint32_t local_rank) {
  ranks_[local_rank].exited = true;
  PmiWork work;
  work.fault = ranks_[local_rank].in_mpi ? PmiWork::Fault::not_finalized(local_rank) : find_absentee();
  return work;
}

// Finds a rank that has exited without entering MPI as often as another one has. That other rank waits for it
// in the fence of MPI_Init, of which the PMIx library says nothing until every rank on the node is in it.
std::optional<PmiWork::Fault> PmixRoster::find_absentee() const {
  const unsigned most = std::ranges::max(ranks_, {}, &Rank::inits).inits;
  for (std::uint32_t local = 0; local < ranks_.size(); ++local) {
    if (ranks_[local].exited && ranks_[local].inits < most) return PmiWork::Fault::absent(local);
  }
  return {};
}

}  // namespace sc
