// Which MPI an attempt is known to use. Each node says in round 0 what it found, and all decide alike.
#pragma once

#include "libbase/result.hpp"
#include "libbase/text/text.hpp"

namespace sc {

enum class MpiKind : std::uint8_t { kUnknown, kMpich, kOpenMpi };

// A node's part of round 0. Only the first node's port counts.
std::string make_greeting(std::uint16_t port, MpiKind kind);
std::string port_in_greeting(std::string_view greeting);

// A node that found no MPI follows the others. `nodes` names the sender of each greeting.
Result<MpiKind> agree_on_mpi(const Words& greetings, const Words& nodes);

}  // namespace sc
