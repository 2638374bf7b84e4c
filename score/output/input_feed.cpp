#include "score/output/input_feed.hpp"

#include "libbase/os/pty.hpp"
#include "libbase/time/clock.hpp"

namespace sc {
namespace {

constexpr Duration kForegroundPoll = 250ms;
constexpr char kInterruptKey = 0x03;
constexpr char kEscapeKey = 0x1d;
// A program may take this long over its exit after Ctrl-C, as when it saves a checkpoint first.
constexpr Duration kInterruptMemory = 1min;

}  // namespace

void InputFeed::begin_attempt(AttemptId attempt, std::optional<std::uint32_t> rank, Callback on_input) {
  window_.begin_attempt(attempt);
  attempt_ = attempt;
  rank_ = rank;
  is_announced_ = false;
  interrupted_at_.reset();
  on_input_ = std::move(on_input);
  read_more();
}

void InputFeed::on_taken(std::uint64_t offset) {
  input_->consume(window_.on_taken(offset));
  read_more();
}

void InputFeed::rewind() {
  window_.rewind();
  is_announced_ = false;
}

std::optional<pb::Input> InputFeed::take_unsent() {
  if (is_replaced_) return {};
  // A keeper holds a detached job's input open once it has heard of a sender, even one with nothing to say yet.
  auto input = window_.take_unsent(options_.sender != 0 && !is_announced_);
  if (!input) return {};
  is_announced_ = true;
  input->set_sender(options_.sender);
  if (rank_) input->set_rank(*rank_);
  return input;
}

void InputFeed::lend_terminal() {
  if (!options_.has_terminal || is_replaced_ || (terminal_ && terminal_->is_raw())) return;
  console_.set_raw(terminal_.emplace().is_raw());
}

void InputFeed::give_terminal_back() {
  terminal_.reset();
  console_.set_raw(false);
}

void InputFeed::on_replaced() {
  if (is_replaced_) return;
  is_replaced_ = true;
  give_terminal_back();
  console_.note("another `score attach` has taken the job's input over; its output still comes here");
}

bool InputFeed::has_interrupted(AttemptId attempt) const {
  return attempt == attempt_ && interrupted_at_ && boot_now() < *interrupted_at_ + kInterruptMemory;
}

void InputFeed::read_more() {
  // Ctrl-] must be seen even if the node takes nothing. A terminal cannot be peeked at, so nothing is read
  // twice.
  const bool reads_keys = options_.has_terminal && isatty(STDIN_FILENO) != 0;
  if (reading_ || is_replaced_ || !(reads_keys ? window_.has_room() : window_.wants_more())) return;
  reading_ = true;
  reader_.run([input = input_] { return input->peek(InputWindow::kBytes); },
              [this](Result<std::string> data) { on_read(std::move(data)); });
}

void InputFeed::on_read(Result<std::string> data) {
  reading_ = false;
  const bool is_keyboard = isatty(STDIN_FILENO) != 0;
  // A process in the background cannot read its terminal, so it tries again until it is in the foreground.
  if (!data && data.error().code == EIO && is_keyboard)
    return retry_.after(kForegroundPoll, [this] { read_more(); });
  // EBADF is how nohup says that there is no input.
  if (!data && data.error().code != EBADF) console_.note(data.error().message + "; the job's input ends here");
  // Ctrl-D, typed while the job waited, is only a key for a rank's terminal. A terminal that has gone is no
  // keyboard.
  if (data && data->empty() && options_.has_terminal && is_keyboard) data = std::string(1, kEndOfInputKey);
  if (!data || data->empty()) {
    // Attaching from a script or from cron must not end the input of a job that waits for a person.
    if (options_.sender != 0 && !has_read_any_ && !is_keyboard) {
      reading_ = true;
      return;
    }
    window_.end();
  } else if (options_.has_terminal && is_keyboard && data->find(kEscapeKey) != std::string::npos) {
    options_.on_escape();
  } else {
    has_read_any_ = true;
    if (options_.has_terminal && is_keyboard && data->find(kInterruptKey) != std::string::npos)
      interrupted_at_ = boot_now();
    window_.add(*data);
  }
  on_input_();
  read_more();
}

}  // namespace sc
