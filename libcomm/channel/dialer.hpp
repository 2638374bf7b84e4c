// Keeps a channel to one peer. It races the targets that lead there, retries each with its own backoff, and
// moves to another when the open channel's path falls silent.
#pragma once

#include <list>

#include "libbase/time/backoff.hpp"
#include "libcomm/channel/channel.hpp"
#include "libcomm/channel/connector.hpp"

namespace sc {

struct DialPolicy {
  Backoff backoff{2ms, 250ms};
  Duration connect_limit = 2s;
  Duration head_start = 150ms;  // of each target over the next
  Duration path_silence = 2s;   // with nothing acknowledged, before other targets are tried
  ChannelLimits channel;
};

class Dialer {
 public:
  // on_close is called for failed tries too, and the error names the target. It is spared those that say
  // nothing about the peer, such as one of several addresses having no route. A move is an on_close and then
  // an on_open.
  Dialer(EventLoop& loop, const Credentials& credentials, const std::vector<Target>& targets,
         std::string wanted_identity, DialPolicy policy, Channel::Handlers handlers);

  bool is_open() const { return current_ != nullptr && current_->channel->is_open(); }
  // Only while it is open.
  const ByteStream& stream() const { return current_->channel->stream(); }
  // Dropped unless open: on_open is the time to say everything again.
  void send(const Message& message);
  void send_urgent(const Message& message);
  // As Channel's, and long ago unless it is open.
  TimePoint last_progress() const { return is_open() ? current_->channel->last_progress() : TimePoint(); }
  bool send_stable() const { return !is_open() || current_->channel->send_stable(); }
  // Gives up on a channel that seems open but is of no use. The peer sees it close only when the next has
  // opened, for a close would tell it that this process has exited.
  void redial(Error why);
  void set_policy(const DialPolicy& policy) { policy_ = policy; }
  // Cuts short any pause between tries.
  void hurry();

 private:
  // The later, the more it says about the peer.
  enum class Trouble : std::uint8_t { kNone, kUnreachable, kRefused };

  struct Candidate {
    Candidate(EventLoop& loop, const Target& target) : connector(loop, target), pause(loop) {}

    Connector connector;
    std::unique_ptr<Channel> channel;
    Timer pause;
    unsigned failures = 0;
    bool racing = false;
    Trouble trouble = Trouble::kNone;  // in this race
  };

  void start_next();
  void dial(Candidate& candidate);
  void adopt(Candidate& candidate, std::unique_ptr<ByteStream> stream);
  void on_open(Candidate& winner);
  void on_failure(Candidate& candidate, const Error& error);
  bool is_worth_reporting(const Candidate& failed, const Error& error) const;
  void end_race();
  void check_path(unsigned silent_checks);

  EventLoop& loop_;
  const Credentials& credentials_;
  std::string wanted_identity_;
  DialPolicy policy_;
  std::shared_ptr<const Channel::Handlers> handlers_;
  std::list<Candidate> candidates_;  // the last good one first
  Candidate* current_ = nullptr;
  bool redialling_ = false;
  std::unique_ptr<Channel> abandoned_;  // closed, but its connection is not
  Timer next_start_;
  Timer path_check_;
  Lifetime lifetime_;
};

}  // namespace sc
