#include "tests/sim/model/watch_host.hpp"

#include <algorithm>

#include "libbase/overloaded.hpp"
#include "libcomm/auth/identity.hpp"

namespace sc::sim {
namespace {

// Replaces the record that has the same key, or adds this one.
template <typename Records, typename Record, typename Key>
void put_record(Records& records, const Record& record, Key key) {
  const auto same = std::ranges::find(records, std::invoke(key, record), key);
  Record* place = same == records.end() ? records.Add() : &*same;
  *place = record;
}

}  // namespace

WatchHost::Run::Run(WatchHost& host)
    : core(host.config, host.load(), host.world_.number(), host.now()),
      process(host.world_, host.clock_, 500us, [&host] { return host.step(); }) {
  // A step looks at every node.
  process.set_step_cost(1us * std::ssize(host.config.nodes));
}

WatchHost::WatchHost(World& world, Observer& observer, Config first_config)
    : config(std::move(first_config)), world_(world), observer_(observer), clock_(world) {}

Now WatchHost::now() const {
  return {clock_.read(),
          wall_at_zero + std::chrono::floor<std::chrono::milliseconds>(world_.now().time_since_epoch())};
}

void WatchHost::start(Store which) {
  if (run_) return;
  store_in_use_ = which;
  // The wall clock may have been set while the watcher was down.
  if (world_.chance(30)) wall_at_zero += world_.chance(50) ? 2h : -2h;
  world_.trace("scwatch", "starts, with a timeout of {} ms", config.watch.timeout / 1ms);
  observer_.on_watcher_started(config);
  run_ = std::make_unique<Run>(*this);
}

void WatchHost::crash() {
  if (!run_) return;
  // A commit that is under way may or may not have reached the disk.
  if (run_->being_written && disk_faults == 0 && world_.chance(50)) write(*run_->being_written);
  for (const auto& [peer, connection] : run_->connections) connection->close(kDown, true);
  run_.reset();
  observer_.on_watcher_crashed();
}

PeerId WatchHost::admit(const std::string& identity) {
  const PeerId peer{++peers_admitted_};
  run_->core.on_connected(peer, identity, "192.0.2.1", "tcp");
  return peer;
}

Caller::Listener WatchHost::listener_for(std::string identity) {
  return [this, identity = std::move(identity)](const std::shared_ptr<Connection>& connection) {
    if (!run_ || run_->process.is_stalled()) return false;
    if (store_in_use_ != Store::kRight && !node_named_by(identity)) return false;
    const PeerId peer = admit(identity);
    run_->connections[peer] = connection;
    connection->cable().peer = peer;
    connection->receive(kUp, [this, peer, deliver = run_->process.inbox()](std::optional<std::string> message) {
      deliver([this, peer, message = std::move(message)] { receive(peer, message); });
    });
    return true;
  };
}

void WatchHost::receive(PeerId peer, const std::optional<std::string>& message) {
  const auto found = run_->connections.find(peer);
  if (found == run_->connections.end()) return;
  if (!message) return drop(peer, true);
  run_->core.on_message(peer, *message, now(), run_->backlogs[peer] + found->second->cable().backlog);
}

void WatchHost::drop(PeerId peer, bool by_its_host) {
  const auto entry = run_->connections.extract(peer);
  if (!entry) return;
  entry.mapped()->close(kDown, true);
  run_->core.on_disconnected(peer, by_its_host, now());
}

void WatchHost::send(PeerId peer, const std::string& bytes) {
  const auto found = run_->connections.find(peer);
  if (found != run_->connections.end()) found->second->send(kDown, bytes);
}

void WatchHost::send_to_nodes(watch_effect::SendToNodes& order) {
  if (store_in_use_ != Store::kRight) runs_on_wrong_store_.insert(order.message.answer().run());
  // The pretend ranks need only the first node's part. All parts for thousands of nodes would take gigabytes.
  if (const int parts = order.message.exchange().parts_size(); parts > 1) {
    order.message.mutable_exchange()->mutable_parts()->DeleteSubrange(1, parts - 1);
  }
  const std::string bytes = order.message.SerializeAsString();
  for (const PeerId peer : order.peers) send(peer, bytes);
}

void WatchHost::send_launch(const watch_effect::SendLaunch& order) {
  const std::string bytes = order.head.SerializeAsString() + *order.spec;
  if (launch_delay == 0s) return send(order.peer, bytes);
  run_->backlogs[order.peer] += bytes.size();
  run_->process.after(world_.up_to(launch_delay), [this, peer = order.peer, bytes] {
    run_->backlogs[peer] -= bytes.size();
    send(peer, bytes);
  });
}

void WatchHost::send_reply(const watch_effect::SendReply& order) {
  const pb::Reply reply = with_jobs(order.reply, order.jobs);
  observer_.on_reply(reply);
  if (run_->connections.contains(order.peer)) send(order.peer, reply.SerializeAsString());
}

TimePoint WatchHost::step() {
  using namespace watch_effect;
  for (auto& effect : run_->core.step(now())) {
    std::visit(Overloaded{
                   [&](SendToNodes& order) { send_to_nodes(order); },
                   [&](const SendLaunch& order) { send_launch(order); },
                   [&](const SendReply& order) { send_reply(order); },
                   [&](const Probe& order) { probe(order.peer); },
                   [&](const Disconnect& order) {
                     run_->process.after(0s, [this, peer = order.peer] { drop(peer, false); });
                   },
                   [&](Commit& order) {
                     run_->being_written = std::move(order.batch);
                     begin_write();
                   },
                   [&](const RunCommand& order) { on_command(order); },
                   [&](const Exit& /*order*/) { observer_.on_watcher_exit(); },
                   [](const auto& /*only with an election*/) {},
                   [&](const LogLine& line) {
                     world_.trace("scwatch", "{}", line.message);
                     observer_.on_watcher_log(line);
                   },
               },
               effect);
  }
  return run_->core.next_deadline();
}

void WatchHost::probe(PeerId peer) {
  run_->process.after(world_.up_to(30ms), [this, peer] {
    const auto found = run_->connections.find(peer);
    if (found == run_->connections.end() || !found->second->acknowledges()) return;
    run_->core.on_probe_result(peer, found->second->cable().probe_result);
  });
}

void WatchHost::begin_write() {
  run_->process.after(world_.up_to(usual_disk_delay + extra_disk_delay), [this] { finish_write(); });
}

void WatchHost::finish_write() {
  if (disk_stalled) return run_->process.after(1ms, [this] { finish_write(); });
  if (disk_faults > 0) {
    run_->core.on_store_trouble("the disk is full");
    return run_->process.after(100ms, [this] { begin_write(); });
  }
  write(*run_->being_written);
  run_->being_written.reset();
  run_->core.on_committed(now());
  if (on_commit) on_commit();
}

void WatchHost::write(const pb::Batch& batch) {
  if (store_in_use_ != Store::kRight) return;
  if (!store.has_cluster()) *old_copy_.mutable_cluster() = batch.cluster();
  *store.mutable_cluster() = batch.cluster();
  store.mutable_specs()->insert(batch.specs().begin(), batch.specs().end());
  for (const auto& node : batch.nodes()) put_record(*store.mutable_nodes(), node, &pb::NodeRecord::name);
  for (const auto& job : batch.jobs()) {
    put_record(*store.mutable_jobs(), job, [](const pb::JobRecord& record) { return record.view().id(); });
    observer_.on_stored(job);
  }
  auto& events = *store.mutable_events();
  events.MergeFrom(batch.events());
  if (batch.dropped_events().empty()) return;
  const auto is_dropped = [&](const pb::Event& event) {
    return std::ranges::count(batch.dropped_events(), event.seq()) > 0;
  };
  events.erase(std::ranges::remove_if(events, is_dropped).begin(), events.end());
}

pb::Batch WatchHost::load() const {
  if (store_in_use_ == Store::kRight) return store;
  return store_in_use_ == Store::kOldCopy ? old_copy_ : pb::Batch();
}

}  // namespace sc::sim
