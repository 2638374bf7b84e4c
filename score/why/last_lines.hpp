// Fetches the end of one rank's output from its node.
#pragma once

#include "libbase/ids.hpp"
#include "score/client/session.hpp"
#include "score/why/diagnosis.hpp"

namespace sc {

// Of a progress bar, only its last state. A node that stays silent is an error within seconds.
Result<Words> fetch_last_lines(Session& session, AttemptId attempt, const Witness& witness);

}  // namespace sc
