#include "scwatch/core/requests/views.hpp"

#include <algorithm>

#include "scwatch/core/links/socket_network.hpp"
#include "scwatch/core/nodes/availability.hpp"

namespace sc {
namespace {

void show_ports(const Ports& ports, const Node& node, pb::NodeView& view) {
  const bool is_current = node.health().is_up();
  for (const auto& [name, port] : ports.of(node).ports) {
    pb::PortView& shown = *view.add_ports();
    shown.set_name(name);
    shown.set_rdma_name(port.report.rdma_name());
    shown.set_state(is_current ? port.report.state() : "unknown");
    shown.set_rate_mbps(port.report.rate_mbps());
    shown.set_stable(is_current && ports.is_stable(port));
    shown.set_needed(is_watched(node, port));
    shown.set_far_end(port.far_end);
    shown.set_was_active(port.report.up());
  }
}

void show_paths(const Node& node, pb::NodeView& view) {
  for (const NodePath& path : node.paths().all()) {
    pb::PathView& shown = *view.add_paths();
    shown.set_transport(path.transport);
    shown.set_address(path.address);
    shown.set_device(path.device);
    shown.set_round_trip(path.round_trip.count());
    shown.set_up(path.up && path.peer && node.health().is_watched());
    const bool is_best = view.heartbeat_delay() == 0 || shown.round_trip() < view.heartbeat_delay();
    if (shown.up() && shown.round_trip() > 0 && is_best) view.set_heartbeat_delay(shown.round_trip());
  }
}

// Lists every GPU that the node is known to have, with its figures if there are any.
void show_gpus(const Node& node, const GpuHolders& holders, pb::NodeView& view) {
  google::protobuf::RepeatedPtrField<pb::GpuReading> shown;
  for (const pb::Gpu& gpu : node.record().devices().hardware().gpus()) {
    const auto reading = std::ranges::find(view.vitals().gpus(), gpu.id(), &pb::GpuReading::id);
    // While a GPU is missing, the ids of the others may have shifted.
    const bool is_read = reading != view.vitals().gpus().end() && !node.record().devices().has_reduced();
    pb::GpuReading& one = *shown.Add();
    if (is_read) one = *reading;
    one.set_id(gpu.id());
    one.set_name(gpu.name());
    if (const auto holder = holders.find({node.name(), gpu.id()}); holder != holders.end())
      one.set_job(raw(whole_job(holder->second)));
  }
  if (!shown.empty()) *view.mutable_vitals()->mutable_gpus() = std::move(shown);
}

void show_node(const Node& node, pb::NodeView& view) {
  const pb::NodeRecord& record = node.record();
  view.set_name(node.name());
  show_state(node, view);
  view.set_cause(record.cause());
  if (node.health().is_up()) *view.mutable_vitals() = node.vitals();
  if (record.has_drained()) view.set_drained(record.drained());
  if (record.has_has_cgroups()) view.set_has_cgroups(record.has_cgroups());
  view.set_slots(node.slots());
  if (node.has_known_hardware())
    view.set_cores(static_cast<std::uint32_t>(record.devices().hardware().cores_size()));
  view.set_spare(node.config().spare);
  if (const auto offset = node.clock_offset()) view.set_clock_offset(offset->count());
}

}  // namespace

pb::Status make_status(const Context& context, const Ports& ports, const Capacity& capacity) {
  pb::Status status;
  const Usage used = capacity.slots_in_use();
  const GpuHolders holders = capacity.gpu_holders();
  for (const NodeLinks& links : ports.all()) {
    const Node& node = *links.node;
    if (!node.is_configured()) continue;
    pb::NodeView& view = *status.add_nodes();
    show_node(node, view);
    show_ports(ports, node, view);
    show_paths(node, view);
    // A slot on which several jobs take turns counts once.
    const Amount held = node.slots() == 0 ? used[node.index()] : used[node.index()].at_most(size_of(node));
    view.set_slots_used(held.slots);
    view.set_cores_used(held.cores);
    show_gpus(node, holders, view);
  }
  *status.mutable_watchers() = context.watchers.shown();
  status.set_unix_ms(context.unix_ms());
  status.set_last_event(context.events.last());
  status.set_store_trouble(context.journal.trouble());
  return status;
}

void add_node_addresses(const Ports& ports, pb::Reply& reply) {
  std::set<std::string_view> names;
  const auto add_nodes_of = [&](const pb::JobView& job) {
    for (const auto& attempt : job.attempts()) {
      for (const auto& row : attempt.plan()) names.insert(row.node());
    }
  };
  add_nodes_of(reply.job());
  std::ranges::for_each(reply.tasks(), add_nodes_of);
  for (const NodeLinks& links : ports.all()) {
    if (!names.contains(links.node->name())) continue;
    pb::Reply::NodeAddresses& entry = *reply.add_node_addresses();
    entry.set_node(links.node->name());
    for (auto& address : usual_addresses(links)) entry.add_addresses(std::move(address));
  }
}

}  // namespace sc
