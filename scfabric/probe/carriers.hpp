// The three ways in which a probe's payload travels. UDP needs no privilege. The others are used too where they
// are allowed: a firewall usually lets an echo pass, and a bare frame passes whatever the addresses are.
#pragma once

#include <netinet/in.h>

#include <cstdint>
#include <optional>
#include <string>

#include "libbase/os/fd.hpp"

namespace sc::probe {

// IPv4's, and that of UDP or of an echo.
inline constexpr std::size_t kHeaderBytes = 28;

struct Arrival {
  std::string payload;  // its beginning; empty for a packet that is none of ours
  unsigned interface = 0;
};

// Each `receive` takes one packet, and gives nothing if there is none. A packet that cannot be sent is one
// that does not arrive. No packet is fragmented or given to a router.
Result<Fd> listen_for_udp();
void send_udp(unsigned interface, in_addr to, std::string_view payload);
std::optional<Arrival> receive_udp(int socket);

// Returns the socket that the reply will come to; none without the privilege.
Fd send_echo(unsigned interface, in_addr to, std::string_view payload);
std::optional<Arrival> receive_echo(int socket);

// None without the privilege.
Fd listen_for_frames();
void broadcast_frame(int socket, unsigned interface, std::string_view payload);
std::optional<Arrival> receive_frame(int socket);

// Whether the kernel has learnt the hardware address of a neighbour.
bool has_answered_arp(int any_ip_socket, const std::string& interface, in_addr neighbour);

}  // namespace sc::probe
