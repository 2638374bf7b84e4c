// A connection to the copies on one node, for a program that may block. It keeps a few requests under way,
// which fills the link and bounds the memory of both ends.
#pragma once

#include <deque>

#include "libcomm/channel/dialer.hpp"
#include "libcomm/proto/client.pb.h"

namespace sc {

inline constexpr std::size_t kMaxOpenStoreRequests = 6;

// What every connection for one job's copies has in common.
struct StoreAccess {
  EventLoop& loop;
  const Credentials& credentials;
  Transport transport;
  std::uint64_t key;
  // It is called at least a few times a second during a wait. An error from it ends the wait.
  std::function<Result<>()> tick;
};

// The Error::code of a failure that is the node's or the network's, so that another node is worth a try.
inline constexpr int kStoreFailed = EREMOTEIO;

pb::StoreRequest store_request(pb::StoreRequest::Verb verb, const std::string& part = {});

class StoreLink {
 public:
  using ReplyHandler = std::function<Result<>(pb::StoreReply&)>;

  StoreLink(const StoreAccess& access, const pb::CopyPeer& peer);

  const std::string& node() const { return node_; }
  // Sends the request, once there is room. Meanwhile it runs the handlers of earlier ones, and fails with the
  // first of them that does.
  Result<> ask(pb::StoreRequest request, ReplyHandler on_reply = {});
  // Waits for all replies.
  Result<> finish() { return wait_until_open(0); }

 private:
  Result<> wait_until_open(std::size_t most_requests);
  Result<> check_patience();
  void on_message(std::string_view bytes);
  tl::unexpected<Error> failure(std::string_view what) const;

  const StoreAccess& access_;
  std::string node_;
  std::deque<ReplyHandler> handlers_;
  std::deque<pb::StoreReply> replies_;
  bool has_opened_ = false;
  bool has_turn_ = false;
  std::optional<Error> closed_;  // Before the channel has opened, this is only the latest failed try.
  TimePoint heard_;
  TimePoint answered_;
  TimePoint pinged_;
  TimePoint checked_;
  Dialer dialer_;
};

}  // namespace sc
