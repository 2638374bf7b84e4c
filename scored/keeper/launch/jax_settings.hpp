// The variables by which a plain jax.distributed.initialize() finds its peers.
//
// JAX takes its rank and size only from a launcher that it knows, so these pose as Open MPI's mpirun. Other
// libraries would believe that too, which is why only a job that uses JAX gets them.
#pragma once

#include "libcomm/job/default_variables.hpp"

namespace sc {

// `gpus` is how many the host has.
void offer_to_jax(Variables& variables, std::size_t gpus);

}  // namespace sc
