// Offers standard input to the job, and takes from it only what the job reads.
#pragma once

#include "score/client/console.hpp"
#include "score/output/input_window.hpp"
#include "score/output/standard_input.hpp"
#include "score/terminal/raw_terminal.hpp"

namespace sc {

class InputFeed {
 public:
  struct Options {
    std::uint64_t sender = 0;   // As pb::Input describes it.
    bool has_terminal = false;  // The rank has one, so it gets each key as it is typed.
    Callback on_escape;         // It is called for Ctrl-], the one key that the rank does not get.
  };

  InputFeed(EventLoop& loop, Console& console, Options options)
      : console_(console), options_(std::move(options)), retry_(loop), reader_(loop) {}

  // Directs the input to this attempt, and starts reading. `rank` is needed only to choose among terminals.
  // `on_input` is called when there is more to send.
  void begin_attempt(AttemptId attempt, std::optional<std::uint32_t> rank, Callback on_input);
  void on_taken(std::uint64_t offset);
  void rewind();
  std::optional<pb::Input> take_unsent();

  bool has_terminal() const { return options_.has_terminal; }
  // The keyboard is the rank's only while that runs, so that Ctrl-C still works on a job that waits.
  void lend_terminal();
  void give_terminal_back();
  // Stops reading for good, because someone else has attached.
  void on_replaced();
  bool is_replaced() const { return is_replaced_; }
  // Returns whether Ctrl-C was typed to this attempt a short while ago.
  bool has_interrupted(AttemptId attempt) const;

 private:
  void read_more();
  void on_read(Result<std::string> data);

  Console& console_;
  Options options_;
  std::shared_ptr<const StandardInput> input_ = std::make_shared<StandardInput>();
  InputWindow window_;
  AttemptId attempt_{};
  std::optional<std::uint32_t> rank_;
  Callback on_input_;
  std::optional<RawTerminal> terminal_;
  std::optional<TimePoint> interrupted_at_;
  bool reading_ = false;
  bool has_read_any_ = false;
  bool is_announced_ = false;
  bool is_replaced_ = false;
  Timer retry_;
  Worker reader_;
};

}  // namespace sc
