#include "tests/sim/model/network.hpp"

#include <utility>

namespace sc::sim {
namespace {

constexpr Duration kRedialPause = 100ms;

Direction opposite(Direction direction) { return direction == kUp ? kDown : kUp; }

}  // namespace

void Cable::mend(Direction direction) {
  if (--cuts_.at(direction) > 0) return;
  for (const auto& weak : connections_) {
    const auto connection = weak.lock();
    for (std::size_t held = connection ? connection->in_flight_.at(direction).size() : 0; held > 0; --held) {
      connection->deliver_later(direction);
    }
  }
}

void Cable::break_connections() {
  for (const auto& weak : connections_) {
    const auto connection = weak.lock();
    if (!connection) continue;
    for (const Direction direction : {kUp, kDown}) {
      connection->in_flight_.at(direction).clear();
      connection->enqueue(direction, std::nullopt);
    }
  }
}

std::shared_ptr<Connection> Connection::open(World& world, Cable& cable) {
  auto connection = std::make_shared<Connection>(world, cable);
  std::erase_if(cable.connections_, [](const auto& weak) { return weak.expired(); });
  cable.connections_.push_back(connection);
  return connection;
}

void Connection::send(Direction direction, std::string message) {
  if (world_.chance(cable_.repeat_percent)) enqueue(direction, message);
  enqueue(direction, std::move(message));
}

void Connection::close(Direction direction, bool tells_peer) {
  receivers_.at(opposite(direction)) = nullptr;
  if (tells_peer) {
    enqueue(direction, std::nullopt);
  } else {
    in_flight_.at(direction).clear();
  }
}

void Connection::enqueue(Direction direction, std::optional<std::string> message) {
  in_flight_.at(direction).push_back(std::move(message));
  deliver_later(direction);
}

void Connection::deliver_later(Direction direction) {
  world_.after(cable_.draw_delay(world_, direction), [self = shared_from_this(), direction] {
    auto& queue = self->in_flight_.at(direction);
    if (queue.empty() || !self->cable_.carries(direction)) return;
    auto message = std::move(queue.front());
    queue.pop_front();
    if (message && self->cable_.filter && !self->cable_.filter(direction, *message)) return;
    const Receiver receiver = self->receivers_.at(direction);
    if (!message) self->receivers_.at(direction) = nullptr;
    if (receiver) receiver(std::move(message));
  });
}

Caller::Caller(World& world, Process& owner, Cable& cable, Listener listener, Handlers handlers)
    : world_(world),
      owner_(owner),
      cable_(cable),
      listener_(std::move(listener)),
      handlers_(std::move(handlers)) {
  owner_.after(world_.up_to(1ms), [this] { dial(); });
}

void Caller::dial() {
  auto connection = cable_.is_whole() ? Connection::open(world_, cable_) : nullptr;
  if (!connection || !listener_(connection))
    return owner_.after(1ms + world_.up_to(kRedialPause), [this] { dial(); });
  connection_ = std::move(connection);
  connection_->receive(kDown, [this, deliver = owner_.inbox(),
                               from = std::weak_ptr(connection_)](std::optional<std::string> message) {
    deliver([this, from, message = std::move(message)] {
      if (!connection_ || from.lock() != connection_) return;
      if (!message) return redial();
      handlers_.on_message(*message);
    });
  });
  handlers_.on_open();
}

void Caller::send(std::string message) {
  if (connection_) connection_->send(kUp, std::move(message));
}

void Caller::hang_up(bool tells_peer) {
  if (connection_) connection_->close(kUp, tells_peer);
  connection_.reset();
}

void Caller::redial() {
  if (!connection_) return;
  hang_up(true);
  owner_.after(world_.up_to(2ms), [this] { dial(); });
}

}  // namespace sc::sim
