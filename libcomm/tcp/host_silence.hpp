// Measures how long a TCP peer's host has been silent. This cannot be part of tcp.cpp, because it needs the
// kernel's full tcp_info, which clashes with the C library's version that Asio includes.
#pragma once

#include "libbase/time/time.hpp"

namespace sc {

// Returns ByteStream::host_silence() for a TCP socket.
Duration tcp_host_silence(int fd);

}  // namespace sc
