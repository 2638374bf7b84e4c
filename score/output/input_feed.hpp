// Offers standard input to the job, and takes from it only what the job reads.
#pragma once

#include "score/client/console.hpp"
#include "score/output/input_window.hpp"
#include "score/output/standard_input.hpp"

namespace sc {

class InputFeed {
 public:
  InputFeed(EventLoop& loop, Console& console) : console_(console), retry_(loop), reader_(loop) {}

  // Directs the input to this attempt, and starts reading. `on_input` is called when there is more to send.
  void begin_attempt(AttemptId attempt, Callback on_input);
  void on_taken(std::uint64_t offset);
  void rewind() { window_.rewind(); }
  std::optional<pb::Input> take_unsent() { return window_.take_unsent(); }

 private:
  void read_more();
  void on_read(const Result<std::string>& data);

  Console& console_;
  std::shared_ptr<const StandardInput> input_ = std::make_shared<StandardInput>();
  InputWindow window_;
  Callback on_input_;
  bool reading_ = false;
  Timer retry_;
  Worker reader_;
};

}  // namespace sc
