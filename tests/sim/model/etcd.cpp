#include "tests/sim/model/etcd.hpp"

#include "libcomm/job/job_spec.hpp"
#include "scwatch/core/election/joining.hpp"
#include "tests/sim/model/records.hpp"

namespace sc::sim {

Etcd::Etcd(World& world, Observer& observer) : world_(world), observer_(observer) {
  record_.set_term(first_term_of(holding().generation()));
}

pb::Holding Etcd::holding() {
  pb::Holding member;
  member.set_kind(pb::Holding::MEMBER);
  member.set_generation(1);
  return member;
}

void Etcd::ask(Cable& cable, std::weak_ptr<int> wanted, std::function<Callback()> request) {
  send({cable, std::move(wanted), std::move(request)});
}

void Etcd::send(const Call& call) {
  if (call.wanted.expired()) return;
  cross(call, kUp, [this, call] {
    world_.after(world_.up_to(usual_delay + extra_delay), [this, call] { carry_out(call); });
  });
}

void Etcd::carry_out(const Call& call) {
  if (stalls_ > 0) return stalled_.push_back(call);
  cross(call, kDown, call.request());
}

void Etcd::cross(const Call& call, Direction direction, Callback arrive) {
  const bool is_lost = !call.cable.carries(direction) || world_.chance(loss_percent);
  if (is_lost) return world_.after(resend_pause, [this, call] { send(call); });
  world_.after(call.cable.draw_delay(world_, direction), std::move(arrive));
}

void Etcd::resume() {
  --stalls_;
  for (const Call& call : std::exchange(stalled_, {})) {
    world_.after(world_.up_to(usual_delay), [this, call] { carry_out(call); });
  }
}

pb::LeaderRecord Etcd::swap(const pb::LeaderRecord& expected, const pb::LeaderRecord& desired) {
  if (!same_message(record_, expected)) return record_;
  record_ = desired;
  if (desired.term() == expected.term()) return record_;
  world_.trace("etcd", "{} has won term {}", desired.leader(), desired.term() - first_term_of(1));
  if (on_takeover) on_takeover();
  return record_;
}

bool Etcd::commit(std::uint64_t term, const pb::Batch& batch) {
  if (term < record_.term()) return false;
  // A request that is sent again may find that its first copy has landed.
  if (batch.cluster().version() <= contents_.cluster().version()) return true;
  apply_commit(contents_, batch, observer_);
  return true;
}

}  // namespace sc::sim
