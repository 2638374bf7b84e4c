#include "scored/links/stalled_sockets.hpp"

#include <netinet/tcp.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "libbase/os/files.hpp"
#include "libbase/text/text.hpp"
#include "libcomm/stream/socket_address.hpp"

namespace sc {
namespace {

enum TcpColumn : std::uint8_t { kPeer = 2, kState = 3, kRetransmits = 6, kUnansweredProbes = 8, kInode = 9 };

// The kernel resets both counts at each acknowledgement, so a busy or slow connection does not get this far.
constexpr std::uint32_t kTriesWithoutAnswer = 3;

std::uint32_t hex_number(std::string_view text) {
  std::uint32_t number = 0;
  std::from_chars(text.data(), text.data() + text.size(), number, 16);
  return number;
}

// The kernel prints an address as one or four numbers, each as it lies in memory.
std::string host_in(std::string_view column) {
  constexpr std::size_t kDigits = 8;
  const std::string_view digits = column.substr(0, column.find(':'));
  std::array<std::uint32_t, 4> words{0, 0, htonl(0xffff), hex_number(digits)};
  for (std::size_t index = 0; digits.size() == words.size() * kDigits && index < words.size(); ++index)
    words.at(index) = hex_number(digits.substr(index * kDigits, kDigits));
  sockaddr_in6 address{.sin6_family = AF_INET6};
  std::memcpy(&address.sin6_addr, words.data(), sizeof words);
  return SocketAddress(*reinterpret_cast<const sockaddr*>(&address)).host();
}

}  // namespace

StalledSockets find_stalled_sockets(std::string_view table) {
  StalledSockets stalled;
  for (const std::string_view line : split(table, '\n')) {
    auto columns = split(line, ' ');
    std::erase(columns, "");
    if (columns.size() <= kInode || !columns.front().ends_with(':')) continue;
    const std::uint32_t tries = std::max(hex_number(columns[kRetransmits]),
                                         parse_number<std::uint32_t>(columns[kUnansweredProbes]).value_or(0));
    // A call is first repeated after a whole second, and may be given up after three.
    const bool is_calling = hex_number(columns[kState]) == TCP_SYN_SENT;
    if (tries >= (is_calling ? 1 : kTriesWithoutAnswer))
      stalled[host_in(columns[kPeer])].insert(fmt::format("socket:[{}]", columns[kInode]));
  }
  return stalled;
}

bool hold_any_socket(const Pids& processes, const std::set<std::string>& sockets) {
  for (const pid_t pid : processes) {
    const Path folder = fmt::format("/proc/{}/fd", pid);
    for (const std::string& name : list_folder(folder)) {
      if (sockets.contains(link_target(folder / name).native())) return true;
    }
  }
  return false;
}

}  // namespace sc
