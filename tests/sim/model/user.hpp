// The simulator's user. Like `score`, it repeats its requests after each reconnect until the watcher answers
// them.
#pragma once

#include "libcomm/auth/identity.hpp"
#include "tests/sim/model/watch_host.hpp"

namespace sc::sim {

class User {
 public:
  User(World& world, WatchHost& watcher)
      : world_(world),
        clock_(world),
        process_(world, clock_, 0s, [] { return kNever; }),
        caller_(world, process_, cable_, watcher.listener_for(std::string(kAdminIdentity)),
                {.on_open = [this] { ask_again(); },
                 .on_message = [this](const std::string& bytes) { on_reply(bytes); }}) {}

  void ask(pb::Request request) {
    request.set_id(world_.number() | 1U);
    pending_.push_back(std::move(request));
    caller_.send(pending_.back().SerializeAsString());
  }
  bool is_waiting() const { return !pending_.empty(); }
  Cable& cable() { return cable_; }

 private:
  void ask_again() {
    for (const auto& request : pending_) caller_.send(request.SerializeAsString());
  }

  void on_reply(const std::string& bytes) {
    pb::Reply reply;
    reply.ParseFromString(bytes);
    if (!reply.message().empty()) world_.trace("score", "{}", reply.message());
    std::erase_if(pending_, [&](const pb::Request& request) { return request.id() == reply.id(); });
  }

  World& world_;
  Clock clock_;
  Process process_;
  Cable cable_;
  Caller caller_;
  std::vector<pb::Request> pending_;
};

}  // namespace sc::sim
