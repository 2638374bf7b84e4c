#include "libcomm/channel/server.hpp"

#include <algorithm>

#include <google/protobuf/message_lite.h>

#include "libbase/time/clock.hpp"
#include "libcomm/auth/viewer_identity.hpp"

namespace sc {

Server::Server(EventLoop& loop, const Credentials& credentials, Handlers handlers, ServerLimits limits)
    : loop_(loop), credentials_(credentials), handlers_(std::move(handlers)), limits_(limits) {}

Result<> Server::listen(const std::vector<Address>& addresses, Transport transport) {
  auto listeners = listen_on(loop_, addresses, transport);
  if (!listeners) return fail(listeners.error());
  for (auto& listener : *listeners) {
    listeners_.push_back(std::move(listener));
    listeners_.back()->start([this](Result<std::unique_ptr<ByteStream>> stream) {
      if (!stream) return refuse(stream.error().message);
      admit(std::move(*stream));
    });
  }
  return {};
}

void Server::admit(std::unique_ptr<ByteStream> stream) {
  if (channels_.size() >= limits_.channels) {
    return refuse(fmt::format("refused {}: {} connections are open", stream->peer_address(), channels_.size()));
  }
  const PeerId peer{++admitted_};
  Channel::Handlers handlers{
      .on_open = [this, peer] { on_opened(peer); },
      .on_message = [this, peer](std::string_view message) { handlers_.on_message(peer, message); },
      .on_close = [this, peer](const Error& error) { on_closed(peer, error); }};
  in_handshake_.insert(peer);
  channels_[peer] = std::make_unique<Channel>(loop_, std::move(stream), credentials_, "", limits_.channel,
                                              std::move(handlers));
  // This comes last, because the handler that it calls may destroy this server.
  if (in_handshake_.size() > limits_.handshakes) {
    on_closed(*in_handshake_.begin(), {fmt::format("{} newer handshakes are waiting", limits_.handshakes)});
  }
}

void Server::on_opened(PeerId peer) {
  Channel& channel = *channels_.at(peer);
  if (const auto user = person_behind(channel.peer_identity())) {
    std::size_t& count = channels_by_user_[*user];
    if (count == limits_.channels_per_user)
      return channel.close({fmt::format("{} already has {} connections", printable(*user), count)});
    ++count;
  }
  in_handshake_.erase(peer);
  handlers_.on_open(peer, channel);
}

void Server::on_closed(PeerId peer, const Error& error) {
  const std::string address = channels_.at(peer)->stream().peer_address();
  const std::string identity = channels_.at(peer)->peer_identity();
  channels_.erase(peer);
  const bool was_open = !in_handshake_.contains(peer);
  in_handshake_.erase(peer);
  if (was_open) {
    if (const auto user = person_behind(identity)) --channels_by_user_[*user];
    return handlers_.on_close(peer,
                              {fmt::format("{} at {}: {}", identity, address, error.message), error.code});
  }
  // A caller that only hangs up, as a port scan does, is not reported as refused.
  if (error.code != ECONNRESET) refuse(fmt::format("refused {}: {}", address, error.message));
}

void Server::refuse(std::string why) {
  const TimePoint now = boot_now();
  if (now < quiet_until_) {
    ++unreported_refusals_;
    return;
  }
  quiet_until_ = now + 10s;
  if (unreported_refusals_ > 0)
    why += fmt::format(" (and {} more since the last such line)", unreported_refusals_);
  unreported_refusals_ = 0;
  handlers_.on_refusal(why);
}

Channel* Server::find(PeerId peer) {
  const auto found = channels_.find(peer);
  return found == channels_.end() ? nullptr : found->second.get();
}

void Server::send(PeerId peer, const Message& message) {
  if (Channel* channel = find(peer)) channel->send(message);
}

void Server::send(PeerId peer, const MessageParts& message) {
  if (Channel* channel = find(peer)) channel->send(message);
}

void Server::send(const std::vector<PeerId>& peers, const Message& message) {
  const MessageParts shared{std::make_shared<const std::string>(message.SerializeAsString())};
  for (const PeerId peer : peers) send(peer, shared);
}

void Server::send_urgent(PeerId peer, const Message& message) {
  if (Channel* channel = find(peer)) channel->send_urgent(message);
}

bool Server::has_peer(std::string_view identity) const {
  return std::ranges::any_of(channels_,
                             [&](const auto& entry) { return entry.second->peer_identity() == identity; });
}

void Server::close(PeerId peer, Error why) {
  if (Channel* channel = find(peer)) channel->close(std::move(why));
}

Words Server::unstable_peers() const {
  Words names;
  for (const auto& [peer, channel] : channels_) {
    if (channel->is_open() && !channel->send_stable()) {
      names.push_back(fmt::format("{} at {}", channel->peer_identity(), channel->stream().peer_address()));
    }
  }
  return names;
}

}  // namespace sc
