// Fuzzes hostfiles and -H. Whatever is accepted must be safe to hand to ssh, and mean the same when written out
// again.
#include <set>

#include "libbase/text/address.hpp"
#include "score/hosts/hosts.hpp"
#include "tests/fuzz/target.hpp"

namespace sc::fuzz {
namespace {

bool is_plain_argument(std::string_view word) {
  return is_harmless_line(word) && !word.starts_with('-') &&
         word.find_first_of(" '\"`$;&|<>()*?") == std::string_view::npos;
}

std::string as_line(const HostEntry& entry) {
  std::string line = entry.host;
  if (!entry.user.empty()) line += " user=" + entry.user;
  if (entry.ssh_port != 0) line += fmt::format(" port={}", entry.ssh_port);
  if (entry.slots != 0) line += fmt::format(" slots={}", entry.slots);
  return line + "\n";
}

void check_hosts(const Result<Hosts>& hosts, std::string_view file) {
  if (!hosts) return require_fit_error(hosts.error().message, file);
  std::set<std::string> seen;
  std::string written;
  for (const HostEntry& entry : *hosts) {
    const std::string line = as_line(entry);
    require(is_plain_argument(entry.host) && is_plain_argument(entry.user), "ssh gets plain words", line);
    require(is_host_name(entry.node_name()), "a host gives a node's name", line);
    require(seen.insert(to_lower(entry.host)).second, "a host is listed once", line);
    written += line;
  }
  require(parse_hostfile(written, "again") == *hosts, "written out, the hosts read the same", written);
}

void check_hostfile(std::string_view bytes) {
  check_hosts(parse_hostfile(bytes, "hosts"), "hosts");
  check_hosts(parse_host_list(bytes), "");
}

}  // namespace
}  // namespace sc::fuzz

int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  sc::fuzz::check_hostfile(sc::fuzz::as_text(data, size));
  return 0;
}
