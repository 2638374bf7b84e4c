// Accepts channels, and bounds what callers without the key can cost.
#pragma once

#include <map>
#include <set>
#include <unordered_map>

#include "libbase/ids.hpp"
#include "libcomm/channel/channel.hpp"
#include "libcomm/channel/transport.hpp"

namespace sc {

struct ServerLimits {
  // Past this the oldest is dropped, so idle connections cannot lock callers out.
  std::size_t handshakes = 512;
  std::size_t channels = 16384;
  std::size_t channels_per_user = 1024;  // It keeps one user from crowding out the nodes or other users.
  ChannelLimits channel;
};

class Server {
 public:
  struct Handlers {
    std::function<void(PeerId, const Channel&)> on_open;
    std::function<void(PeerId, std::string_view)> on_message;
    std::function<void(PeerId, const Error&)> on_close;  // It comes only after on_open.
    // Reports that a caller was refused. It is called at most once in 10 s, with a count of those left out.
    std::function<void(const std::string&)> on_refusal;
  };

  Server(EventLoop& loop, const Credentials& credentials, Handlers handlers, ServerLimits limits = {});

  Result<> listen(const std::vector<Address>& addresses, Transport transport);
  std::uint16_t port() const { return listeners_.front()->port(); }

  // These ignore a peer that has gone.
  void send(PeerId peer, const Message& message);
  void send(PeerId peer, const MessageParts& message);
  // Sends to several peers, which share one copy of the message.
  void send(const std::vector<PeerId>& peers, const Message& message);
  void send_urgent(PeerId peer, const Message& message);
  void close(PeerId peer, Error why);
  Channel* find(PeerId peer);

  bool has_peer(std::string_view identity) const;
  // Names the peers of open channels whose hosts have not acknowledged everything.
  Words unstable_peers() const;

 private:
  void admit(std::unique_ptr<ByteStream> stream);
  void on_opened(PeerId peer);
  void on_closed(PeerId peer, const Error& error);
  void refuse(std::string why);

  EventLoop& loop_;
  const Credentials& credentials_;
  Handlers handlers_;
  ServerLimits limits_;
  std::vector<std::unique_ptr<Listener>> listeners_;
  std::unordered_map<PeerId, std::unique_ptr<Channel>> channels_;
  std::set<PeerId> in_handshake_;
  std::map<std::string, std::size_t> channels_by_user_;
  std::uint64_t admitted_ = 0;
  TimePoint quiet_until_;
  std::size_t unreported_refusals_ = 0;
};

}  // namespace sc
