// Makes the pipes, the terminal and the socket that join one rank to its keeper.
#pragma once

#include <vector>

#include "scored/keeper/launch/rank_launcher.hpp"

namespace sc {

// All but the first are the keeper's ends. Those that the rank does not have are closed.
struct RankChannels {
  RankStreams ranks_ends;
  Fd input;
  std::vector<Fd> outputs;  // For the rank's output and, unless it has a terminal, for its errors.
  Fd terminal;
  Fd pmi;
};

Result<RankChannels> open_channels(const pb::JobSpec& spec, bool has_input, bool has_pmi);
RankStreams copy_of(const RankStreams& streams);

}  // namespace sc
