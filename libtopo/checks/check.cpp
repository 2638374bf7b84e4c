#include "libtopo/checks/check.hpp"

#include "libtopo/checks/inspection.hpp"

namespace sc::topo {

Report check(const Fabric& fabric, const Fabric* known_good) {
  Inspection now(fabric, known_good);
  // Causes come before their effects: each check keeps quiet about what an earlier one has explained.
  check_cabling(now);
  compare_cabling(now);
  check_ports(now);
  check_manager(now);
  check_addresses(now);
  check_peers(now);
  check_reachability(now);
  check_mtu(now);
  check_speed(now);
  check_counters(now);
  check_netplan(now);
  check_hosts(now);
  list_unchecked(now);
  return std::move(now).finish();
}

}  // namespace sc::topo
