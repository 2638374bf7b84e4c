#include "score/why/last_lines.hpp"

#include "libcomm/job/output_record.hpp"

namespace sc {
namespace {

using Output = pb::StreamReply::Output;

constexpr std::size_t kKeptLines = 20;
constexpr std::size_t kKeptBytes = 64 * kKiB;
// Other ranks on the node may have written on for a while.
constexpr std::uint64_t kTailBytes = 4 * kMiB;
constexpr Duration kSilenceLimit = 2s;

Words last_lines_of(std::string_view text) {
  Words lines;
  for (auto line : split(text, '\n')) {
    while (line.ends_with('\r')) line.remove_suffix(1);
    if (!trim(line).empty()) lines.emplace_back(split(line, '\r').back());
  }
  lines.erase(lines.begin(), lines.end() - static_cast<std::ptrdiff_t>(std::min(lines.size(), kKeptLines)));
  return lines;
}

class TailReader {
 public:
  TailReader(Session& session, const std::string& node, AttemptId attempt, std::uint32_t rank)
      : rank_(rank),
        silence_(session.loop()),
        dialer_(session.loop(), session.credentials(), session.targets_of(node), node_identity(node), {},
                {.on_open = [this] { dialer_.send(request_); },
                 .on_message = [this](std::string_view bytes) { on_message(bytes); },
                 .on_close = [](const Error& /*why*/) {}}) {
    request_.mutable_read_output()->set_attempt_id(raw(attempt));
    request_.mutable_read_output()->set_tail(kTailBytes);
    await_answer();
  }

  const std::optional<Result<Words>>& outcome() const { return outcome_; }

 private:
  void await_answer() {
    silence_.after(kSilenceLimit, [this] { outcome_ = fail("the node does not answer"); });
  }

  void on_message(std::string_view bytes) {
    pb::StreamReply reply;
    if (!parse_message(bytes, reply) || !reply.has_output()) return;
    const Output& output = reply.output();
    auto& question = *request_.mutable_read_output();
    if (output.offset() != question.offset()) decoder_ = FrameDecoder();
    decoder_.feed(output.data());
    for (auto frame = decoder_.next(); frame && *frame; frame = decoder_.next()) {
      const auto record = parse_record(**frame);
      if (record && record->rank == rank_) text_ += record->text;
    }
    text_.erase(0, text_.size() - std::min(text_.size(), kKeptBytes));
    if (output.state() == Output::UNKNOWN_ATTEMPT) {
      outcome_ = fail("it is no longer kept");
    } else if (output.state() != Output::MORE) {
      outcome_ = last_lines_of(text_);
    } else {
      question.clear_tail();
      question.set_offset(output.offset() + output.data().size());
      dialer_.send(request_);
      await_answer();
    }
  }

  std::uint32_t rank_;
  pb::StreamRequest request_;
  FrameDecoder decoder_;
  std::string text_;
  std::optional<Result<Words>> outcome_;
  Timer silence_;
  Dialer dialer_;
};

}  // namespace

Result<Words> fetch_last_lines(Session& session, AttemptId attempt, const Witness& witness) {
  TailReader reader(session, witness.node, attempt, witness.rank);
  return session.run_until([&] { return reader.outcome().has_value(); }).and_then([&] {
    return *reader.outcome();
  });
}

}  // namespace sc
