// A server that starts on demand is too late to choose its port: the ranks already have the keeper's. The
// library cannot adopt a socket, so each connection to that port is carried on to the library's own.
#pragma once

#include "libbase/result.hpp"
#include "scored/pmix/pmix.pb.h"

namespace sc {

// Serves `listener` on threads of its own, for as long as the process lives. `ready` names the library's port.
Result<> start_relay(int listener, const pb::FromPmix::Ready& ready);

}  // namespace sc
