#include "libtopo/merge.hpp"

#include <algorithm>
#include <functional>
#include <numeric>
#include <tuple>
#include <unordered_map>

#include "libtopo/stand_in.hpp"

namespace sc::topo {
namespace {

// Each `update` copies what `newer` knows over `known`.
template <typename Value>
void update(Value& known, Value& newer) {
  if (newer != Value{}) known = std::move(newer);
}

template <typename Record, typename... Fields>
void update_fields(Record& known, Record& newer, Fields... fields) {
  (update(known.*fields, newer.*fields), ...);
}

// Folds the records with equal keys into the first of them.
template <typename Record, typename KeyOf, typename Fold>
void fold_repeats(std::vector<Record>& records, KeyOf key_of, Fold fold) {
  std::map<std::decay_t<std::invoke_result_t<KeyOf, Record&>>, std::size_t> places;
  std::size_t kept = 0;
  for (Record& record : records) {
    const auto [place, is_new] = places.try_emplace(std::invoke(key_of, record), kept);
    if (!is_new) {
      fold(records[place->second], record);
    } else if (Record& slot = records[kept++]; &slot != &record) {
      slot = std::move(record);
    }
  }
  records.resize(kept);
}

template <typename Record>
void append(std::vector<Record>& all, std::vector<Record>& more) {
  if (all.empty()) return all.swap(more);
  std::ranges::move(more, std::back_inserter(all));
}

template <typename Record>
void drop_repeats(std::vector<Record>& records) {
  fold_repeats(records, std::identity(), [](Record&, Record&) {});
}

void fold_port(Port& known, Port& newer) {
  update_fields(known, newer, &Port::guid, &Port::state, &Port::physical_state, &Port::link_layer,
                &Port::rate_gbps, &Port::signalling, &Port::supported, &Port::lid, &Port::manager_lid,
                &Port::manager_answers, &Port::netdev, &Port::gids, &Port::counters, &Port::rises,
                &Port::watched_seconds);
}

// A GUID that is also a port's may only stand in for the node's, unless the source saw the whole node.
int trust_in_guid(const Device& device) {
  if (device.guid == Guid{}) return -1;
  if (is_stand_in(device.guid)) return 0;
  if (std::ranges::find(device.ports, device.guid, &Port::guid) == device.ports.end()) return 3;
  return device.port_count != 0 ? 2 : 1;
}

void fold_device(Device& known, Device& newer) {
  if (trust_in_guid(newer) > trust_in_guid(known)) known.guid = newer.guid;
  update_fields(known, newer, &Device::kind, &Device::system_guid, &Device::name, &Device::description,
                &Device::host, &Device::model, &Device::firmware, &Device::pci_address, &Device::pcie,
                &Device::best_pcie, &Device::port_count);
  append(known.ports, newer.ports);
  fold_repeats(known.ports, &Port::number, fold_port);
  std::ranges::sort(known.ports, {}, &Port::number);
}

void fold_interface(Interface& known, Interface& newer) {
  update_fields(known, newer, &Interface::kind, &Interface::mac, &Interface::enabled, &Interface::carrier,
                &Interface::mtu, &Interface::rate_gbps, &Interface::addresses, &Interface::dhcp,
                &Interface::link_local, &Interface::connection, &Interface::counters, &Interface::rises,
                &Interface::watched_seconds);
}

void fold_host(Host& known, Host& newer) {
  update_fields(known, newer, &Host::netplan, &Host::has_verbs_devices, &Host::memlock,
                &Host::is_memlock_waived);
  append(known.interfaces, newer.interfaces);
  fold_repeats(known.interfaces, &Interface::name, fold_interface);
}

// Which records describe the same device: a union-find whose roots are the earliest records.
class Identities {
 public:
  explicit Identities(const std::vector<Device>& devices) : earlier_(devices.size()) {
    std::iota(earlier_.begin(), earlier_.end(), 0);
    join_by_guid(devices);
    join_by_name(devices);
    join_stand_ins(devices);
  }

  std::size_t first_of(std::size_t record) {
    while (earlier_[record] != record) record = earlier_[record] = earlier_[earlier_[record]];
    return record;
  }

  std::optional<std::size_t> find(Guid guid) {
    const auto found = by_guid_.find(guid);
    return found == by_guid_.end() ? std::nullopt : std::optional(first_of(found->second));
  }

 private:
  static bool has_guid(const Device& device) {
    return device.guid != Guid{} ||
           std::ranges::any_of(device.ports, [](const Port& port) { return port.guid != Guid{}; });
  }

  // RoCE makes its GUIDs from MAC addresses, which the members of a bond share.
  static bool are_siblings(const Device& one, const Device& other) {
    return one.host == other.host && !one.name.empty() && !other.name.empty() && one.name != other.name;
  }

  void join(std::size_t one, std::size_t other) {
    one = first_of(one);
    other = first_of(other);
    earlier_[std::max(one, other)] = std::min(one, other);
  }

  void join_by_guid(const std::vector<Device>& devices) {
    for (std::size_t record = 0; record < devices.size(); ++record) {
      const auto claim = [&](Guid guid) {
        if (guid == Guid{}) return;
        const std::size_t owner = by_guid_.try_emplace(guid, record).first->second;
        if (!are_siblings(devices[owner], devices[record])) join(owner, record);
      };
      claim(devices[record].guid);
      for (const Port& port : devices[record].ports) claim(port.guid);
    }
  }

  // Names repeat, so a name never joins two devices that have GUIDs.
  void join_by_name(const std::vector<Device>& devices) {
    std::map<std::pair<std::string_view, std::string_view>, std::size_t> owners;
    for (const bool with_guid : {true, false}) {
      for (std::size_t record = 0; record < devices.size(); ++record) {
        const Device& device = devices[record];
        if (device.name.empty() || has_guid(device) != with_guid) continue;
        const std::size_t owner = owners.try_emplace({device.host, device.name}, record).first->second;
        if (!with_guid) join(owner, record);
      }
    }
  }

  void join_stand_ins(const std::vector<Device>& devices) {
    for (std::size_t record = 0; record < devices.size(); ++record) {
      for (const Port& port : devices[record].ports) {
        if (!port.lid) continue;
        const auto stand_in = by_guid_.find(stand_in_guid(devices[record].description, *port.lid));
        if (stand_in != by_guid_.end()) join(stand_in->second, record);
      }
    }
  }

  std::vector<std::size_t> earlier_;
  std::unordered_map<Guid, std::size_t> by_guid_;
};

// Also points the links and the managers at the devices that remain.
void merge_devices(Fabric& fabric) {
  std::vector<Device>& devices = fabric.devices;
  Identities identities(devices);
  for (std::size_t record = 0; record < devices.size(); ++record) {
    const std::size_t first = identities.first_of(record);
    if (first != record) fold_device(devices[first], devices[record]);
  }
  for (Link& link : fabric.links) {
    for (LinkEnd* end : {&link.a, &link.b}) {
      if (const auto found = identities.find(end->device)) end->device = devices[*found].guid;
    }
  }
  for (SubnetManager& manager : fabric.managers) {
    const auto found = identities.find(manager.guid);
    if (!found || !manager.host.empty()) continue;
    const Device& device = devices[*found];
    manager.host = device.description.empty() ? device.host : device.description;
  }
  const auto first_record = [&, record = std::size_t{0}](const Device&) mutable {
    return identities.first_of(record++);
  };
  fold_repeats(devices, first_record, [](Device&, Device&) {});
}

}  // namespace

Fabric merge(std::vector<Fabric> parts) {
  Fabric all;
  for (Fabric& part : parts) {
    append(all.hosts, part.hosts);
    append(all.devices, part.devices);
    append(all.links, part.links);
    append(all.managers, part.managers);
    append(all.probes, part.probes);
    append(all.sightings, part.sightings);
    append(all.gaps, part.gaps);
    update_fields(all, part, &Fabric::manager_was_sought, &Fabric::is_whole_cluster, &Fabric::surveyed_unix_ms);
  }
  merge_devices(all);
  fold_repeats(all.hosts, &Host::name, fold_host);
  fold_repeats(
      all.links, [](const Link& link) { return std::pair(std::min(link.a, link.b), std::max(link.a, link.b)); },
      [](Link& known, Link& newer) { update_fields(known, newer, &Link::signalling, &Link::could_be); });
  fold_repeats(
      all.managers,
      [](const SubnetManager& one) { return std::pair(one.guid, one.guid == Guid{} ? one.lid : 0); },
      [](SubnetManager& known, SubnetManager& newer) {
        update_fields(known, newer, &SubnetManager::lid, &SubnetManager::state, &SubnetManager::priority,
                      &SubnetManager::host);
      });
  fold_repeats(
      all.probes, [](const Probe& probe) { return std::tuple(probe.from, probe.to, probe.address); },
      [](Probe& known, Probe& newer) { known = std::move(newer); });
  drop_repeats(all.sightings);
  drop_repeats(all.gaps);
  return all;
}

}  // namespace sc::topo
