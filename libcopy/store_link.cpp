#include "libcopy/store_link.hpp"

#include "libbase/time/clock.hpp"

namespace sc {
namespace {

constexpr Duration kDialLimit = 3s;
// A node answers a ping even while its disk is busy, so a dead node is told from a slow one within seconds.
constexpr Duration kPingInterval = 1s;
constexpr Duration kSilenceLimit = 8s;
constexpr Duration kDiskLimit = 10min;

std::vector<Target> targets_of(const pb::CopyPeer& peer, Transport transport) {
  std::vector<Address> addresses;
  for (const std::string& text : peer.addresses()) {
    if (auto address = parse_address(text, kNodePort)) addresses.push_back(std::move(*address));
  }
  if (addresses.empty()) addresses.push_back({peer.node(), kNodePort});
  return targets_for(addresses, transport);
}

}  // namespace

pb::StoreRequest store_request(pb::StoreRequest::Verb verb, const std::string& part) {
  pb::StoreRequest request;
  request.set_verb(verb);
  request.set_part(part);
  return request;
}

StoreLink::StoreLink(const StoreAccess& access, const pb::CopyPeer& peer)
    : access_(access),
      node_(peer.node()),
      heard_(boot_now()),
      answered_(heard_),
      checked_(heard_),
      dialer_(access.loop, access.credentials, targets_of(peer, access.transport), node_identity(node_), {},
              {.on_open =
                   [this] {
                     if (!has_opened_) closed_.reset();
                     has_opened_ = true;
                   },
               .on_message = [this](std::string_view bytes) { on_message(bytes); },
               .on_close = [this](const Error& why) { closed_ = why; }}) {}

tl::unexpected<Error> StoreLink::failure(std::string_view what) const {
  return fail(Error{fmt::format("{}: {}", node_, what), kStoreFailed});
}

void StoreLink::on_message(std::string_view bytes) {
  heard_ = boot_now();
  pb::StreamReply reply;
  if (!parse_message(bytes, reply) || !reply.has_store()) {
    closed_ = Error{"its reply makes no sense"};
  } else if (reply.store().is_pong()) {
    has_turn_ = !reply.store().is_busy();
  } else if (replies_.size() < handlers_.size()) {
    answered_ = heard_;
    replies_.push_back(std::move(*reply.mutable_store()));
  }
}

Result<> StoreLink::ask(pb::StoreRequest request, ReplyHandler on_reply) {
  if (auto room = wait_until_open(kMaxOpenStoreRequests - 1); !room) return room;
  pb::StreamRequest message;
  *message.mutable_store() = std::move(request);
  message.mutable_store()->set_key(access_.key);
  handlers_.push_back(std::move(on_reply));
  dialer_.send(message);
  return {};
}

// Waits until the node has room for this caller, and no more than this many requests are open.
Result<> StoreLink::wait_until_open(std::size_t most_requests) {
  while (true) {
    while (!replies_.empty()) {
      pb::StoreReply reply = std::move(replies_.front());
      const ReplyHandler handler = std::move(handlers_.front());
      replies_.pop_front();
      handlers_.pop_front();
      if (!reply.failure().empty()) return failure(printable(reply.failure()));
      if (auto handled = handler ? handler(reply) : Result<>(); !handled) return handled;
    }
    if (auto going = access_.tick(); !going) return going;
    if (has_opened_ && closed_) return failure("the connection was lost: " + closed_->message);
    if (has_turn_ && handlers_.size() <= most_requests) return {};
    if (auto patient = check_patience(); !patient) return patient;
    access_.loop.run_one(100ms);
  }
}

Result<> StoreLink::check_patience() {
  const TimePoint now = boot_now();
  // The time in which this process was busy, or frozen with its job, is no silence of the node's.
  if (now - checked_ > kPingInterval) heard_ = answered_ = now;
  checked_ = now;
  if (!has_opened_) {
    if (now < heard_ + kDialLimit) return {};
    return failure(closed_ ? closed_->message : "it does not answer");
  }
  const TimePoint sign_of_life = std::max(heard_, dialer_.last_progress());
  if (now > sign_of_life + kSilenceLimit) return failure("it has stopped answering");
  if (now > answered_ + kDiskLimit) return failure("it has been busy for " + format_duration(kDiskLimit));
  if (pinged_ == TimePoint() || now > std::max(sign_of_life, pinged_) + kPingInterval) {
    pinged_ = now;
    pb::StreamRequest ping;
    ping.mutable_store();
    dialer_.send_urgent(ping);
  }
  return {};
}

}  // namespace sc
