// The part of WatchHost that uses the store: its own disk, or etcd.
#include "tests/sim/model/records.hpp"
#include "tests/sim/model/watch_host.hpp"

namespace sc::sim {

pb::Batch WatchHost::load() const {
  if (store_in_use_ == Store::kRight) return store;
  return store_in_use_ == Store::kOldCopy ? old_copy_ : pb::Batch();
}

void WatchHost::commit(pb::Batch batch) {
  if (etcd_ == nullptr) {
    run_->being_written = std::move(batch);
    return begin_write();
  }
  const auto shared = std::make_shared<const pb::Batch>(std::move(batch));
  ask_etcd(run_->office, [this, term = run_->role.term(), shared]() -> Callback {
    if (etcd_->commit(term, *shared)) return [this] { report_commit(); };
    return [this] { run_->role.resign("the store has refused its commit", now()); };
  });
}

void WatchHost::begin_write() {
  run_->process.after(world_.up_to(usual_disk_delay + extra_disk_delay), [this] { finish_write(); });
}

void WatchHost::finish_write() {
  if (disk_stalled) return run_->process.after(1ms, [this] { finish_write(); });
  if (disk_faults > 0) {
    run_->role.on_store_trouble("the disk is full");
    return run_->process.after(100ms, [this] { begin_write(); });
  }
  write(*run_->being_written);
  run_->being_written.reset();
  report_commit();
}

void WatchHost::write(const pb::Batch& batch) {
  if (store_in_use_ != Store::kRight) return;
  if (!store.has_cluster()) *old_copy_.mutable_cluster() = batch.cluster();
  apply_commit(store, batch, observer_);
}

// The answer runs in the watcher's process, unless `wanted` has been given up by then.
void WatchHost::ask_etcd(const Token& wanted, std::function<Callback()> request) {
  etcd_->ask(cable_to_etcd_, wanted,
             [request = std::move(request), wanted = std::weak_ptr(wanted), deliver = run_->process.inbox()] {
               return [answer = guarded(wanted, request()), deliver] { deliver(answer); };
             });
}

void WatchHost::swap_leader(const watch_effect::SwapLeader& order) {
  const auto report = [this](const Result<pb::LeaderRecord>& found) {
    run_->open_swap.reset();
    run_->role.on_swapped(found, now());
  };
  run_->open_swap = make_token();
  ask_etcd(run_->open_swap, [this, order, report] {
    return [report, found = etcd_->swap(order.expected, order.desired)] { report(found); };
  });
  // The core must not depend on how soon its shell gives up.
  run_->process.after(run_->timeout / 4 + world_.up_to(run_->timeout),
                      guarded(run_->open_swap, [report] { report(fail("etcd does not answer")); }));
}

void WatchHost::load_from_etcd(std::uint64_t term) {
  const auto report = [this, term](const Result<pb::Batch>& stored) {
    run_->open_load.reset();
    run_->role.on_loaded(term, stored, now());
  };
  run_->open_load = make_token();
  ask_etcd(run_->open_load,
           [this, report] { return [report, stored = etcd_->contents()] { report(stored); }; });
  run_->process.after(run_->timeout,
                      guarded(run_->open_load, [report] { report(fail("etcd does not answer")); }));
}

}  // namespace sc::sim
