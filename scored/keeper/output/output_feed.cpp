#include "scored/keeper/output/output_feed.hpp"

#include <sys/socket.h>

#include "libbase/os/socket_file.hpp"
#include "libcomm/proto/frame.hpp"

namespace sc {
namespace {

constexpr Duration kConnectPause = 50ms;
// The last output waits this long for scored, which is enough for scored to reload.
constexpr Duration kFinishLimit = 2s;

}  // namespace

OutputFeed::OutputFeed(Path folder, const pb::Launch& launch) : folder_(std::move(folder)) {
  header_.set_attempt_id(launch.attempt_id());
  header_.set_owner(launch.spec().user().name());
}

bool OutputFeed::has_more() const {
  const bool has_unframed = std::max(framed_, unread_.start()) < unread_.end();
  return frame_sent_ < frame_.size() || has_unframed || (ended_ && !end_framed_);
}

void OutputFeed::prepare_frame() {
  pb::OutputPiece piece = header_;
  piece.set_offset(std::max(framed_, unread_.start()));
  piece.set_data(std::string(unread_.chunk_from(piece.offset())));
  framed_ = piece.offset() + piece.data().size();
  end_framed_ = ended_ && framed_ == unread_.end();
  piece.set_is_last(end_framed_);
  frame_ = encode_frame(piece);
  frame_sent_ = 0;
}

void OutputFeed::disconnect() {
  socket_.reset();
  framed_ = 0;
  frame_.clear();
  frame_sent_ = 0;
  end_framed_ = false;
}

void OutputFeed::step(TimePoint now) {
  if (!socket_ && has_more() && now >= next_connect_) {
    socket_ = connect_in(folder_, SOCK_STREAM).value_or(Fd());
    next_connect_ = now + kConnectPause;
  }
  while (socket_ && has_more()) {
    if (frame_sent_ == frame_.size()) prepare_frame();
    const std::string_view rest = std::string_view(frame_).substr(frame_sent_);
    const ssize_t count = send(socket_.get(), rest.data(), rest.size(), MSG_NOSIGNAL);
    if (count < 0 && errno == EAGAIN) return;
    if (count < 0) return disconnect();
    frame_sent_ += static_cast<std::size_t>(count);
  }
}

void OutputFeed::watch(PollSet& ready) {
  // scored never writes, so the socket becomes readable only when scored has gone.
  ready.add(socket_.get(), POLLRDHUP, [this] { disconnect(); });
  if (has_more()) ready.add(socket_.get(), POLLOUT, [] {});
}

TimePoint OutputFeed::next_deadline() const { return !socket_ && has_more() ? next_connect_ : kNever; }

void OutputFeed::finish(std::uint64_t end, bool is_only_copy) {
  if (unread_.end() != end) unread_.restart_at(end);
  ended_ = true;
  next_connect_ = {};
  for (const TimePoint deadline = boot_now() + kFinishLimit; boot_now() < deadline;) {
    step(boot_now());
    if (!has_more() || (!socket_ && !is_only_copy)) return;
    PollSet ready;
    watch(ready);
    ready.wait(std::min(deadline, next_deadline()));
  }
}

}  // namespace sc
