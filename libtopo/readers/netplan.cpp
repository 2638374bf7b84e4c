// Reads netplan's YAML: the interfaces that a host will have after its next boot.
#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <set>

#include "libbase/text/address.hpp"
#include "libbase/text/encoding.hpp"
#include "libbase/text/units.hpp"
#include "libtopo/readers/read.hpp"

namespace sc::topo {
namespace {

constexpr std::size_t kMaxBytes = 4 * kMiB;
// An alias counts each time that it is used, since a small file could otherwise expand without bound.
constexpr std::size_t kMaxValues = 200'000;
constexpr int kMaxMergeDepth = 16;

// Throws a complaint about `node`. yaml-cpp reports errors by exception, and read_netplan() catches both kinds.
[[noreturn]] void reject(const YAML::Node& node, const std::string& why) {
  throw YAML::Exception(node.Mark(), why);
}

std::string scalar(const YAML::Node& key, const YAML::Node& value) {
  if (!value.IsScalar()) reject(key, key.Scalar() + " needs one value; is the file cut short?");
  return value.Scalar();
}

bool boolean(const YAML::Node& key, const YAML::Node& value) {
  const std::string text = to_lower(scalar(key, value));
  bool flag = false;
  const bool is_boolean = YAML::convert<bool>::decode(YAML::Node(text), flag);
  if (!is_boolean) reject(key, fmt::format("{} is \"{}\"; write true or false", key.Scalar(), text));
  return flag;
}

class Definitions {
 public:
  void add_document(const YAML::Node& document) {
    if (document.IsNull()) return;
    if (!document.IsMap()) reject(document, "this is not netplan, which begins with \"network:\"");
    for_each_setting(document, [&](const YAML::Node& key, const YAML::Node& network) {
      if (key.Scalar() != "network") reject(key, "expected \"network:\" here; check the indentation");
      for_each_setting(network,
                       [&](const YAML::Node& name, const YAML::Node& section) { add_section(name, section); });
    });
  }

  std::vector<Interface> finish() && { return std::move(interfaces_); }

 private:
  void count(const YAML::Node& node) {
    ++values_;
    if (values_ > kMaxValues) reject(node, fmt::format("more than {} values, counting aliases", kMaxValues));
  }

  template <typename Visit>
  void for_each_setting(const YAML::Node& map, const Visit& visit, int depth = 0) {
    count(map);
    if (map.IsNull()) return;
    if (depth > kMaxMergeDepth) reject(map, fmt::format("\"<<\" is nested more than {} deep", kMaxMergeDepth));
    if (map.IsSequence() && depth > 0) {
      for (const auto& merged : map) for_each_setting(merged, visit, depth + 1);
      return;
    }
    if (!map.IsMap()) reject(map, "expected \"name: value\" here; is the file cut short?");
    for (const auto& entry : map) {
      if (entry.first.Scalar() == "<<") for_each_setting(entry.second, visit, depth + 1);
    }
    for (const auto& entry : map) {
      count(entry.first);
      if (entry.first.Scalar() != "<<") visit(entry.first, entry.second);
    }
  }

  void add_section(const YAML::Node& key, const YAML::Node& section) {
    static const std::map<std::string_view, std::string_view> kKinds{
        {"ethernets", "ethernet"},  {"bonds", "bond"},
        {"bridges", "bridge"},      {"vlans", "vlan"},
        {"wifis", "wifi"},          {"tunnels", "tunnel"},
        {"dummy-devices", "dummy"}, {"vrfs", "vrf"},
        {"modems", "modem"},        {"virtual-ethernets", "veth"}};
    static const std::set<std::string_view> kOthers{"version", "renderer", "openvswitch", "nm-devices",
                                                    "config"};
    const auto kind = kKinds.find(key.Scalar());
    if (kind == kKinds.end()) {
      if (kOthers.contains(key.Scalar())) return;
      reject(key,
             fmt::format("netplan has no section \"{}\"; check its spelling and indentation", key.Scalar()));
    }
    if (section.IsNull()) reject(key, key.Scalar() + " is empty; is the file cut short?");
    for_each_setting(section, [&](const YAML::Node& id, const YAML::Node& settings) {
      if (id.Scalar() == "renderer") return;
      if (settings.IsNull())
        reject(id, id.Scalar() + " has no settings; is the file cut short? If not, write {}");
      Interface& interface = definition(id.Scalar());
      interface.kind = kind->second;
      for_each_setting(settings,
                       [&](const YAML::Node& name, const YAML::Node& value) { set(interface, name, value); });
    });
  }

  // Returns the interface with this id, which it adds if it is new. A later file adds to an earlier definition.
  Interface& definition(const std::string& id) {
    const auto [place, is_new] = places_.try_emplace(id, interfaces_.size());
    if (is_new) {
      interfaces_.emplace_back().name = id;
      interfaces_.back().addresses.emplace();
    }
    return interfaces_[place->second];
  }

  void set(Interface& interface, const YAML::Node& key, const YAML::Node& value) {
    const std::string& name = key.Scalar();
    if (name == "addresses") add_addresses(interface, key, value);
    if (name == "dhcp4") interface.dhcp = boolean(key, value);
    if (name == "match") set_match(interface, value);
    if (name == "activation-mode") interface.enabled = false;
    if (name == "set-name") {
      interface.name = short_text(key, value);
      renamed_.insert(interface.name);
    }
    if (name == "link-local") {
      interface.link_local = false;
      for_each_item(key, value,
                    [&](const YAML::Node& family) { interface.link_local |= family.Scalar() == "ipv4"; });
    }
    if (name == "mtu") {
      const auto mtu = parse_number<unsigned>(short_text(key, value));
      if (!mtu) reject(key, "mtu is not a number of bytes, such as 9000");
      interface.mtu = *mtu;
    }
  }

  static std::string short_text(const YAML::Node& key, const YAML::Node& value) {
    if (value.IsScalar() && value.Scalar().size() > 255)
      reject(key, key.Scalar() + " is longer than 255 bytes");
    return scalar(key, value);
  }

  void set_match(Interface& interface, const YAML::Node& match) {
    for_each_setting(match, [&](const YAML::Node& key, const YAML::Node& value) {
      if (key.Scalar() == "macaddress") interface.mac = to_lower(short_text(key, value));
      if (key.Scalar() == "name" && !renamed_.contains(interface.name)) interface.name = short_text(key, value);
    });
  }

  template <typename Visit>
  void for_each_item(const YAML::Node& key, const YAML::Node& list, const Visit& visit) {
    if (!list.IsSequence()) reject(key, key.Scalar() + " needs a list, as in [a, b]; is the file cut short?");
    for (const auto& item : list) {
      count(item);
      visit(item);
    }
  }

  void add_addresses(Interface& interface, const YAML::Node& key, const YAML::Node& list) {
    Words addresses = std::move(interface.addresses).value_or(Words{});
    for_each_item(key, list, [&](const YAML::Node& item) {
      // An address with options is the key of a map.
      const std::string address =
          short_text(key, item.IsMap() && item.size() == 1 ? item.begin()->first : item);
      if (!subnet_of(address) && !to_lower(address).starts_with("fe80:")) {
        reject(item, fmt::format("\"{}\" is cut short or not an address with a prefix, such as 10.0.0.1/24",
                                 address));
      }
      if (std::ranges::find(addresses, address) == addresses.end()) addresses.push_back(address);
    });
    interface.addresses = std::move(addresses);
  }

  std::vector<Interface> interfaces_;
  std::map<std::string, std::size_t> places_;
  std::set<std::string> renamed_;
  std::size_t values_ = 0;
};

}  // namespace

Result<std::vector<Interface>> read_netplan(const std::vector<SavedFile>& files) {
  Definitions definitions;
  for (const SavedFile& file : files) {
    const std::string name = printable(file.name);
    if (file.bytes.size() > kMaxBytes)
      return fail("{}: a netplan file may have at most {} MiB", name, kMaxBytes / kMiB);
    const auto text = decode_text(file.bytes);
    if (!text) return fail("{} {}", name, text.error().message);
    try {
      for (const YAML::Node& document : YAML::LoadAll(*text)) definitions.add_document(document);
    } catch (const YAML::Exception& error) {
      const bool is_syntax = dynamic_cast<const YAML::ParserException*>(&error) != nullptr;
      return fail("{}:{}: bad netplan: {}{}", name, std::max(error.mark.line, 0) + 1, printable(error.msg, 300),
                  is_syntax ? "; look for a tab, uneven indentation or a cut, on this line or before it" : "");
    }
  }
  return std::move(definitions).finish();
}

}  // namespace sc::topo
