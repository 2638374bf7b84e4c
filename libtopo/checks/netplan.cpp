// Finds live settings that differ from netplan's, and so will change at the next boot.
#include <algorithm>

#include <fmt/core.h>

#include "libtopo/checks/inspection.hpp"
#include "libtopo/names.hpp"

namespace sc::topo {
namespace {

// Returns the IPv4 addresses that are not link-local. IPv6 ones come from routers, so they are not compared.
Words fixed_addresses(const Interface* interface) {
  Words addresses = interface ? interface->addresses.value_or(Words{}) : Words{};
  std::erase_if(addresses,
                [](const std::string& address) { return !is_ipv4(address) || is_link_local(address); });
  return addresses;
}

Words without(Words all, const Words& some) {
  std::erase_if(all, [&](const std::string& one) { return std::ranges::count(some, one) > 0; });
  return all;
}

// Returns the settings that the interface has, but that netplan will not give it.
Words unsaved_settings(const Inspection& now, const Attachment& one) {
  Words settings;
  if (!one.live->dhcp && !(one.planned && one.planned->dhcp)) {
    settings = without(fixed_addresses(one.live), fixed_addresses(one.planned));
  }
  const unsigned planned = one.planned_mtu();
  // Losing an MTU that has been reported as wrong does no harm.
  if (one.live->mtu != 0 && planned != 0 && one.live->mtu != planned &&
      !now.has_reported("mtu_mismatch", place_of(one))) {
    settings.push_back(fmt::format("MTU {} (netplan gives {})", one.live->mtu, planned));
  }
  return settings;
}

}  // namespace

void check_netplan(Inspection& now) {
  std::map<std::string_view, Evidence> unsaved;
  std::map<std::string_view, Evidence> unapplied;
  for (const auto& [where, attachment] : now.layout.by_name) {
    const Attachment& one = *attachment;
    if (!one.live || !one.host->netplan || one.host->netplan->empty() || now.is_explained(place_of(one)))
      continue;
    const Words planned = fixed_addresses(one.planned);
    if (one.live->addresses && fixed_addresses(one.live).empty() && !planned.empty()) {
      unapplied[where.host].add(now.both_ends(one), fmt::format("{} on {}", planned.front(), to_text(where)));
    } else if (const Words settings = unsaved_settings(now, one); !settings.empty()) {
      unsaved[where.host].add({place_of(one)}, fmt::format("{} on {}", listed(settings), to_text(where)));
    }
  }
  for (const auto& [host, drift] : unapplied) {
    now.error("netplan_not_applied", drift.places,
              fmt::format("Netplan asks for {}, but no address is set.", listed(drift.facts)),
              fmt::format("Run `sudo netplan apply` on {}.", place_of_host(host).name));
  }
  for (const auto& [host, drift] : unsaved) {
    now.warn("not_persistent", drift.places,
             fmt::format("Netplan does not have these settings, so a reboot will lose them: {}.",
                         listed(drift.facts)),
             fmt::format("Write them into a file in /etc/netplan on {}, and test it with `sudo netplan try`.",
                         place_of_host(host).name));
  }
}

}  // namespace sc::topo
