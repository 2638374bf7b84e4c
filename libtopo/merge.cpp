#include "libtopo/merge.hpp"

#include <algorithm>
#include <functional>
#include <tuple>
#include <unordered_map>

#include "libtopo/fields.hpp"
#include "libtopo/groups.hpp"

namespace sc::topo {
namespace {

// No maker has a prefix of all ones.
constexpr std::uint64_t kPlaceholderPrefix = 0xffff'ff00'0000'0000;

// Moves `newer` over `known`, unless it holds the value that means "not known".
template <typename Value>
void update(Value& known, Value& newer) {
  if (newer != Value{}) known = std::move(newer);
}

template <typename Record>
void update_fields(Record& known, Record& newer) {
  each_field([](const char* /*name*/, auto& ours, auto& theirs) { update(ours, theirs); }, known, newer);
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
      continue;
    }
    if (&records[kept] != &record) records[kept] = std::move(record);
    ++kept;
  }
  records.resize(kept);
}

// Moves the records of `more` to the end of `all`, and leaves `more` empty.
template <typename Record>
void append(std::vector<Record>& all, std::vector<Record>& more) {
  if (all.empty()) return all.swap(more);
  std::ranges::move(more, std::back_inserter(all));
  more.clear();
}

template <typename Record>
void drop_repeats(std::vector<Record>& records) {
  fold_repeats(records, std::identity(), [](Record&, Record&) {});
}

// Ranks how likely the device's GUID is the node's real one. A GUID that is also a port's may have been
// borrowed from that port, unless the source saw the whole node.
int trust_in_guid(const Device& device) {
  if (device.guid == Guid{}) return -1;
  if (is_placeholder(device.guid)) return 0;
  if (std::ranges::find(device.ports, device.guid, &Port::guid) == device.ports.end()) return 3;
  return device.port_count != 0 ? 2 : 1;
}

void fold_device(Device& known, Device& newer) {
  if (trust_in_guid(newer) <= trust_in_guid(known)) newer.guid = {};
  append(known.ports, newer.ports);
  update(known.kind, newer.kind);
  update_fields(known, newer);
  fold_repeats(known.ports, &Port::number, update_fields<Port>);
  std::ranges::sort(known.ports, {}, &Port::number);
}

void fold_host(Host& known, Host& newer) {
  append(known.interfaces, newer.interfaces);
  update_fields(known, newer);
  fold_repeats(known.interfaces, &Interface::name, update_fields<Interface>);
}

// Finds out which records describe the same device.
class Identities {
 public:
  explicit Identities(const std::vector<Device>& devices) : groups_(devices.size()) {
    join_by_guid(devices);
    join_by_name(devices);
    join_placeholders(devices);
  }

  std::size_t first_of(std::size_t record) { return groups_.leader_of(record); }

  std::optional<std::size_t> find(Guid guid) {
    const auto found = by_guid_.find(guid);
    return found == by_guid_.end() ? std::nullopt : std::optional(first_of(found->second));
  }

 private:
  static bool has_guid(const Device& device) {
    return device.guid != Guid{} ||
           std::ranges::any_of(device.ports, [](const Port& port) { return port.guid != Guid{}; });
  }

  // Returns whether these are two devices of one host. They can have the same GUID, because RoCE makes its
  // GUIDs from MAC addresses, which the members of a bond share.
  static bool are_siblings(const Device& one, const Device& other) {
    return one.host == other.host && !one.name.empty() && !other.name.empty() && one.name != other.name;
  }

  void join_by_guid(const std::vector<Device>& devices) {
    for (std::size_t record = 0; record < devices.size(); ++record) {
      const auto claim = [&](Guid guid) {
        if (guid == Guid{}) return;
        const std::size_t owner = by_guid_.try_emplace(guid, record).first->second;
        if (!are_siblings(devices[owner], devices[record])) groups_.join(owner, record);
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
        if (!with_guid) groups_.join(owner, record);
      }
    }
  }

  void join_placeholders(const std::vector<Device>& devices) {
    for (std::size_t record = 0; record < devices.size(); ++record) {
      for (const Port& port : devices[record].ports) {
        if (!port.lid) continue;
        const auto placeholder = by_guid_.find(placeholder_guid(devices[record].description, *port.lid));
        if (placeholder != by_guid_.end()) groups_.join(placeholder->second, record);
      }
    }
  }

  Groups groups_;
  std::unordered_map<Guid, std::size_t> by_guid_;
};

// Folds the records of each device into one, and points the links and the managers at the devices that remain.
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

bool is_placeholder(Guid guid) {
  return (static_cast<std::uint64_t>(guid) & kPlaceholderPrefix) == kPlaceholderPrefix;
}

Guid placeholder_guid(std::string_view description, unsigned lid) {
  std::uint64_t digest = 0;
  for (const char letter : description)
    digest = (digest * 257 + static_cast<unsigned char>(letter)) % 0xff'fffd;
  return Guid{kPlaceholderPrefix | digest << 16U | (lid & 0xffffU)};
}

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
    update_fields(all, part);
  }
  merge_devices(all);
  fold_repeats(all.hosts, &Host::name, fold_host);
  fold_repeats(
      all.links, [](const Link& link) { return std::pair(std::min(link.a, link.b), std::max(link.a, link.b)); },
      [](Link& known, Link& newer) {
        update(known.signalling, newer.signalling);
        update(known.could_be, newer.could_be);
      });
  fold_repeats(
      all.managers,
      [](const SubnetManager& one) { return std::pair(one.guid, one.guid == Guid{} ? one.lid : 0); },
      update_fields<SubnetManager>);
  fold_repeats(
      all.probes, [](const Probe& probe) { return std::tuple(probe.from, probe.to, probe.address); },
      [](Probe& known, Probe& newer) { known = std::move(newer); });
  drop_repeats(all.sightings);
  drop_repeats(all.gaps);
  return all;
}

}  // namespace sc::topo
