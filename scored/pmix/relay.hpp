// Forwards connections to the PMIx library's port. A server that starts on demand needs this, because the ranks
// were already given a port that the keeper opened, and the library cannot adopt an existing socket.
#pragma once

#include "libbase/result.hpp"
#include "scored/pmix/pmix.pb.h"

namespace sc {

// Serves `listener` on threads of its own, for as long as the process lives. `ready` names the library's port.
Result<> start_relay(int listener, const pb::FromPmix::Ready& ready);

}  // namespace sc
