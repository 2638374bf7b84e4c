#include "score/fabric/live_probe_plan.hpp"

#include <algorithm>

#include "libtopo/attachments.hpp"
#include "libtopo/names.hpp"

namespace sc {
namespace {

using namespace topo;

constexpr unsigned kSmallPacketBytes = 64;
constexpr unsigned kLargestPacketBytes = 65535;

void add_packet(pb::Step& step, std::size_t mark, const std::string& interface, const std::string& address = {},
                unsigned size = 0) {
  auto& packet = *step.mutable_send()->add_packets();
  packet.set_mark(static_cast<std::uint32_t>(mark));
  packet.set_interface(interface);
  packet.set_address(address);
  packet.set_size(size);
}

}  // namespace

ProbePlan::ProbePlan(const Fabric& fabric) {
  for (const topo::Connector& connector : find_connectors(fabric)) {
    for (const Attachment& one : connector) {
      if (one.live != nullptr && !one.is_down() && !one.is_infiniband()) broadcasters_.push_back(one.where);
    }
  }
  for (const auto& [a, b] : ip_paths(fabric)) {
    if (is_ipv4(a.address)) {
      add_trial(a, b);
      add_trial(b, a);
    } else {
      gaps_.push_back(fmt::format("No packet was sent between {} and {}, which have only IPv6 addresses.",
                                  to_text(a.where), to_text(b.where)));
    }
  }
}

// Tries the smaller MTU of the two ends, to test the way between them. Unequal MTUs are a finding already.
void ProbePlan::add_trial(const PathEnd& from, const PathEnd& to) {
  const unsigned size = std::clamp(std::min(from.mtu, to.mtu), kSmallPacketBytes, kLargestPacketBytes);
  trials_.push_back({{.from = from.where, .to = to.where, .address = to.address, .size = size}});
}

std::set<std::string> ProbePlan::nodes() const {
  std::set<std::string> nodes;
  for (const HostInterface& where : broadcasters_) nodes.insert(where.host);
  for (const Trial& trial : trials_) nodes.insert(trial.probe.from.host);
  std::erase_if(nodes, [this](const std::string& node) { return failed_.contains(node); });
  return nodes;
}

bool ProbePlan::is_complete() const {
  std::set<HostInterface> hearers;
  for (const Sighting& sighting : sightings_) hearers.insert(sighting.heard_on);
  return std::ranges::all_of(broadcasters_, [&](const auto& where) { return hearers.contains(where); }) &&
         std::ranges::all_of(
             trials_, [](const Trial& trial) { return trial.probe.small_arrived && trial.probe.full_arrived; });
}

std::map<std::string, pb::Step> ProbePlan::next_round() const {
  std::map<std::string, pb::Step> steps;
  if (is_complete()) return steps;
  for (std::size_t mark = 0; mark < broadcasters_.size(); ++mark)
    add_packet(steps[broadcasters_[mark].host], mark, broadcasters_[mark].interface);
  for (std::size_t place = 0; place < trials_.size(); ++place) {
    const Probe& probe = trials_[place].probe;
    if (failed_.contains(probe.to.host)) continue;
    if (!probe.small_arrived)
      add_packet(steps[probe.from.host], 2 * place, probe.from.interface, probe.address, kSmallPacketBytes);
    if (!probe.full_arrived)
      add_packet(steps[probe.from.host], 2 * place + 1, probe.from.interface, probe.address, probe.size);
  }
  for (const auto& node : failed_) steps.erase(node);
  return steps;
}

void ProbePlan::on_heard(const std::string& node, const pb::StepResult::Heard& heard) {
  for (const std::uint32_t mark : heard.arrived()) {
    if (mark / 2 >= trials_.size()) continue;
    Probe& probe = trials_[mark / 2].probe;
    if (node != probe.to.host && node != probe.from.host) continue;
    (mark % 2 == 0 ? probe.small_arrived : probe.full_arrived) = true;
    reached_.insert(probe.to.host);
  }
  for (const std::uint32_t mark : heard.maybe_filtered()) {
    if (mark / 2 < trials_.size()) trials_[mark / 2].maybe_filtered = true;
  }
  for (const auto& broadcast : heard.broadcasts()) {
    if (broadcast.mark() >= broadcasters_.size()) continue;
    const Sighting sighting{broadcasters_[broadcast.mark()], {node, broadcast.heard_on()}};
    if (sighting.from != sighting.heard_on) sightings_.insert(sighting);
    if (sighting.from.host != node) reached_.insert(node);
  }
}

void ProbePlan::on_failure(const std::string& node, const Error& why) {
  if (failed_.contains(node)) return;
  failed_.insert(node);
  gaps_.push_back(fmt::format("The cables of {} were not probed: {}.", node, why.message));
}

void ProbePlan::write_into(Fabric& fabric) const {
  std::set<std::string> filtered;
  for (const auto& [probe, maybe_filtered] : trials_) {
    if (failed_.contains(probe.from.host) || failed_.contains(probe.to.host)) continue;
    // RDMA bypasses a firewall, so one that drops our UDP is no fault of the fabric.
    if (maybe_filtered && !reached_.contains(probe.to.host)) {
      filtered.insert(probe.to.host);
    } else {
      fabric.probes.push_back(probe);
    }
  }
  fabric.sightings.assign(sightings_.begin(), sightings_.end());
  fabric.gaps.insert(fabric.gaps.end(), gaps_.begin(), gaps_.end());
  for (const auto& node : filtered) {
    fabric.gaps.push_back(fmt::format(
        "No probe reached {}, though its hardware address is known. If it has a firewall, let UDP port {} in.",
        node, int{pb::PROBE_UDP_PORT}));
  }
}

}  // namespace sc
