#include "score/output/input_feed.hpp"

namespace sc {
namespace {

constexpr Duration kForegroundPoll = 250ms;

}  // namespace

void InputFeed::begin_attempt(AttemptId attempt, Callback on_input) {
  window_.begin_attempt(attempt);
  on_input_ = std::move(on_input);
  read_more();
}

void InputFeed::on_taken(std::uint64_t offset) {
  input_->consume(window_.on_taken(offset));
  read_more();
}

void InputFeed::read_more() {
  if (!window_.wants_more() || reading_) return;
  reading_ = true;
  reader_.run([input = input_] { return input->peek(InputWindow::kBytes); },
              [this](const Result<std::string>& data) { on_read(data); });
}

void InputFeed::on_read(const Result<std::string>& data) {
  reading_ = false;
  // A process in the background cannot read its terminal, so it tries again until it is in the foreground.
  if (!data && data.error().code == EIO && isatty(STDIN_FILENO) != 0) {
    return retry_.after(kForegroundPoll, [this] { read_more(); });
  }
  // EBADF is how nohup says that there is no input.
  if (!data && data.error().code != EBADF) console_.note(data.error().message + "; the job's input ends here");
  if (data && !data->empty()) {
    window_.add(*data);
  } else {
    window_.end();
  }
  on_input_();
  read_more();
}

}  // namespace sc
