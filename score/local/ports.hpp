// Reserves a free port for a daemon that has yet to start.
//
// While a socket is bound but not listening, the kernel picks its port for nobody else, yet a daemon that asks
// for it by number with SO_REUSEADDR gets it.
#pragma once

#include <cstdint>

#include "libbase/os/fd.hpp"

namespace sc {

// Binds a socket to the port on every address. Port 0 means any free port.
Result<Fd> bind_everywhere(std::uint16_t port);
std::uint16_t port_of(const Fd& bound);

}  // namespace sc
