// One run of the checks: the fabric as it is now, the saved one to compare with, and the findings so far.
#pragma once

#include <set>

#include "libtopo/checks/fabric_index.hpp"
#include "libtopo/report.hpp"

namespace sc::topo {

// Gathers the observations that go into one finding, and the places that they concern.
struct Evidence {
  Places places;
  Words facts;

  void add(const Places& where, std::string fact) {
    append(places, where);
    facts.push_back(std::move(fact));
  }
};

class Inspection : public FabricIndex {
 public:
  Inspection(const Fabric& current, const Fabric* known_good);

  // Each returns the same port or interface in the saved fabric, or null.
  const Port* saved_port(const Device& device, const Port& port) const;
  const Attachment* saved_attachment(const Attachment& one) const;

  void add(Severity severity, std::string_view code, const Places& places, std::string_view message,
           std::string_view fix);
  void error(std::string_view code, const Places& places, std::string_view message, std::string_view fix) {
    add(Severity::kError, code, places, message, fix);
  }
  void warn(std::string_view code, const Places& places, std::string_view message, std::string_view fix) {
    add(Severity::kWarning, code, places, message, fix);
  }
  void not_checked(std::string sentence) { report_.not_checked.push_back(std::move(sentence)); }
  // Notes that a finding says why traffic fails there, so that later checks keep quiet about its effects.
  void explain(const Places& places);
  bool is_explained(const Place& place) const { return explained_.contains(place.name); }
  bool has_reported(std::string_view code, const Place& place) const;
  Report finish() &&;

  std::optional<FabricIndex> saved;

 private:
  Report report_;
  std::set<std::string> explained_;
  std::set<std::pair<std::string, std::string>> reported_;  // Pairs of a finding's code and a place's name.
};

// Each family of checks has a file of its own in this folder. check() runs them in this order.
void check_cabling(Inspection& now);
void compare_cabling(Inspection& now);
void check_ports(Inspection& now);
void check_manager(Inspection& now);
void check_addresses(Inspection& now);
void check_peers(Inspection& now);
void check_reachability(Inspection& now);
void check_mtu(Inspection& now);
void check_speed(Inspection& now);
void check_counters(Inspection& now);
void check_netplan(Inspection& now);
void check_hosts(Inspection& now);
void list_unchecked(Inspection& now);

}  // namespace sc::topo
