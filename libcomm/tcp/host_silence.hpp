// Apart from tcp.cpp, because the kernel's full tcp_info clashes with the C library's, which Asio includes.
#pragma once

#include "libbase/time/time.hpp"

namespace sc {

// ByteStream::host_silence() of a TCP socket.
Duration tcp_host_silence(int fd);

}  // namespace sc
