// Pulls the output of one attempt from one node, and carries standard input the other way.
#pragma once

#include "libcomm/proto/status.pb.h"
#include "score/client/session.hpp"
#include "score/output/input_feed.hpp"
#include "score/output/stream_terms.hpp"

namespace sc {

struct StreamSource {
  AttemptId attempt{};
  std::uint32_t attempt_number = 0;
  int position = 0;  // among the attempt's shares
  std::string node;
  bool follow = false;
  bool as_owner = false;
};

class NodeStream {
 public:
  struct Handlers {
    Callback on_unreachable;                 // every few seconds that it lasts, while the attempt runs
    std::function<void(bool whole)> on_end;  // the last call; it may destroy the stream
  };

  NodeStream(Session& session, OutputFormatter& formatter, StreamSource source, Handlers handlers);

  const StreamSource& source() const { return source_; }
  const ShareState& share() const { return share_; }
  const StreamTerms& terms() const { return terms_; }
  bool has_had_contact() const { return has_had_contact_; }
  // Why the node cannot be reached, and what to do about it.
  std::string describe_trouble() const;
  void update(const ShareState& share, const StreamTerms& terms);
  // Asks for more, if it was waiting for the console and that has room.
  void resume();
  // Null stops it.
  void carry_input(InputFeed* input);

 private:
  enum class State : std::uint8_t { kAsking, kAwaitingRoom, kAwaitingAttempt };

  void ask();
  void ask_and_resend();
  void resend_input();
  void send_input();
  void watch_silence(unsigned silent_checks = 0);
  void on_silence();
  // The node will send no more. `remark` says why, unless nothing is known to be missing.
  void end_unanswered(std::string_view remark);
  void on_trouble(const Error& error);
  void watch_absence();
  void on_message(std::string_view bytes);
  void on_output(const pb::StreamReply::Output& output);
  void on_unknown_attempt();
  Result<> print(std::string_view data);
  void end(bool whole, std::string_view remark = {});
  std::string describe() const;

  Console& console_;
  OutputFormatter& formatter_;
  StreamSource source_;
  Handlers handlers_;
  ShareState share_;
  StreamTerms terms_;
  State state_ = State::kAsking;
  std::uint64_t offset_ = 0;
  FrameDecoder decoder_;
  bool asked_after_close_ = false;
  bool has_had_contact_ = false;
  bool followed_live_ = false;  // the attempt was still running when we began to follow it
  bool has_gap_ = false;
  unsigned retries_ = 0;
  InputFeed* input_ = nullptr;
  std::optional<Error> trouble_;
  Timer retry_;
  Timer silence_;
  Timer unreachable_;
  Dialer dialer_;
  Lifetime lifetime_;
};

}  // namespace sc
