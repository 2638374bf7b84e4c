#include "libtopo/json.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <tuple>
#include <unordered_map>

#include <nlohmann/json.hpp>

#include "libtopo/fields.hpp"
#include "libtopo/layout.hpp"
#include "libtopo/names.hpp"

namespace sc::topo {
namespace {

using Json = nlohmann::ordered_json;

constexpr unsigned kFormat = 1;
// A saved fabric nests six deep. The library copies values by recursion, so a file must not choose the depth.
constexpr int kMaxDepth = 32;
// Values are counted by the commas between them. Each costs far more memory than its text.
constexpr std::ptrdiff_t kMaxValues = 10'000'000;
// These are in the order of Device::Kind.
constexpr std::array kDeviceLists{"adapters", "switches", "routers"};

template <typename Value>
concept Optional = std::same_as<Value, std::optional<typename Value::value_type>>;
template <typename Value>
concept List = std::same_as<Value, std::vector<typename Value::value_type>>;

// Each encode() turns a value that is not known into null.
Json encode(std::string_view text) { return text.empty() ? Json() : Json(text); }
Json encode(const std::string& text) { return encode(std::string_view(text)); }
Json encode(Guid guid) { return guid == Guid{} ? Json() : Json(to_text(guid)); }
Json encode(PortState state) { return encode(to_text(state)); }
Json encode(LinkLayer layer) { return encode(to_text(layer)); }
Json encode(Speed speed) { return speed == Speed::kUnknown ? Json() : encode(speed_name(speed)); }
Json encode(const Counters& counters) { return counters; }

Json encode(double rate) {
  if (rate == 0) return {};
  return rate == std::floor(rate) && std::abs(rate) < 1e15 ? Json(static_cast<std::int64_t>(rate)) : Json(rate);
}

template <typename Value>
Json encode(const Value& value) {
  if constexpr (std::integral<Value>) {
    return value;
  } else if constexpr (Optional<Value>) {
    return value ? encode(*value) : Json();
  } else if constexpr (List<Value>) {
    Json list = Json::array();
    for (const auto& item : value) list.push_back(encode(item));
    return list;
  } else {
    if constexpr (std::same_as<Value, Signalling> || std::same_as<Value, PcieLink>) {
      if (value == Value{}) return {};
    }
    Json object = Json::object();
    // Without a reserve, the library would copy all the fields so far each time the object grew.
    object.get_ref<Json::object_t&>().reserve(16);
    each_field([&](const char* name, const auto& field) { object[name] = encode(field); }, value);
    return object;
  }
}

// Serializes on one line. Users' text need not be UTF-8, so invalid bytes are replaced.
std::string dump(const Json& json) { return json.dump(-1, ' ', false, Json::error_handler_t::replace); }

void add_infiniband_links(const Fabric& fabric, Json& links) {
  std::unordered_map<Guid, std::string_view> descriptions;
  for (const auto& device : fabric.devices) descriptions[device.guid] = device.description;
  for (const auto& link : fabric.links) {
    Json entry = encode(link);
    entry["a"]["description"] = encode(descriptions[link.a.device]);
    entry["b"]["description"] = encode(descriptions[link.b.device]);
    entry["rate_gbps"] = encode(rate_gbps(link.signalling));
    entry["link_layer"] = "infiniband";
    links.push_back(std::move(entry));
  }
}

void add_ethernet_links(const Fabric& fabric, Json& links) {
  const auto end = [](const Socket& socket) {
    return Json{{"host", encode(socket.host)}, {"interfaces", socket.interfaces}};
  };
  for (const auto& segment : actual_wiring(fabric)) {
    const auto add = [&](const Json& a, const Json& b) {
      links.push_back(
          {{"a", a}, {"b", b}, {"subnets", segment.subnets}, {"link_layer", "ethernet"}, {"derived", true}});
    };
    if (segment.sockets.size() == 2) add(end(segment.sockets[0]), end(segment.sockets[1]));
    if (segment.sockets.size() <= 2) continue;
    for (const auto& socket : segment.sockets) add(end(socket), {{"switch", true}});
  }
}

// Throws unless `holds`. The library reports a wrong type by an exception, so our own checks do the same, and
// from_json() catches both.
void require(bool holds, std::string_view wanted) {
  if (!holds) throw std::invalid_argument(fmt::format("expected {}", wanted));
}

template <typename Value>
Value known(std::optional<Value> value, std::string_view wanted) {
  require(value.has_value(), wanted);
  return *value;
}

void decode(const Json& json, std::string& text) { json.get_to(text); }
void decode(const Json& json, bool& flag) { json.get_to(flag); }
void decode(const Json& json, double& rate) { json.get_to(rate); }
void decode(const Json& json, Guid& guid) { guid = known(parse_guid(json.get<std::string>()), "a GUID"); }
void decode(const Json& json, Speed& speed) { speed = known(speed_named(json.get<std::string>()), "a speed"); }

void decode(const Json& json, PortState& state) {
  const auto text = json.get<std::string>();
  state = parse_port_state(text);
  require(to_text(state) == text, "active, armed, init or down");
}

void decode(const Json& json, LinkLayer& layer) {
  layer = parse_link_layer(json.get<std::string>());
  require(layer != LinkLayer::kUnknown, "infiniband or ethernet");
}

template <typename Value>
void decode_field(const Json& object, const char* name, Value& field);

template <typename Value>
void decode(const Json& json, Value& value) {
  if constexpr (std::integral<Value>) {
    require(json.is_number_unsigned() && std::in_range<Value>(json.get<std::uint64_t>()), "a whole number");
    json.get_to(value);
  } else if constexpr (Optional<Value>) {
    decode(json, value.emplace());
  } else if constexpr (std::same_as<Value, Counters>) {
    require(json.is_object(), "an object");
    for (const auto& [name, count] : json.get_ref<const Json::object_t&>()) decode(count, value[name]);
  } else if constexpr (List<Value>) {
    require(json.is_array(), "a list");
    for (const auto& item : json) {
      auto& added = value.emplace_back();
      if (!item.is_null()) decode(item, added);
    }
  } else {
    require(json.is_object(), "an object");
    each_field([&](const char* name, auto& field) { decode_field(json, name, field); }, value);
  }
}

// Returns the error's message without the library's prefix, such as "[json.exception.type_error.302] ".
std::string_view reason_of(const std::exception& error) {
  const std::string_view text = error.what();
  return text.starts_with("[json") ? text.substr(text.find(' ') + 1) : text;
}

template <typename Value>
void decode_field(const Json& object, const char* name, Value& field) {
  const auto found = object.find(name);
  if (found == object.end() || found->is_null()) return;
  try {
    decode(*found, field);
  } catch (const std::exception& error) {
    throw std::invalid_argument(fmt::format("{}: {}", name, reason_of(error)));
  }
}

std::vector<Device> decode_devices(const Json& json) {
  std::multimap<std::uint64_t, Device> by_index;
  for (std::size_t kind = 0; kind < kDeviceLists.size(); ++kind) {
    std::vector<Device> devices;
    decode_field(json, kDeviceLists[kind], devices);
    for (std::size_t i = 0; i < devices.size(); ++i) {
      const Json& entry = json.at(kDeviceLists[kind]).at(i);
      std::uint64_t index = 0;
      decode_field(entry, "index", index);
      if (entry.contains("name_is_description")) devices[i].name.clear();
      devices[i].kind = static_cast<Device::Kind>(kind);
      by_index.emplace(index, std::move(devices[i]));
    }
  }
  std::vector<Device> devices;
  for (auto& entry : by_index) devices.push_back(std::move(entry.second));
  return devices;
}

// Checks the depth in a pass of its own that keeps nothing. With a callback that keeps values, the library
// takes quadratic time for a list of objects.
void check_nesting(std::string_view text) {
  std::ignore = Json::parse(text, [](int depth, Json::parse_event_t event, const Json&) {
    const bool opens = event == Json::parse_event_t::object_start || event == Json::parse_event_t::array_start;
    require(!opens || depth < kMaxDepth, "less nesting");
    return false;
  });
}

}  // namespace

std::string to_json(const Fabric& fabric) {
  Json json = Json::object();
  json.get_ref<Json::object_t&>().reserve(16);
  json["format"] = kFormat;
  for (const char* list : kDeviceLists) json[list] = Json::array();
  for (std::size_t index = 0; const auto& device : fabric.devices) {
    Json entry = encode(device);
    entry["index"] = index++;
    // From across the fabric, a device's description is the only name that it has.
    if (device.name.empty() && !device.description.empty()) {
      entry["name"] = device.description;
      entry["name_is_description"] = true;
    }
    json[kDeviceLists[static_cast<std::size_t>(device.kind)]].push_back(std::move(entry));
  }
  Json& links = json["links"] = Json::array();
  add_infiniband_links(fabric, links);
  add_ethernet_links(fabric, links);
  each_field([&](const char* name, const auto& field) { json[name] = encode(field); }, fabric);
  return dump(json);
}

std::string to_json(const Report& report) {
  Json findings = Json::array();
  for (const auto& finding : report.findings) {
    findings.push_back({{"code", finding.code},
                        {"severity", to_text(finding.severity)},
                        {"where", finding.where},
                        {"message", finding.message},
                        {"fix", finding.fix}});
  }
  return dump({{"findings", findings}, {"not_checked", report.not_checked}});
}

Result<Fabric> from_json(std::string_view text) {
  try {
    if (std::ranges::count(text, ',') > kMaxValues) return fail("it has more than {} values", kMaxValues);
    check_nesting(text);
    Json json = Json::parse(text);
    require(json.contains("format") && json.contains("adapters"), R"("format" and "adapters")");
    unsigned format = 0;
    decode_field(json, "format", format);
    if (format != kFormat) {
      return fail("it is in format {}, and this version reads format {}; save it again", format, kFormat);
    }
    Fabric fabric;
    decode(json, fabric);
    fabric.devices = decode_devices(json);
    if (Json& links = json["links"]; links.is_array()) {
      std::erase_if(links.get_ref<Json::array_t&>(), [](const Json& link) { return link.contains("derived"); });
    }
    decode_field(json, "links", fabric.links);
    return fabric;
  } catch (const std::exception& error) {
    return fail("it is not a fabric as `score fabric check --save` writes one: {}",
                printable(reason_of(error), 300));
  }
}

}  // namespace sc::topo
