#include "scwatch/core/nodes/node.hpp"

#include <algorithm>

#include "libcomm/job/job_spec.hpp"
#include "scwatch/core/nodes/devices.hpp"

namespace sc {
namespace {

// Nodes get at least this long to find a restarted watcher.
constexpr Duration kNodesReturn = 1s;
constexpr int kKeptStuckAttempts = 16;

std::string kind_of(const std::string& health_report) {
  return health_report.substr(0, health_report.find(':'));
}

}  // namespace

Node::Node(Context& context, std::size_t index, NodeConfig config, const pb::NodeRecord* stored)
    : context_(context),
      index_(index),
      config_(std::move(config)),
      health_(context.timeout()),
      paths_(context, name()) {
  record_.set_name(name());
  if (!is_configured()) revive_tries_.give_up();
  if (stored == nullptr) return;
  record_ = *stored;
  const TimePoint now = context.now();
  // The nodes are connected to a standby already when it takes over.
  if (record_.state() == pb::UP) health_.expect(context.mandate.is_elected() ? now : now + kNodesReturn);
  if (record_.state() == pb::UP && context.mandate.is_elected()) inherited_boot_id_ = record_.boot_id();
  if (record_.being_fenced()) earlier_fence_ends_ = now + context.config.watch.command_timeout;
  if (record_.state() == pb::LOST) health_.assume_lost(now);
  if (record_.doubted()) doubted_until_ = now + context.config.watch.patience * kDoubtFactor;
  revive_tries_.start_over(now + kNodesReturn);
}

pb::NodeRecord& Node::edit() {
  context_.journal.mark_node(name());
  return record_;
}

pb::Event& Node::add_event(std::string type, Level level, const std::string& message) {
  return context_.events.add(std::move(type), level, name(), message);
}

bool Node::is_held_by(const pb::Heartbeat& heartbeat) const {
  return heartbeat.boot_id() == boot_id_ && heartbeat.daemon_id() == daemon_id_;
}

bool Node::is_newest(const pb::Heartbeat& heartbeat) const {
  return heartbeat.boot_id() != boot_id_ || heartbeat.stamp() > stamp_;
}

void Node::take_new_daemon(const pb::Heartbeat& heartbeat) {
  if (health_.is_up()) context_.log(Level::kInfo, name(), "its scored has restarted");
  if (boot_id_ != heartbeat.boot_id()) {
    clock_lead_.reset();
    claimed_boot_id_.clear();
  }
  clock_offset_.reset();
  boot_id_ = heartbeat.boot_id();
  daemon_id_ = heartbeat.daemon_id();
  paths_.clear();
  inherited_peers_.clear();
  pb::NodeRecord& record = edit();
  if (record.boot_id() != boot_id_) record.set_back_since(heartbeat.stamp());
  record.set_boot_id(boot_id_);
  record.set_cpus(heartbeat.cpus());
  record.set_has_cgroups(heartbeat.has_cgroups());
  record.set_host_name(heartbeat.host_name());
  daemon_version_ = context_.journal.decided_version();
}

void Node::on_refused_claim(const std::string& boot_id) {
  if (boot_id != claimed_boot_id_) first_claimed_ = context_.now();
  claimed_boot_id_ = boot_id;
}

// The holder has echoed an answer from after the claim, so the two were alive together.
void Node::note_twin() {
  if (claimed_boot_id_.empty() || from_stamp(echoed_stamp_) <= first_claimed_) return;
  if (record_.twin_boot_id() != claimed_boot_id_) edit().set_twin_boot_id(claimed_boot_id_);
}

void Node::take_status(const pb::Heartbeat& heartbeat) {
  stamp_ = heartbeat.stamp();
  vitals_ = heartbeat.vitals();
  if (!std::ranges::equal(unreached_, heartbeat.unreached(), same_message<pb::Unreached>)) {
    unreached_.assign(heartbeat.unreached().begin(), heartbeat.unreached().end());
    context_.agenda.note_change();
  }
  // Until the node has heard this watcher, any refusal that it reports is of the last one.
  if (heartbeat.seen_run() == context_.run_id) take_refusal(heartbeat.refusal());
  take_health_check(heartbeat);
  take_devices(heartbeat);
  take_clock(heartbeat);
}

void Node::take_refusal(const std::string& refusal) {
  if (refusal == refusal_) return;
  context_.agenda.update(refusal_, refusal);
  if (refusal.empty()) return context_.log(Level::kInfo, name(), "it obeys this watcher again");
  add_event("node.quarantined", Level::kError, fmt::format("{} refuses to obey: {}", name(), refusal));
}

std::string Node::kind_of_illness() const { return kind_of(record_.ill_health()); }

void Node::take_health_check(const pb::Heartbeat& heartbeat) {
  context_.agenda.update(health_unchecked_, heartbeat.health_unchecked());
  const std::string report = printable(heartbeat.ill_health(), 1000);
  const std::string known = kind_of_illness();
  if (health_unchecked_ || kind_of(report) == known) return;
  edit().set_ill_health(report);
  if (report.empty()) {
    note_return();
    add_event("node.up", Level::kInfo, fmt::format("{} is well again (before, {})", name(), known));
  } else {
    add_event("node.unhealthy", Level::kWarning, fmt::format("{} takes no new work: {}", name(), report));
  }
}

void Node::take_devices(const pb::Heartbeat& heartbeat) {
  if (!record_.devices().hardware().installed().empty() || heartbeat.has_hardware())
    context_.agenda.update(gpus_unread_, heartbeat.gpus_unread());
  // A scored that has just started knows of no fault yet, which must not end one.
  if (heartbeat.gpus_unread() && heartbeat.hardware_id() == 0) return;
  if (!heartbeat.has_hardware() && heartbeat.gpu_faults().empty() && !has_gpu_fault()) return;

  pb::DeviceRecord devices = record_.devices();
  take_device_report(devices, heartbeat, kernel_of(boot_id_));
  if (same_message(devices, record_.devices())) return;
  const std::string before = describe_gpu_faults(record_.devices(), name());
  const std::string now = describe_gpu_faults(devices, name());
  *edit().mutable_devices() = std::move(devices);
  if (now == before) return;
  if (now.empty()) {
    note_return();
    add_event("node.up", Level::kInfo, fmt::format("the GPUs of {} are well again", name()));
  } else {
    add_event("node.unhealthy", Level::kWarning, fmt::format("{} takes no new work: {}", name(), now));
  }
}

// The quickest heartbeat gives the best estimate of the offset. Clocks drift, so an old one is replaced.
void Node::take_clock(const pb::Heartbeat& heartbeat) {
  constexpr Duration kKeptEstimate = 10s;
  const TimePoint now = context_.now();
  if (!clock_lead_ || is_timely(context_, heartbeat)) clock_lead_ = from_stamp(stamp_) - now;
  const Duration offset = now - from_stamp(stamp_) - Duration(heartbeat.round_trip()) / 2;
  if (clock_offset_ && offset > *clock_offset_ && now < clock_estimated_ + kKeptEstimate) return;
  clock_offset_ = offset;
  clock_estimated_ = now;
}

std::optional<TimePoint> Node::read_clock() const {
  if (!clock_lead_) return {};
  return context_.now() + *clock_lead_;
}

Duration Node::time_back() const {
  const std::optional<TimePoint> reading = read_clock();
  return reading ? std::max<Duration>(*reading - from_stamp(record_.back_since()), 0s) : 0s;
}

void Node::quarantine_for_survivors(const pb::AttemptReport& report) {
  if (std::ranges::count(record_.stuck_attempts(), report.attempt_id()) > 0) return;
  auto& known = *edit().mutable_stuck_attempts();
  if (known.size() >= kKeptStuckAttempts) known.erase(known.begin());
  known.Add(report.attempt_id());
  edit().set_quarantine(fmt::format("SIGKILL did not end {}", report.survivors()));
  add_event("node.quarantined", Level::kError,
            fmt::format("{0} is quarantined: {1}. Free it or reboot, then run `score undrain {0}`", name(),
                        record_.quarantine()));
}

void Node::drain(const std::string& reason, const std::string& who) {
  if (record_.has_drained() && record_.drained() == reason) return;
  edit().set_drained(reason);
  add_event("node.drained", Level::kInfo, fmt::format("{} was drained by {}: {}", name(), who, reason));
}

void Node::undrain(const std::string& who) {
  const bool was_held_back =
      record_.has_drained() || !record_.quarantine().empty() || has_unstable_ports() || has_gpu_fault();
  fence_tries_.start_over();
  end_instability();
  edit().clear_drained();
  edit().clear_quarantine();
  edit().clear_declared_dead();
  if (has_gpu_fault()) excuse_gpu_faults(*edit().mutable_devices());
  if (!was_held_back) return;
  note_return();
  add_event("node.undrained", Level::kInfo, fmt::format("{} may take work again, as {} asked", name(), who));
}

void Node::set_unstable(const Words& ports, const std::string& evidence) {
  for (const std::string& port : ports) {
    if (std::ranges::count(record_.unstable_ports(), port) == 0) edit().add_unstable_ports(port);
  }
  edit().set_instability(evidence);
}

void Node::end_instability() {
  if (has_unstable_ports()) note_return();
  edit().clear_unstable_ports();
  edit().clear_instability();
}

// Only what identifies the port is stored, so that its changes of state cost no commit.
void Node::store_wired_port(const pb::Port& port) {
  const auto& wired = record_.wired();
  const auto known = std::ranges::find(wired, port.name(), &pb::Port::name);
  const bool is_known = known != wired.end();
  if (is_known && known->rdma_name() == port.rdma_name() &&
      std::ranges::equal(known->addresses(), port.addresses()))
    return;
  pb::Port& stored =
      is_known ? *edit().mutable_wired(static_cast<int>(known - wired.begin())) : *edit().add_wired();
  stored.set_name(port.name());
  stored.set_rdma_name(port.rdma_name());
  *stored.mutable_addresses() = port.addresses();
}

void Node::forget_wired_port(const std::string& name) {
  const auto known = std::ranges::find(record_.wired(), name, &pb::Port::name);
  if (known != record_.wired().end()) edit().mutable_wired()->erase(known);
}

}  // namespace sc
