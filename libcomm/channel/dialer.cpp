#include "libcomm/channel/dialer.hpp"

#include <algorithm>

#include "libbase/os/random.hpp"
#include "libcomm/rdma/rdma.hpp"

namespace sc {
namespace {

// Silence is counted in checks and not in time, so that a stall of this process is not taken for a dead path.
constexpr unsigned kSilentChecks = 4;
// A target that has connected will probably finish its handshake, so the next waits this many head starts.
constexpr int kHandshakeHeadStarts = 6;

Error with_target(const Connector& connector, const Error& error) {
  return {fmt::format("{}: {}", connector.target().text(), error.message), error.code};
}

}  // namespace

Dialer::Dialer(EventLoop& loop, const Credentials& credentials, const std::vector<Target>& targets,
               std::string wanted_identity, DialPolicy policy, Channel::Handlers handlers)
    : loop_(loop),
      credentials_(credentials),
      wanted_identity_(std::move(wanted_identity)),
      policy_(policy),
      handlers_(std::make_shared<Channel::Handlers>(std::move(handlers))),
      next_start_(loop),
      path_check_(loop) {
  for (const auto& target : targets) {
    if (candidates_.empty() || target.via != Via::kExtraRdma || may_have_rdma()) {
      candidates_.emplace_back(loop, target);
    }
  }
  start_next();
}

void Dialer::send(const Message& message) {
  if (current_ != nullptr) current_->channel->send(message);
}

void Dialer::send_urgent(const Message& message) {
  if (current_ != nullptr) current_->channel->send_urgent(message);
}

void Dialer::redial(Error why) {
  if (current_ == nullptr) return;
  // Only a TCP connection is kept open meanwhile. An old RDMA one can block a new one to a rebooted peer.
  redialling_ = current_->channel->stream().transport() == "tcp";
  current_->channel->stream().discard_unsent();
  current_->channel->close(std::move(why));
}

void Dialer::hurry() {
  for (Candidate& candidate : candidates_) {
    if (candidate.pause.pending()) dial(candidate);
  }
}

void Dialer::start_next() {
  const auto next = std::ranges::find_if(
      candidates_, [this](const Candidate& one) { return !one.racing && &one != current_; });
  if (next == candidates_.end()) return;
  next->racing = true;
  dial(*next);
  if (candidates_.size() > 1) next_start_.after(policy_.head_start, [this] { start_next(); });
}

void Dialer::dial(Candidate& candidate) {
  candidate.pause.cancel();
  candidate.connector.connect(policy_.connect_limit,
                              [this, &candidate](Result<std::unique_ptr<ByteStream>> stream) {
                                if (!stream) return on_failure(candidate, stream.error());
                                adopt(candidate, std::move(*stream));
                              });
}

void Dialer::adopt(Candidate& candidate, std::unique_ptr<ByteStream> stream) {
  Channel::Handlers handlers{
      .on_open = [this, &candidate] { on_open(candidate); },
      // Only a message resets the backoff, so that a peer that accepts and then hangs up is not hammered.
      .on_message =
          [&candidate, outer = handlers_](std::string_view message) {
            candidate.failures = 0;
            outer->on_message(message);
          },
      .on_close = [this, &candidate](const Error& error) { on_failure(candidate, error); }};
  candidate.channel = std::make_unique<Channel>(loop_, std::move(stream), credentials_, wanted_identity_,
                                                policy_.channel, std::move(handlers));
  if (next_start_.pending())
    next_start_.after(policy_.head_start * kHandshakeHeadStarts, [this] { start_next(); });
}

// Switches to the channel that opened first, and only then closes the old one. If the peer saw that close long
// before our return, it would take this process for dead.
void Dialer::on_open(Candidate& winner) {
  abandoned_.reset();
  redialling_ = false;
  Candidate* const left = std::exchange(current_, nullptr);
  if (left != nullptr) left->channel->stream().discard_unsent();
  const auto alive = lifetime_.watch();
  const auto handlers = handlers_;
  if (left != nullptr) {
    handlers->on_close(with_target(left->connector, {"its host stopped answering on this path", ETIMEDOUT}));
    if (alive.expired()) return;
  }
  current_ = &winner;
  end_race();
  candidates_.sort(
      [&](const Candidate& one, const Candidate& other) { return &one == &winner && &other != &one; });
  if (candidates_.size() > 1)
    path_check_.after(policy_.path_silence / kSilentChecks, [this] { check_path(0); });
  handlers->on_open();
}

void Dialer::on_failure(Candidate& candidate, const Error& error) {
  const bool was_open = &candidate == current_;
  const bool was_answered = candidate.channel || error.code == ECONNREFUSED || error.code == ENOMEM;
  if (was_open && redialling_) abandoned_ = std::move(candidate.channel);
  candidate.channel.reset();
  candidate.racing = true;
  candidate.trouble = was_answered && !was_open ? Trouble::kRefused : Trouble::kUnreachable;
  const Duration delay = policy_.backoff.jittered(candidate.failures++, random_id());
  candidate.pause.after(is_mismatch(error) ? std::max<Duration>(delay, 1s) : delay,
                        [this, &candidate] { dial(candidate); });
  if (was_open) {
    current_ = nullptr;
    path_check_.cancel();
    // The path that has just worked keeps its head start.
    next_start_.after(policy_.head_start, [this] { start_next(); });
  } else {
    start_next();
  }
  const auto handlers = handlers_;
  if (was_open || is_worth_reporting(candidate, error))
    handlers->on_close(with_target(candidate.connector, error));
}

// Returns whether a failed try says something about the peer, and not only about one of several paths to it.
bool Dialer::is_worth_reporting(const Candidate& failed, const Error& error) const {
  if (current_ != nullptr) return false;
  if (candidates_.size() == 1 || is_mismatch(error)) return true;
  const auto is_extra = [](const Candidate& one) { return one.connector.target().via == Via::kExtraRdma; };
  const auto is_unreachable = [&](const Candidate& one) {
    return is_extra(one) || one.trouble == Trouble::kUnreachable;
  };
  return !is_extra(failed) &&
         (failed.trouble == Trouble::kRefused || std::ranges::all_of(candidates_, is_unreachable));
}

void Dialer::end_race() {
  next_start_.cancel();
  for (Candidate& candidate : candidates_) {
    candidate.racing = false;
    candidate.trouble = Trouble::kNone;
    if (&candidate == current_) continue;
    candidate.connector.cancel();
    candidate.channel.reset();
    candidate.pause.cancel();
  }
}

// Starts a race if the open channel's path is silent. That channel stays open meanwhile, because it may recover
// and there may be nothing better.
void Dialer::check_path(unsigned silent_checks) {
  const Duration interval = policy_.path_silence / kSilentChecks;
  Channel& channel = *current_->channel;
  const bool silent = channel.stream().host_silence() >= interval / 2;
  if (!silent && silent_checks >= kSilentChecks) end_race();
  silent_checks = silent ? silent_checks + 1 : 0;
  if (silent_checks == kSilentChecks) start_next();
  channel.ping_host();
  path_check_.after(interval, [this, silent_checks] { check_path(silent_checks); });
}

}  // namespace sc
