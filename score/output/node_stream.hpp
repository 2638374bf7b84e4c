// Pulls the output of one attempt from one node, and carries standard input the other way.
#pragma once

#include "score/client/session.hpp"
#include "score/output/input_feed.hpp"
#include "score/output/output_tail.hpp"
#include "score/output/wait_policy.hpp"

namespace sc {

// Where the records of a stream go.
struct StreamSink {
  OutputFormatter* formatter = nullptr;
  const OutputChoice* choice = nullptr;
  OutputTail* tail = nullptr;  // If it is set, it gets the last lines at the end, and nothing is printed.
};

class NodeStream {
 public:
  struct Handlers {
    Callback on_unreachable;                 // It repeats every few seconds while the attempt runs.
    Callback on_long_output;                 // The output has become too long to travel with the job's end.
    std::function<void(bool whole)> on_end;  // It comes last, and may destroy the stream.
  };

  NodeStream(Session& session, StreamSource source, StreamSink sink, Handlers handlers);

  const StreamSource& source() const { return source_; }
  const RowState& row() const { return row_; }
  const WaitPolicy& policy() const { return policy_; }
  bool has_had_contact() const { return has_had_contact_; }
  // Says why the node cannot be reached, and what to do about it.
  std::string describe_trouble() const;
  // Calls the node after this delay, unless that was due sooner or the attempt closes first. If the watcher
  // then brings all the output with the job's end, the node is never called.
  void call_within(Duration delay);
  void update(const RowState& row, const WaitPolicy& policy);
  // Asks for more output, if the stream was waiting for room in the console and there is some.
  void resume();
  // Sends this input to the node, or stops sending if it is null.
  void carry_input(InputFeed* input, std::optional<std::uint32_t> rank = {});
  void send_window();

 private:
  enum class State : std::uint8_t { kAsking, kAwaitingRoom, kAwaitingAttempt };
  // The part of the output in which the lines of a tail are sought.
  struct Window {
    std::uint64_t bytes = 0;
    LastLines lines;
    std::optional<std::uint64_t> start;  // The node's first answer says where it is.
    bool has_gap = false;                // The lines are those after a part that the node has dropped.
  };

  void on_attempt_closed();
  void call_node();
  void send(const pb::StreamRequest& request);
  void on_open();
  void ask();
  void ask_and_resend();
  void send_input();
  void steer_terminal();
  // Prints what the watcher holds of the output, in place of a node that has given none. Returns it, or null if
  // there is none.
  const pb::LastRecords* print_last_records();
  void watch_silence(unsigned silent_checks = 0);
  void on_silence();
  // Ends a stream whose node will send no more. `remark` is printed if output is known to be missing.
  void end_unanswered(std::string_view remark);
  void on_trouble(const Error& error);
  void watch_absence();
  void on_message(std::string_view bytes);
  void on_output(const pb::StreamReply::Output& output);
  void skip_to(std::uint64_t offset);
  void on_read_through();
  void on_unknown_attempt();
  Result<> print(std::string_view data);
  void end(bool whole, std::string_view remark = {});
  std::string describe() const;

  Session& session_;
  Console& console_;
  StreamSource source_;
  StreamSink sink_;
  Handlers handlers_;
  RowState row_;
  WaitPolicy policy_;
  State state_ = State::kAsking;
  std::uint64_t offset_;
  std::uint64_t decoded_to_;  // The end of the last whole record.
  std::optional<Window> window_;
  FrameDecoder decoder_;
  bool asked_after_close_ = false;
  bool has_had_contact_ = false;
  bool followed_live_ = false;  // The attempt was still running when we began to follow it.
  bool has_gap_ = false;
  unsigned retries_ = 0;
  InputFeed* input_ = nullptr;
  std::optional<Error> trouble_;
  Timer retry_;
  Timer silence_;
  Timer unreachable_;
  Timer call_;
  TimePoint call_at_ = kNever;
  std::unique_ptr<Dialer> dialer_;  // It is null until the node is called.
  Lifetime lifetime_;
};

}  // namespace sc
