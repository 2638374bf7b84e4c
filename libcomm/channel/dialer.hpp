// Keeps a channel open to one peer. It races the targets that lead there, retries each with its own backoff,
// and moves to another when the open channel's path falls silent.
#pragma once

#include <list>

#include "libbase/time/backoff.hpp"
#include "libcomm/channel/channel.hpp"
#include "libcomm/channel/connector.hpp"

namespace sc {

struct DialPolicy {
  Backoff backoff{2ms, 250ms};
  Duration connect_limit = 2s;
  Duration head_start = 150ms;  // How long each target is tried before the next one joins the race.
  Duration path_silence = 2s;   // How long nothing may be acknowledged before other targets are tried.
  ChannelLimits channel;
};

class Dialer {
 public:
  // Starts dialling. on_close is also called for a failed try, with an error that names the target, unless the
  // failure says nothing about the peer, as when one of several addresses has no route. A move to another
  // target calls on_close and then on_open.
  Dialer(EventLoop& loop, const Credentials& credentials, const std::vector<Target>& targets,
         std::string wanted_identity, DialPolicy policy, Channel::Handlers handlers);

  bool is_open() const { return current_ != nullptr && current_->channel->is_open(); }
  // Returns the channel's stream. The channel must be open.
  const ByteStream& stream() const { return current_->channel->stream(); }
  // These drop the message unless the channel is open, so send everything again from on_open.
  void send(const Message& message);
  void send_urgent(const Message& message);
  // Returns Channel::last_progress(), or a time long ago if no channel is open.
  TimePoint last_progress() const { return is_open() ? current_->channel->last_progress() : TimePoint(); }
  std::size_t backlog() const { return is_open() ? current_->channel->backlog() : 0; }
  bool send_stable() const { return !is_open() || current_->channel->send_stable(); }
  // Gives up on a channel that seems open but is of no use. The peer sees it close only when the next one has
  // opened, because a close would suggest that this process has exited.
  void redial(Error why);
  void set_policy(const DialPolicy& policy) { policy_ = policy; }
  // Cuts short any pause between tries.
  void hurry();

 private:
  // How a try failed. Each value says more about the peer than the one before it.
  enum class Trouble : std::uint8_t { kNone, kUnreachable, kRefused };

  struct Candidate {
    Candidate(EventLoop& loop, const Target& target) : connector(loop, target), pause(loop) {}

    Connector connector;
    std::unique_ptr<Channel> channel;
    Timer pause;
    unsigned failures = 0;
    bool racing = false;
    Trouble trouble = Trouble::kNone;  // How its last try in the current race failed.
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
  std::list<Candidate> candidates_;  // The one that worked last comes first.
  Candidate* current_ = nullptr;
  bool redialling_ = false;
  std::unique_ptr<Channel> abandoned_;  // A channel that redial() closed, whose connection is still open.
  Timer next_start_;
  Timer path_check_;
  Lifetime lifetime_;
};

}  // namespace sc
