#include "scored/output/shell_relay.hpp"

#include "libbase/os/pty.hpp"
#include "libbase/text/signals.hpp"
#include "libbase/text/units.hpp"

namespace sc {
namespace {

constexpr std::size_t kShellPieceBytes = 64 * kKiB;
// The pipes can hold no more than this of what the shell wrote. Anything beyond is from a process that it left
// behind.
constexpr std::size_t kMaxBytesAfterEnd = 2 * kMiB;

}  // namespace

Result<std::vector<Fd>> ShellRelay::open_streams(const pb::ShellRequest::Start& request) {
  std::vector<Fd> theirs;
  const auto add = [&](Stream& stream, const Fd& our_end, const Fd& their_end) {
    Fd ours = duplicate(our_end.get());
    if (ours) stream.watch = std::make_unique<FdWatch>(loop_, std::move(ours));
    return theirs.emplace_back(duplicate(their_end.get())) && stream.watch;
  };
  if (has_terminal_) {
    auto pty = open_pty(request.terminal().rows(), request.terminal().columns());
    if (!pty) return fail(pty.error());
    if (!add(input_, pty->master, pty->slave) || !add(output_, pty->master, pty->slave))
      return fail_errno("cannot make a terminal");
    theirs.push_back(std::move(pty->slave));
    return theirs;
  }
  for (Stream* stream : {&input_, &output_, &errors_}) {
    auto pipe = make_pipe();
    if (!pipe) return fail(pipe.error());
    if (stream == &input_) std::swap(pipe->read_end, pipe->write_end);
    if (!add(*stream, pipe->read_end, pipe->write_end)) return fail_errno("cannot make a pipe");
  }
  return theirs;
}

Result<> ShellRelay::start(const KeeperDoor& door, const pb::ShellRequest::Start& request) {
  has_terminal_ = request.has_terminal();
  const auto theirs = open_streams(request);
  if (!theirs) return fail(theirs.error());
  pb::Visit visit;
  visit.mutable_shell()->set_rank(request.rank());
  *visit.mutable_shell()->mutable_argv() = request.argv();
  visit.mutable_shell()->set_terminal_type(request.terminal_type());
  const auto on_end = [this](const Result<int>& outcome) {
    outcome_ = outcome;
    send_output();
  };
  return visit_
      .begin(loop_, door, visit, {theirs->at(0).get(), theirs->at(1).get(), theirs->at(2).get()}, on_end)
      .map([this] {
        write_input();
        send_output();
      });
}

void ShellRelay::on_request(const pb::ShellRequest& request) {
  if (request.has_window() && has_terminal_ && input_.watch)
    resize_pty(input_.watch->fd(), request.window().rows(), request.window().columns());
  if (unwritten_.empty() && (!request.input().empty() || request.input_ends())) {
    unwritten_ = request.input();
    input_ends_ = request.input_ends();
    if (input_ends_ && has_terminal_) unwritten_ += kEndOfInputKey;
    write_input();
  }
  if (!request.wants_output()) return;
  output_is_wanted_ = true;
  send_output();
}

void ShellRelay::write_input() {
  while (input_.watch && !unwritten_.empty() && !outcome_) {
    const ssize_t count = write(input_.watch->fd(), unwritten_.data(), unwritten_.size());
    // A terminal that the shell has closed stays ready for ever, and its output has then ended too.
    const bool is_open = !has_terminal_ || output_.watch;
    if (count < 0 && errno == EAGAIN && is_open) return input_.watch->when_writable([this] { write_input(); });
    if (count < 0) return input_.watch.reset();
    unwritten_.erase(0, static_cast<std::size_t>(count));
  }
  if (input_ends_ && !has_terminal_) input_.watch.reset();
  if (input_ends_ || outcome_) return;
  pb::ShellReply reply;
  reply.set_wants_input(true);
  send_(std::move(reply));
}

// Returns nothing if the stream has nothing now, and then waits for it to have more.
std::string ShellRelay::read_some(Stream& stream) {
  if (!stream.watch || bytes_after_end_ > kMaxBytesAfterEnd) return {};
  std::string data(kShellPieceBytes, '\0');
  const ssize_t count = read(stream.watch->fd(), data.data(), data.size());
  data.resize(static_cast<std::size_t>(std::max<ssize_t>(count, 0)));
  if (outcome_) bytes_after_end_ += data.size();
  if (count == 0 || (count < 0 && errno != EAGAIN)) {
    stream.watch.reset();
  } else if (count < 0 && !stream.is_awaited) {
    stream.is_awaited = true;
    stream.watch->when_readable([this, &stream] {
      stream.is_awaited = false;
      send_output();
    });
  }
  return data;
}

void ShellRelay::send_output() {
  if (!output_is_wanted_) return;
  pb::ShellReply reply;
  reply.set_output(read_some(output_));
  reply.set_errors(read_some(errors_));
  if (reply.output().empty() && reply.errors().empty()) {
    if (!outcome_) return;
    if (*outcome_) {
      reply.set_exit_code(exit_code_of(**outcome_));
    } else {
      reply.set_failure(outcome_->error().message);
    }
  }
  output_is_wanted_ = false;
  send_(std::move(reply));
}

}  // namespace sc
