#include "tests/sim/model/user.hpp"

#include <algorithm>

#include "libcomm/auth/identity.hpp"

namespace sc::sim {

Cable& User::add_watcher(WatchHost& watcher) {
  const std::size_t index = cables_.size();
  const auto on_open = [this, index, &watcher] {
    if (!watcher.config.elects_leader()) follow(index);
  };
  callers_.emplace_back(
      world_, process_, cables_.emplace_back(), watcher.listener_for(std::string(kAdminIdentity)),
      Caller::Handlers{on_open, [this, index](const std::string& bytes) { on_reply(index, bytes); }});
  return cables_.back();
}

void User::ask(pb::Request request, Callback on_answer) {
  request.set_id(world_.number() | 1U);
  if (leader_) callers_[*leader_].send(request.SerializeAsString());
  pending_.push_back({std::move(request), std::move(on_answer)});
}

void User::follow(std::size_t watcher) {
  leader_ = watcher;
  for (const Pending& each : pending_) callers_[watcher].send(each.request.SerializeAsString());
}

void User::on_reply(std::size_t watcher, const std::string& bytes) {
  pb::Reply reply;
  reply.ParseFromString(bytes);
  if (reply.role().leads() && reply.role().term() >= term_) {
    term_ = reply.role().term();
    follow(watcher);
  }
  if (watcher != leader_) return;
  if (!reply.message().empty()) world_.trace("score", "{}", reply.message());
  const auto answered =
      std::ranges::find(pending_, reply.id(), [](const Pending& each) { return each.request.id(); });
  if (answered == pending_.end()) return;
  if (answered->on_answer) world_.after(0s, answered->on_answer);
  pending_.erase(answered);
}

}  // namespace sc::sim
