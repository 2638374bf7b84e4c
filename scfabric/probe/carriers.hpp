// The three ways in which a probe's payload travels. UDP needs no privilege. The others are used too where they
// are allowed: a firewall usually lets an echo pass, and a bare frame passes whatever the addresses are.
#pragma once

#include <netinet/in.h>

#include <cstdint>
#include <optional>
#include <string>

#include "libbase/os/fd.hpp"

namespace sc::probe {

// The size of the IPv4 header together with the header of UDP or of an echo.
inline constexpr std::size_t kHeaderBytes = 28;

struct Arrival {
  std::string payload;  // Only its beginning. It is empty for a packet that is no probe.
  unsigned interface = 0;
};

// Each receive function takes one packet, and returns nothing if there is none. A send reports no error: its
// packet simply does not arrive. No packet is fragmented or given to a router.
Result<Fd> listen_for_udp();
void send_udp(unsigned interface, in_addr to, std::string_view payload);
std::optional<Arrival> receive_udp(int socket);

// Returns the socket that the reply will come to, or an empty Fd if this process lacks the privilege.
Fd send_echo(unsigned interface, in_addr to, std::string_view payload);
std::optional<Arrival> receive_echo(int socket);

// Returns an empty Fd if this process lacks the privilege.
Fd listen_for_frames();
void broadcast_frame(int socket, unsigned interface, std::string_view payload);
std::optional<Arrival> receive_frame(int socket);

// Returns whether the kernel has learnt the hardware address of a neighbour.
bool has_answered_arp(int any_ip_socket, const std::string& interface, in_addr neighbour);

}  // namespace sc::probe
