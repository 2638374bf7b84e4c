// A model of the cables and connections to a watcher. As in TCP, a connection keeps its messages in order,
// holds them while its cable is cut, and loses them when it breaks. Between two cables there is no order at
// all.
#pragma once

#include <array>
#include <deque>
#include <optional>

#include "scwatch/core/watcher.hpp"
#include "tests/sim/model/world.hpp"

namespace sc::sim {

enum Direction : std::uint8_t { kUp, kDown };  // Up is towards the end that was called.

class Connection;

class Cable {
 public:
  // Cuts may overlap, and each needs its own mend().
  void cut(Direction direction) { ++cuts_.at(direction); }
  void mend(Direction direction);
  bool carries(Direction direction) const { return cuts_.at(direction) == 0; }
  bool is_whole() const { return carries(kUp) && carries(kDown) && !is_lossy; }
  void break_connections();
  Duration draw_delay(World& world, Direction direction) const {
    return lag.at(direction) + world.up_to(usual_delay + extra_delay);
  }

  Duration usual_delay = 200us;
  Duration extra_delay{};
  std::array<Duration, 2> lag{};  // Every message in that direction takes this much longer.
  unsigned repeat_percent = 0;

  // The rest is for scripts. The filter sees each message as it arrives, and loses it by returning false.
  std::function<bool(Direction, const std::string&)> filter;
  bool is_lossy = false;    // While it is set, the node neither dials nor hangs up, and probes go unanswered.
  std::size_t backlog = 0;  // The watcher is told that this many more bytes wait to be sent on the cable.
  ProbeResult probe_result = ProbeResult::kAcknowledged;
  std::optional<PeerId> peer;  // The watcher's id for the latest connection on the cable.

 private:
  friend class Connection;
  std::array<int, 2> cuts_{};
  std::vector<std::weak_ptr<Connection>> connections_;
};

class Connection : public std::enable_shared_from_this<Connection> {
 public:
  // An empty value means that the other end has closed the connection.
  using Receiver = std::function<void(std::optional<std::string>)>;

  static std::shared_ptr<Connection> open(World& world, Cable& cable);
  Connection(World& world, Cable& cable) : world_(world), cable_(cable) {}

  void receive(Direction direction, Receiver receiver) { receivers_.at(direction) = std::move(receiver); }
  void send(Direction direction, std::string message);
  // Closes the end that sends in `direction`. A host that loses power cannot tell its peer.
  void close(Direction direction, bool tells_peer);
  Cable& cable() { return cable_; }
  // Returns whether the kernel at the node's end would acknowledge a probe.
  bool acknowledges() const { return cable_.is_whole() && receivers_[kDown]; }

 private:
  friend class Cable;
  void enqueue(Direction direction, std::optional<std::string> message);
  void deliver_later(Direction direction);

  World& world_;
  Cable& cable_;
  std::array<Receiver, 2> receivers_;
  std::array<std::deque<std::optional<std::string>>, 2> in_flight_;
};

// Keeps one connection to a watcher, as the real dialer does.
class Caller {
 public:
  // Returns whether the watcher took the connection.
  using Listener = std::function<bool(const std::shared_ptr<Connection>&)>;
  struct Handlers {
    Callback on_open;
    std::function<void(const std::string&)> on_message;
  };

  Caller(World& world, Process& owner, Cable& cable, Listener listener, Handlers handlers);

  void send(std::string message);
  void redial();
  void hang_up(bool tells_peer);

 private:
  void dial();

  World& world_;
  Process& owner_;
  Cable& cable_;
  Listener listener_;
  Handlers handlers_;
  std::shared_ptr<Connection> connection_;
};

}  // namespace sc::sim
