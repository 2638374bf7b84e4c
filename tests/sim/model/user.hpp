// A model of a user. Like `score`, it stays connected to every watcher, and sends its requests to the one that
// leads in the latest term. It repeats them after each reconnect or takeover until they are answered.
#pragma once

#include "tests/sim/model/watch_host.hpp"

namespace sc::sim {

class User {
 public:
  explicit User(World& world)
      : world_(world), clock_(world), process_(world, clock_, 0s, [] { return kNever; }) {}

  // Returns the cable that leads to the watcher.
  Cable& add_watcher(WatchHost& watcher);
  void ask(pb::Request request, Callback on_answer = {});
  bool is_waiting() const { return !pending_.empty(); }
  std::deque<Cable>& cables() { return cables_; }

 private:
  struct Pending {
    pb::Request request;
    Callback on_answer;
  };

  void follow(std::size_t watcher);
  void on_reply(std::size_t watcher, const std::string& bytes);

  World& world_;
  Clock clock_;
  Process process_;
  std::deque<Cable> cables_;
  std::deque<Caller> callers_;
  std::optional<std::size_t> leader_;
  std::uint64_t term_ = 0;
  std::vector<Pending> pending_;
};

}  // namespace sc::sim
