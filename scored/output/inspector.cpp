#include "scored/output/inspector.hpp"

#include <sys/socket.h>

#include <algorithm>

#include "libbase/os/process.hpp"

namespace sc {
namespace {

constexpr std::size_t kMaxRunning = 8;
constexpr Duration kLongestLimit = 10min;
constexpr std::size_t kMaxOutputBytes = kMaxFrameBytes - kKiB;
constexpr std::size_t kMaxResultBytes = 256 * kKiB;

}  // namespace

void Inspector::on_request(PeerId peer, const pb::StreamRequest::Inspect& request) {
  Result<> begun;
  if (!request.arguments().empty()) begun = start(peer, request);
  if (begun && (request.arguments().empty() || !request.input().empty()))
    begun = pass_step(peer, request.input());
  if (!begun) reply(peer, fail(begun.error()));
}

void Inspector::on_close(PeerId peer) {
  if (const auto found = running_.find(peer); found != running_.end()) found->second.reset();
}

Result<> Inspector::start(PeerId peer, const pb::StreamRequest::Inspect& request) {
  if (running_.contains(peer)) return fail("scfabric is still at work on the last request");
  if (running_.size() == kMaxRunning)
    return fail("{} other `score fabric` commands are at work there; try again", kMaxRunning);
  Command command{.words = {sibling_program("scfabric")},
                  .limit = std::clamp<Duration>(Duration(request.limit()), 1s, kLongestLimit),
                  .max_output = kMaxOutputBytes};
  command.words.insert(command.words.end(), request.arguments().begin(), request.arguments().end());
  if (request.input().empty()) {
    running_[peer] = nullptr;
  } else {
    auto sockets = make_socket_pair(SOCK_SEQPACKET);
    if (!sockets) return fail(sockets.error());
    command.input = std::make_shared<Fd>(std::move(sockets->theirs));
    running_[peer] = std::make_unique<FdWatch>(loop_, std::move(sockets->ours));
    follow_results(peer);
  }
  commands_.run(std::move(command), lifetime_.guard([this, peer](CommandOutcome outcome) {
    running_.erase(peer);
    if (!outcome.result) return reply(peer, fail("scfabric failed: {}", outcome.result.error().message));
    reply(peer, std::move(outcome.output));
  }));
  return {};
}

Result<> Inspector::pass_step(PeerId peer, const std::string& step) {
  const auto found = running_.find(peer);
  if (found == running_.end() || !found->second) return fail("scfabric has ended");
  if (send(found->second->fd(), step.data(), step.size(), MSG_DONTWAIT | MSG_NOSIGNAL) < 0)
    return fail_errno("cannot talk to scfabric");
  return {};
}

void Inspector::follow_results(PeerId peer) {
  running_.at(peer)->when_readable([this, peer] {
    std::string result(kMaxResultBytes, '\0');
    const ssize_t count = recv(running_.at(peer)->fd(), result.data(), result.size(), MSG_DONTWAIT);
    if (count < 0 && errno == EAGAIN) return follow_results(peer);
    // scfabric has closed its end. The reply follows when it exits, and says why.
    if (count <= 0) return on_close(peer);
    result.resize(static_cast<std::size_t>(count));
    follow_results(peer);
    reply(peer, std::move(result));
  });
}

void Inspector::reply(PeerId peer, Result<std::string> output) {
  pb::StreamReply message;
  if (output) {
    message.mutable_inspection()->set_output(std::move(*output));
  } else {
    message.mutable_inspection()->set_failure(output.error().message);
  }
  reply_(peer, message);
}

}  // namespace sc
