#include "scored/output/visits.hpp"

#include "libbase/os/memory_file.hpp"
#include "libcomm/proto/frame.hpp"

namespace sc {
namespace {

constexpr std::size_t kMaxStacksBytes = kMaxFrameBytes - kKiB;

}  // namespace

void Visits::open_shell(PeerId peer, const Result<KeeperDoor>& door, const pb::ShellRequest::Start& request) {
  const auto send = [this, peer](pb::ShellReply step) {
    pb::StreamReply reply;
    *reply.mutable_shell() = std::move(step);
    reply_(peer, reply);
  };
  const auto [shell, is_new] = shells_.try_emplace(peer, loop_, send);
  if (!is_new) return;
  const auto started = door ? shell->second.start(*door, request) : fail(door.error());
  if (started) return;
  shells_.erase(shell);
  pb::ShellReply refusal;
  refusal.set_failure(started.error().message);
  send(std::move(refusal));
}

void Visits::on_shell_request(PeerId peer, const pb::ShellRequest& request) {
  if (shells_.contains(peer)) shells_.at(peer).on_request(request);
}

void Visits::take_stacks(PeerId peer, const Result<KeeperDoor>& door) {
  if (stack_requests_.contains(peer)) return;
  auto file = door.and_then([](const KeeperDoor& /*open*/) { return memory_file("stacks", ""); });
  if (!file) return send_stacks(peer, fail(file.error()));
  StackRequest& request = stack_requests_[peer];
  request.file = std::move(*file);
  const auto on_end = [this, peer, written = request.file.get()](const Result<int>& outcome) {
    lseek(written, 0, SEEK_SET);
    send_stacks(peer, outcome.and_then([&](int /*status*/) { return read_to_end(written, kMaxStacksBytes); }));
  };
  if (const auto begun = request.visit.begin(loop_, *door, {}, {request.file.get()}, on_end); !begun)
    send_stacks(peer, fail(begun.error()));
}

void Visits::read_saved_stacks(PeerId peer, const AttemptFiles& files, const std::optional<std::string>& user) {
  if (!stack_requests_.try_emplace(peer).second) return;
  const auto read = [files, user]() -> Result<std::string> {
    auto stacks = read_file(files.stacks_file(), kMaxStacksBytes);
    if (!stacks || (user && files.owner() != *user))
      return fail("none were saved there, or they are no longer kept");
    return stacks;
  };
  disk_.run(read, [this, peer](Result<std::string> stacks) { send_stacks(peer, std::move(stacks)); });
}

void Visits::send_stacks(PeerId peer, Result<std::string> stacks) {
  stack_requests_.erase(peer);
  pb::StreamReply reply;
  if (stacks) {
    reply.mutable_inspection()->set_output(std::move(*stacks));
  } else {
    reply.mutable_inspection()->set_failure(stacks.error().message);
  }
  reply_(peer, reply);
}

void Visits::on_close(PeerId peer) {
  shells_.erase(peer);
  stack_requests_.erase(peer);
}

}  // namespace sc
