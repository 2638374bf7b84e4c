// Connections to the watcher. Each keeps its order, as TCP does, and holds its messages through a cut; they are
// lost when it breaks. Between a node's two paths there is no order at all.
#pragma once

#include <array>
#include <deque>
#include <optional>

#include "libbase/ids.hpp"
#include "tests/sim/world.hpp"

namespace sc::sim {

enum Direction : std::uint8_t { kUp, kDown };  // to the watcher, and from it

class Connection;

class Cable {
 public:
  // Cuts may overlap.
  void cut(Direction direction) { ++cuts_.at(direction); }
  void mend(Direction direction);
  bool carries(Direction direction) const { return cuts_.at(direction) == 0; }
  bool is_whole() const { return carries(kUp) && carries(kDown); }
  void break_connections();

  Duration usual_delay = 200us;
  Duration extra_delay{};
  unsigned repeat_percent = 0;

 private:
  friend class Connection;
  std::array<int, 2> cuts_{};
  std::vector<std::weak_ptr<Connection>> connections_;
};

class Connection : public std::enable_shared_from_this<Connection> {
 public:
  // An empty value is the other end's close.
  using Receiver = std::function<void(std::optional<std::string>)>;

  static std::shared_ptr<Connection> open(World& world, Cable& cable);
  Connection(World& world, Cable& cable) : world_(world), cable_(cable) {}

  void receive(Direction direction, Receiver receiver) { receivers_.at(direction) = std::move(receiver); }
  void send(Direction direction, std::string message);
  // By the end that sends in `direction`. Without `tells_peer`, as when its host loses power.
  void close(Direction direction, bool tells_peer);
  // Whether the kernel at the node's end would acknowledge a probe.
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

// Keeps one connection to the watcher, as the real dialer does.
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
