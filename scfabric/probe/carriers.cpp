#include "scfabric/probe/carriers.hpp"

#include <net/ethernet.h>
#include <net/if_arp.h>
#include <netinet/ip_icmp.h>
#include <netpacket/packet.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "libcomm/proto/inspect.pb.h"

namespace sc::probe {
namespace {

constexpr int kFlags = SOCK_CLOEXEC | SOCK_NONBLOCK;
constexpr std::uint16_t kUdpPort = pb::PROBE_UDP_PORT;
constexpr std::uint16_t kEtherType = 0x88b5;  // IEEE 802 reserves it for local use.
constexpr std::size_t kKeptBytes = 128;
constexpr int kReceiveBufferBytes = 4 << 20;  // The kernel may grant less.

template <typename Address>
sockaddr* as_plain(Address& address) {
  return reinterpret_cast<sockaddr*>(&address);
}

void set_option(const Fd& socket, int level, int name, int value) {
  setsockopt(socket.get(), level, name, &value, sizeof value);
}

// Sends one packet through one interface. Each packet needs a socket of its own, because those that wait for a
// silent neighbour would fill the buffer of a shared one.
void send_on_link(const Fd& socket, unsigned interface, sockaddr_in to, std::string_view bytes) {
  const std::uint32_t index = htonl(interface);
  if (setsockopt(socket.get(), IPPROTO_IP, IP_UNICAST_IF, &index, sizeof index) != 0) return;
  set_option(socket, IPPROTO_IP, IP_MTU_DISCOVER, IP_PMTUDISC_PROBE);
  sendto(socket.get(), bytes.data(), bytes.size(), MSG_DONTROUTE, as_plain(to), sizeof to);
}

// Computes the checksum of RFC 1071, in network byte order.
std::uint16_t checksum_of(std::string_view bytes) {
  std::uint32_t sum = 0;
  for (std::size_t index = 0; index < bytes.size(); ++index)
    sum += std::uint32_t{static_cast<std::uint8_t>(bytes[index])} << (index % 2 == 0 ? 8U : 0U);
  while (sum > 0xffff) sum = (sum & 0xffffU) + (sum >> 16U);
  return htons(static_cast<std::uint16_t>(~sum));
}

}  // namespace

Result<Fd> listen_for_udp() {
  Fd listener(socket(AF_INET, SOCK_DGRAM | kFlags, 0));
  sockaddr_in any{.sin_family = AF_INET, .sin_port = htons(kUdpPort)};
  if (!listener || bind(listener.get(), as_plain(any), sizeof any) != 0) {
    if (errno == EADDRINUSE) return fail("UDP port {} is in use, perhaps by another check", kUdpPort);
    return fail_errno("cannot listen on UDP port {}", kUdpPort);
  }
  set_option(listener, IPPROTO_IP, IP_PKTINFO, 1);
  set_option(listener, SOL_SOCKET, SO_RCVBUF, kReceiveBufferBytes);
  return listener;
}

void send_udp(unsigned interface, in_addr to, std::string_view payload) {
  const Fd sender(socket(AF_INET, SOCK_DGRAM | kFlags, 0));
  if (to.s_addr == INADDR_BROADCAST) set_option(sender, SOL_SOCKET, SO_BROADCAST, 1);
  send_on_link(sender, interface, {.sin_family = AF_INET, .sin_port = htons(kUdpPort), .sin_addr = to},
               payload);
}

std::optional<Arrival> receive_udp(int socket) {
  std::array<char, kKeptBytes> bytes{};
  iovec piece{bytes.data(), bytes.size()};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(in_pktinfo))> control{};
  msghdr message{
      .msg_iov = &piece, .msg_iovlen = 1, .msg_control = control.data(), .msg_controllen = control.size()};
  const ssize_t count = recvmsg(socket, &message, 0);
  if (count < 0) return {};
  in_pktinfo details{};
  if (const cmsghdr* header = CMSG_FIRSTHDR(&message)) std::memcpy(&details, CMSG_DATA(header), sizeof details);
  return Arrival{{bytes.data(), static_cast<std::size_t>(count)}, static_cast<unsigned>(details.ipi_ifindex)};
}

Fd send_echo(unsigned interface, in_addr to, std::string_view payload) {
  Fd sender(socket(AF_INET, SOCK_DGRAM | kFlags, IPPROTO_ICMP));
  if (!sender) sender.reset(socket(AF_INET, SOCK_RAW | kFlags, IPPROTO_ICMP));
  if (!sender) return sender;
  std::string echo(sizeof(icmphdr), '\0');
  echo[0] = ICMP_ECHO;
  echo += payload;
  const std::uint16_t checksum = checksum_of(echo);
  std::memcpy(&echo[offsetof(icmphdr, checksum)], &checksum, sizeof checksum);
  send_on_link(sender, interface, {.sin_family = AF_INET, .sin_addr = to}, echo);
  return sender;
}

std::optional<Arrival> receive_echo(int socket) {
  std::array<char, kKeptBytes> bytes{};
  const ssize_t count = recv(socket, bytes.data(), bytes.size(), 0);
  if (count < 0) return {};
  std::string_view packet(bytes.data(), static_cast<std::size_t>(count));
  // A raw socket gives the IP header too, which begins with its version and its length in words.
  const unsigned first = static_cast<std::uint8_t>(bytes[0]);
  if (first >> 4U == IPVERSION) packet.remove_prefix(std::min(packet.size(), std::size_t{4} * (first & 0xfU)));
  if (packet.size() < sizeof(icmphdr) || packet[0] != ICMP_ECHOREPLY) return Arrival{};
  return Arrival{std::string(packet.substr(sizeof(icmphdr)))};
}

Fd listen_for_frames() { return Fd(socket(AF_PACKET, SOCK_DGRAM | kFlags, htons(kEtherType))); }

void broadcast_frame(int socket, unsigned interface, std::string_view payload) {
  sockaddr_ll everyone{.sll_family = AF_PACKET,
                       .sll_protocol = htons(kEtherType),
                       .sll_ifindex = static_cast<int>(interface),
                       .sll_halen = ETH_ALEN,
                       .sll_addr = {0xff, 0xff, 0xff, 0xff, 0xff, 0xff}};
  sendto(socket, payload.data(), payload.size(), 0, as_plain(everyone), sizeof everyone);
}

std::optional<Arrival> receive_frame(int socket) {
  std::array<char, kKeptBytes> bytes{};
  sockaddr_ll from{};
  socklen_t size = sizeof from;
  const ssize_t count = recvfrom(socket, bytes.data(), bytes.size(), 0, as_plain(from), &size);
  if (count < 0) return {};
  return Arrival{{bytes.data(), static_cast<std::size_t>(count)}, static_cast<unsigned>(from.sll_ifindex)};
}

bool has_answered_arp(int any_ip_socket, const std::string& interface, in_addr neighbour) {
  arpreq entry{};
  const sockaddr_in address{.sin_family = AF_INET, .sin_addr = neighbour};
  std::memcpy(&entry.arp_pa, &address, sizeof address);
  interface.copy(entry.arp_dev, sizeof entry.arp_dev - 1);
  return ioctl(any_ip_socket, SIOCGARP, &entry) == 0 && (entry.arp_flags & ATF_COM) != 0;
}

}  // namespace sc::probe
