#include "tests/sim/watch_host.hpp"

#include "libbase/overloaded.hpp"
#include "libcomm/auth/identity.hpp"

namespace sc::sim {

using namespace watch_effect;

WatchHost::Run::Run(WatchHost& host)
    : core(host.config, host.load(), host.world_.number(), host.now()),
      process(host.world_, host.clock_, 500us, [&host] { return host.step(); }) {
  // A step looks at every node.
  process.set_step_cost(1us * std::ssize(host.config.nodes));
}

WatchHost::WatchHost(World& world, Referee& referee, Config first_config, Commands commands)
    : config(std::move(first_config)),
      world_(world),
      referee_(referee),
      commands_(std::move(commands)),
      clock_(world) {}

Now WatchHost::now() const {
  return {clock_.read(),
          wall_at_zero_ + std::chrono::floor<std::chrono::milliseconds>(world_.now().time_since_epoch())};
}

void WatchHost::start(Store store) {
  if (run_) return;
  store_in_use_ = store;
  if (world_.chance(30)) wall_at_zero_ += world_.chance(50) ? 2h : -2h;
  world_.trace("scwatch", "starts, with a timeout of {} ms", config.watch.timeout / 1ms);
  longest_timeout_ = std::max(longest_timeout_, config.watch.timeout);
  run_ = std::make_unique<Run>(*this);
}

void WatchHost::crash() {
  if (!run_) return;
  // A commit that is under way may or may not have reached the disk.
  if (const auto batch = std::exchange(being_written_, nullptr); batch && disk_faults == 0 && world_.chance(50))
    write(*batch);
  for (const auto& [peer, connection] : run_->peers) connection->close(kDown, true);
  run_.reset();
  for (const auto& node : config.nodes) referee_.on_up(node.name, false);
}

Caller::Listener WatchHost::listener_for(std::string identity) {
  return [this, identity = std::move(identity)](const std::shared_ptr<Connection>& connection) {
    if (!run_ || run_->process.is_stalled()) return false;
    if (store_in_use_ != Store::kRight && !node_named_by(identity)) return false;
    const PeerId peer{++peers_admitted_};
    run_->peers[peer] = connection;
    run_->core.on_connected(peer, identity, "somewhere", "tcp");
    connection->receive(kUp, [this, peer, deliver = run_->process.inbox()](std::optional<std::string> message) {
      deliver([this, peer, message = std::move(message)] {
        if (run_->peers.contains(peer))
          message ? run_->core.on_message(peer, *message, now(), run_->backlogs[peer]) : drop(peer, true);
      });
    });
    return true;
  };
}

void WatchHost::drop(PeerId peer, bool by_its_host) {
  const auto entry = run_->peers.extract(peer);
  if (!entry) return;
  entry.mapped()->close(kDown, true);
  run_->core.on_disconnected(peer, by_its_host, now());
}

void WatchHost::send(PeerId peer, const std::string& bytes) {
  if (const auto found = run_->peers.find(peer); found != run_->peers.end()) found->second->send(kDown, bytes);
}

void WatchHost::send_launch(const SendLaunch& order) {
  const std::string bytes = order.head.SerializeAsString() + *order.spec;
  if (launch_delay == 0s) return send(order.peer, bytes);
  run_->backlogs[order.peer] += bytes.size();
  run_->process.after(world_.up_to(launch_delay), [this, peer = order.peer, bytes] {
    run_->backlogs[peer] -= bytes.size();
    send(peer, bytes);
  });
}

TimePoint WatchHost::step() {
  for (auto& effect : run_->core.step(now())) {
    std::visit(
        Overloaded{
            [&](SendToNodes& order) {
              if (store_in_use_ != Store::kRight) runs_on_wrong_store_.insert(order.message.answer().run());
              // The simulated ranks read no parts, and a copy for each of thousands of nodes would take
              // gigabytes.
              if (order.message.has_exchange()) order.message.mutable_exchange()->clear_parts();
              const std::string bytes = order.message.SerializeAsString();
              for (const PeerId peer : order.peers) send(peer, bytes);
            },
            [&](const SendLaunch& order) { send_launch(order); },
            [&](const SendReply& order) {
              if (order.reply.has_job()) referee_.on_acknowledged(order.reply.job());
              send(order.peer, with_jobs(order.reply, order.jobs).SerializeAsString());
            },
            [&](const Probe& order) { probe(order.peer); },
            [&](const Disconnect& order) {
              run_->process.after(0s, [this, peer = order.peer] { drop(peer, false); });
            },
            [&](Commit& order) { commit(std::make_shared<pb::Batch>(std::move(order.batch))); },
            [&](const RunCommand& order) { run_command(order); },
            [&](const Exit& /*order*/) { world_.require(false, [] { return "the watcher exits unasked"; }); },
            [&](const LogLine& line) { read_log(line); },
        },
        effect);
  }
  return run_->core.next_deadline();
}

// Events wait for the disk, and the log does not.
void WatchHost::read_log(const LogLine& line) {
  world_.trace("scwatch", "{}", line.message);
  const auto says = [&](const char* what) { return line.message.starts_with(line.node + what); };
  if (says(" was lost")) referee_.on_lost(line.node, longest_timeout_);
  if (says(" is up") || says(" is back") || says(" has left")) referee_.on_up(line.node, !says(" has left"));
}

void WatchHost::probe(PeerId peer) {
  run_->process.after(world_.up_to(30ms), [this, peer] {
    const auto found = run_->peers.find(peer);
    if (found != run_->peers.end() && found->second->acknowledges())
      run_->core.on_probe_result(peer, ProbeResult::kAcknowledged);
  });
}

void WatchHost::commit(const std::shared_ptr<const pb::Batch>& batch) {
  being_written_ = batch;
  run_->process.after(world_.up_to(usual_disk_delay + extra_disk_delay), [this, batch] {
    if (disk_faults > 0) {
      run_->core.on_store_trouble("the disk is full");
      return run_->process.after(100ms, [this, batch] { commit(batch); });
    }
    write(*std::exchange(being_written_, nullptr));
    run_->core.on_committed(now());
    on_commit();
  });
}

void WatchHost::write(const pb::Batch& batch) {
  if (store_in_use_ != Store::kRight) return;
  if (!store_.has_cluster()) *old_copy_.mutable_cluster() = batch.cluster();
  *store_.mutable_cluster() = batch.cluster();
  store_.mutable_specs()->insert(batch.specs().begin(), batch.specs().end());
  store_.mutable_events()->MergeFrom(batch.events());
  for (const auto& node : batch.nodes()) stored_nodes_[node.name()] = node;
  for (const auto& job : batch.jobs()) {
    stored_jobs_[job.view().id()] = job;
    referee_.on_stored(job);
  }
}

pb::Batch WatchHost::load() const {
  if (store_in_use_ != Store::kRight) return store_in_use_ == Store::kOldCopy ? old_copy_ : pb::Batch();
  pb::Batch all = store_;
  for (const auto& [id, job] : stored_jobs_) *all.add_jobs() = job;
  for (const auto& [name, node] : stored_nodes_) *all.add_nodes() = node;
  return all;
}

// A command goes on if the watcher dies meanwhile.
void WatchHost::run_command(const RunCommand& command) {
  on_command_ordered(command.words);
  world_.after(world_.up_to(500ms), [this, command, deliver = run_->process.inbox()] {
    const Result<> outcome = commands_(command.words) ? Result<>() : fail("it exited with status 1");
    deliver([this, id = command.id, outcome] { run_->core.on_command_done(id, outcome, now()); });
  });
}

}  // namespace sc::sim
