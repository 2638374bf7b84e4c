// Follows one node's ranks through what their PMIx server reports, and decides which of them is at fault.
#pragma once

#include "scored/keeper/mpi/pmi_server.hpp"
#include "scored/pmix/pmix.pb.h"

namespace sc {

class PmixRoster {
 public:
  explicit PmixRoster(std::size_t ranks) : ranks_(ranks) {}

  PmiWork on_report(const pb::FromPmix& report);
  // The caller must first have passed on all that the server has sent.
  PmiWork on_rank_exit(std::uint32_t local_rank);

 private:
  struct Rank {
    unsigned inits = 0;  // It is a count, as a script may run several MPI programs in turn.
    bool in_mpi = false;
    bool exited = false;
  };

  std::optional<PmiWork::Fault> find_absentee() const;

  std::vector<Rank> ranks_;
};

}  // namespace sc
