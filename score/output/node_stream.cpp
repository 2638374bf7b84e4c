#include "score/output/node_stream.hpp"

#include "libbase/time/clock.hpp"
#include "libcomm/job/output_record.hpp"

namespace sc {
namespace {

using Output = pb::StreamReply::Output;

// We may ask a node about an attempt before it knows of it, because the watcher tells us both at the same time.
constexpr Backoff kAttemptBackoff{5ms, 200ms};
constexpr Duration kUnreachableAfter = 5s;
// Silence is counted in checks, so that a suspension of this process is not mistaken for the node's silence.
constexpr unsigned kSilentChecks = 5;
// A tail is sought in this much of the end first, and then in ever more.
constexpr std::uint64_t kFirstWindowBytes = kMiB;
constexpr std::uint64_t kWindowGrowth = 16;
// A node that lost power has forgotten whatever had not reached its disk, and cannot tell if there was any.
constexpr std::string_view kLostRemark = "may be incomplete: the node was lost";

}  // namespace

NodeStream::NodeStream(Session& session, StreamSource source, StreamSink sink, Handlers handlers)
    : session_(session),
      console_(session.console()),
      source_(std::move(source)),
      sink_(sink),
      handlers_(std::move(handlers)),
      offset_(source_.offset),
      decoded_to_(source_.offset),
      retry_(session.loop()),
      silence_(session.loop()),
      unreachable_(session.loop()),
      call_(session.loop()) {
  if (sink_.tail != nullptr) window_ = Window{kFirstWindowBytes, LastLines(sink_.tail->most())};
}

void NodeStream::call_within(Duration delay) {
  if (dialer_ || row_.closed || boot_now() + delay >= call_at_) return;
  call_at_ = boot_now() + delay;
  call_.at(call_at_, [this] { call_node(); });
}

void NodeStream::on_attempt_closed() {
  const pb::LastRecords* last = session_.last_records(source_.attempt, source_.node);
  if (source_.as_owner && last != nullptr && last->is_all() && offset_ <= last->end()) {
    const std::string_view rest = std::string_view(last->records()).substr(offset_);
    // Only the node can say how much of the input its rank took.
    if (last->is_whole() && input_ == nullptr) return end(print(rest).has_value());
    // These lines belong before the next attempt's, and their node may never be back.
    if (row_.lost && !has_had_contact_) {
      offset_ = last->end();
      if (!print(rest)) return end(false, "is damaged");
    }
  }
  if (!dialer_) call_node();
}

void NodeStream::call_node() {
  dialer_ =
      session_.dial_node(source_.node, {.on_open = [this] { on_open(); },
                                        .on_message = [this](std::string_view bytes) { on_message(bytes); },
                                        .on_close = [this](const Error& error) { on_trouble(error); }});
}

void NodeStream::send(const pb::StreamRequest& request) {
  if (dialer_) dialer_->send(request);
}

void NodeStream::on_open() {
  has_had_contact_ = true;
  trouble_.reset();
  unreachable_.cancel();
  ask_and_resend();
}

void NodeStream::update(const RowState& row, const WaitPolicy& policy) {
  // The window may have changed since the job was submitted.
  if (row.started && !row_.started) send_window();
  row_ = row;
  steer_terminal();
  followed_live_ = followed_live_ || (source_.follow && !row.closed);
  if (policy != policy_) {
    policy_ = policy;
    watch_silence();
  }
  if (row_.closed) call_.after(0s, [this] { on_attempt_closed(); });
  if (state_ == State::kAwaitingAttempt && row_.closed) ask_and_resend();
}

void NodeStream::resume() {
  if (state_ == State::kAwaitingRoom && console_.has_room()) ask();
}

void NodeStream::carry_input(InputFeed* input, std::optional<std::uint32_t> rank) {
  input_ = input;
  if (input_ == nullptr) return;
  call_within(0s);
  input_->begin_attempt(source_.attempt, rank, lifetime_.guard([this] { send_input(); }));
  steer_terminal();
}

void NodeStream::steer_terminal() {
  if (input_ == nullptr) return;
  if (row_.closed || row_.paused) {
    input_->give_terminal_back();
  } else if (row_.started || offset_ > 0) {
    input_->lend_terminal();
  }
}

void NodeStream::send_window() {
  const bool is_replaced = input_ != nullptr && input_->is_replaced();
  const auto size = source_.sets_window && !is_replaced ? window_size() : std::nullopt;
  if (!size) return;
  pb::StreamRequest request;
  request.mutable_resize()->set_attempt_id(raw(source_.attempt));
  *request.mutable_resize()->mutable_window() = *size;
  send(request);
}

void NodeStream::ask() {
  // A reconnect is no sign of life, so it does not put off the deadline.
  if (state_ != State::kAsking) {
    state_ = State::kAsking;
    watch_silence();
  }
  asked_after_close_ = row_.closed;
  pb::StreamRequest request;
  auto& read = *request.mutable_read_output();
  read.set_attempt_id(raw(source_.attempt));
  read.set_offset(offset_);
  if (window_ && !window_->start) read.set_tail(window_->bytes);
  read.set_wait(source_.follow);
  read.set_as_owner(source_.as_owner);
  send(request);
}

void NodeStream::ask_and_resend() {
  retry_.cancel();
  if (state_ != State::kAwaitingRoom) ask();
  send_window();
  if (input_ != nullptr) input_->rewind();
  send_input();
}

void NodeStream::send_input() {
  if (input_ == nullptr || !dialer_ || !dialer_->is_open() || state_ == State::kAwaitingAttempt) return;
  if (auto input = input_->take_unsent()) {
    pb::StreamRequest request;
    *request.mutable_input() = std::move(*input);
    send(request);
  }
}

void NodeStream::watch_silence(unsigned silent_checks) {
  if (state_ != State::kAsking || !policy_.silence_limit) return silence_.cancel();
  if (silent_checks == kSilentChecks) return on_silence();
  silence_.after(*policy_.silence_limit / kSilentChecks,
                 [this, silent_checks] { watch_silence(silent_checks + 1); });
}

const pb::LastRecords* NodeStream::print_last_records() {
  const pb::LastRecords* last = session_.last_records(source_.attempt, source_.node);
  if (last == nullptr || offset_ > 0) return nullptr;
  const bool is_printed = print(last->records()).has_value();
  offset_ = decoded_to_ = last->end();
  return is_printed ? last : nullptr;
}

void NodeStream::on_silence() {
  if (const pb::LastRecords* last = print_last_records()) {
    if (last->is_whole()) return end(true);
    // The node may hold later lines, so a reader of everything cannot be told that it has it all. Of an attempt
    // that ended before its node went, only the node itself can tell how the output ends.
    const bool has_tail = window_ && (last->is_all() || window_->lines.has_dropped_any());
    if (row_.lost && (has_tail || (last->is_all() && followed_live_))) return end(true, kLostRemark);
    // What a lost node has not sent never changes the exit code of the job's own reader.
    return end(row_.lost && source_.as_owner,
               "is only its last lines: the node was lost, and keeps the rest until it is back");
  }
  if (!row_.lost) return end(false, "is incomplete: " + describe_trouble());
  end_unanswered("is missing: the node was lost, and keeps it until it is back");
}

void NodeStream::end_unanswered(std::string_view remark) {
  if (!row_.started) return end(true);
  // A reader that followed the attempt live already has all that the node could send before it was lost.
  if (row_.lost && (followed_live_ || source_.as_owner)) return end(true, kLostRemark);
  end(false, remark);
}

std::string NodeStream::describe_trouble() const {
  if (!trouble_) return "the node does not answer";
  if (has_had_contact_ || is_mismatch(*trouble_)) return trouble_->message;
  return trouble_->message +
         "; output comes straight from the nodes, so that TCP port must be open to this host";
}

void NodeStream::on_trouble(const Error& error) {
  if (!trouble_) watch_absence();
  trouble_ = error;
}

void NodeStream::watch_absence() {
  unreachable_.after(kUnreachableAfter, [this] {
    if (!trouble_ || policy_.silence_limit || row_.closed) return;
    watch_absence();
    handlers_.on_unreachable();
  });
}

void NodeStream::on_message(std::string_view bytes) {
  pb::StreamReply reply;
  if (!parse_message(bytes, reply)) return dialer_->redial({"the node's reply is damaged"});
  if (reply.has_input_taken() && input_ != nullptr) input_->on_taken(reply.input_taken());
  if (reply.input_replaced() && input_ != nullptr) input_->on_replaced();
  if (reply.has_output() && state_ == State::kAsking) on_output(reply.output());
}

void NodeStream::on_output(const Output& output) {
  silence_.cancel();
  if (output.state() == Output::UNKNOWN_ATTEMPT) return on_unknown_attempt();
  if (window_ && !window_->start) window_->start = offset_ = decoded_to_ = output.offset();
  if (output.offset() > offset_) skip_to(output.offset());
  const bool was_short = offset_ <= kMaxWholeOutputBytes;
  offset_ += output.data().size();
  if (was_short && offset_ > kMaxWholeOutputBytes) handlers_.on_long_output();
  steer_terminal();
  if (const auto printed = print(output.data()); !printed) {
    return end(false, "is damaged: " + printed.error().message);
  }
  if (output.state() == Output::COMPLETE || (output.state() == Output::CAUGHT_UP && !source_.follow))
    return on_read_through();
  state_ = State::kAwaitingRoom;
  resume();
}

void NodeStream::skip_to(std::uint64_t offset) {
  if (window_) {
    window_->lines = LastLines(sink_.tail->most());
    window_->has_gap = true;
  } else {
    console_.note(
        fmt::format("{} was cut here: {} is missing, for which the node had no room; `score run --output FILE` "
                    "keeps it all",
                    describe(), format_size(offset - offset_)));
    has_gap_ = true;
  }
  decoder_ = FrameDecoder();
  offset_ = decoded_to_ = offset;
}

void NodeStream::on_read_through() {
  const bool wants_more = window_ && !window_->lines.has_dropped_any();
  if (wants_more && window_->has_gap)
    return end(false, "has no more lines before these, because the node had no room for them");
  if (!wants_more || window_->start == 0 || window_->bytes >= offset_)
    return end(true, row_.lost ? kLostRemark : "");
  window_ = Window{window_->bytes * kWindowGrowth, LastLines(sink_.tail->most())};
  decoder_ = FrameDecoder();
  offset_ = 0;
  state_ = State::kAwaitingRoom;
  resume();
}

void NodeStream::on_unknown_attempt() {
  if (asked_after_close_) {
    const pb::LastRecords* last = print_last_records();
    if (last == nullptr) return end_unanswered("is no longer kept");
    return last->is_whole() ? end(true) : end(false, "is no longer kept, but for its last lines");
  }
  if (!source_.follow) return end(true);
  state_ = State::kAwaitingAttempt;
  retry_.after(kAttemptBackoff.delay(retries_++), [this] { ask_and_resend(); });
}

Result<> NodeStream::print(std::string_view data) {
  decoder_.feed(data);
  OutputPieces pieces;
  auto frame = decoder_.next();
  for (; frame; frame = decoder_.next()) {
    const std::optional<std::string_view>& bytes = *frame;
    if (!bytes) break;
    decoded_to_ += kFrameHeaderBytes + bytes->size();
    const auto record = parse_record(*bytes);
    if (!record || !sink_.choice->takes(source_.writer(record->rank))) continue;
    if (window_) {
      window_->lines.add(*record);
    } else {
      sink_.formatter->add(raw(source_.attempt), *record, pieces, source_.label_of(record->rank));
    }
  }
  console_.write(std::move(pieces));
  if (!frame) return fail(frame.error());
  return {};
}

void NodeStream::end(bool whole, std::string_view remark) {
  if (!remark.empty()) console_.note(fmt::format("{} {}", describe(), remark));
  if (window_) sink_.tail->add(source_, window_->lines, decoded_to_);
  if (input_ != nullptr) input_->give_terminal_back();
  const auto on_end = std::move(handlers_.on_end);
  on_end(whole && !has_gap_);
}

std::string NodeStream::describe() const {
  return fmt::format("the output of attempt {}{} on {}", source_.attempt_number,
                     is_task(source_.job) ? fmt::format(" of job {}", source_.job) : "", source_.node);
}

}  // namespace sc
