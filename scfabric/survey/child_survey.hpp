// Runs a part of a survey in a process of its own, so that a hang or an exit loses only that part.
#pragma once

#include "libbase/os/fd.hpp"
#include "libbase/time/time.hpp"
#include "libtopo/fabric.hpp"

namespace sc {

// Runs `words`, which print a Fabric as JSON. A failure says how the command ended, with its last line.
Result<topo::Fabric> survey_in_child(const Words& words, Duration limit);

}  // namespace sc
