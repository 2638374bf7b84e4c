#include "libtopo/checks/inspection.hpp"

#include <algorithm>

namespace sc::topo {

Inspection::Inspection(const Fabric& current, const Fabric* known_good) : FabricIndex(current) {
  if (known_good) saved.emplace(*known_good);
}

const Port* Inspection::saved_port(const Device& device, const Port& port) const {
  if (!saved) return nullptr;
  if (const Port* found = saved->port({device.guid, port.number})) return found;
  if (const Port* found = saved->port({port.guid, port.number})) return found;
  const Attachment* one = saved->attachment(device, port);
  return one ? one->port : nullptr;
}

const Attachment* Inspection::saved_attachment(const Attachment& one) const {
  return saved ? saved->layout.find(one.where) : nullptr;
}

void Inspection::add(Severity severity, std::string_view code, const Places& places, std::string_view message,
                     std::string_view fix) {
  constexpr std::size_t kMaxNamed = 16;  // A map still marks all the places.
  Finding finding{std::string(code), severity, {}, std::string(message), std::string(fix)};
  std::set<std::string_view> seen;
  for (const Place& one : places) {
    if (seen.contains(one.name)) continue;
    seen.insert(one.name);
    reported_.emplace(code, one.name);
    if (finding.where.size() < kMaxNamed) finding.where.push_back(one.name);
    if (one.port && one.port->device != Guid{}) finding.ports.push_back(*one.port);
    if (one.interface) finding.interfaces.push_back(*one.interface);
  }
  report_.findings.push_back(std::move(finding));
}

void Inspection::explain(const Places& places) {
  for (const Place& one : places) explained_.insert(one.name);
}

bool Inspection::has_reported(std::string_view code, const Place& place) const {
  return reported_.contains({std::string(code), place.name});
}

Report Inspection::finish() && {
  std::ranges::stable_sort(report_.findings, std::greater(), &Finding::severity);
  return std::move(report_);
}

}  // namespace sc::topo
