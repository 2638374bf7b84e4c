#include "scored/copier/keeper_line.hpp"

#include "libcomm/job/job_spec.hpp"
#include "scored/keeper/loop/poll_set.hpp"

namespace sc {

void KeeperLine::receive() {
  if (!received_) return;
  received_ = link_.receive([this](std::string_view bytes) {
    pb::ToCopier message;
    if (!parse_message(bytes, message)) return;
    frozen_time_ = std::max(frozen_time_, Duration(message.frozen_time()));
    inbox_.push_back(std::move(message));
  });
}

// The keeper reports a freeze before the thaw, so none that came before the reading is missed.
TimePoint KeeperLine::now() {
  while (true) {
    const Duration known = frozen_time_;
    const TimePoint reading = boot_now();
    receive();
    // A freeze that is news may have come after the reading.
    if (frozen_time_ == known) return reading - known;
  }
}

Result<> KeeperLine::wait(TimePoint deadline, int other) {
  PollSet ready;
  ready.add(socket_, POLLIN, [this] { receive(); });
  ready.add(other, POLLIN, [] {});
  if (inbox_.empty() && received_)
    ready.wait(deadline == kNever || deadline == TimePoint() ? deadline : deadline + frozen_time_);
  for (const pb::ToCopier& message : std::exchange(inbox_, {})) {
    if (message.has_start()) start_ = message.start();
    if (message.has_orders()) orders_ = message.orders();
    must_look_ = must_look_ || message.look();
    must_finish_ = must_finish_ || message.finish() || message.finish_if_unchanged();
    were_ranks_interrupted_ = were_ranks_interrupted_ || message.finish_if_unchanged();
  }
  return received_;
}

void KeeperLine::publish() {
  if (same_message(report_, published_.report())) return;
  *published_.mutable_report() = report_;
  send(published_);
}

void KeeperLine::show_progress(const CopyProgress& progress) {
  const TimePoint now = boot_now();
  if (progress_due_ == kNever) progress_due_ = now + 1s;
  if (now < progress_due_) return;
  progress_due_ = now + 1s;
  report_.set_bytes_done(std::min(progress.done, progress.total));
  report_.set_bytes_total(progress.total);
  if (!report_.is_restored()) report_.set_epoch(report_.epoch() + 1);
  publish();
}

void KeeperLine::end_progress() {
  progress_due_ = kNever;
  report_.clear_bytes_done();
  report_.clear_bytes_total();
}

void KeeperLine::note(const std::string& text) const {
  pb::FromCopier message;
  message.set_note(text);
  send(message);
}

// If the keeper has gone, the next wait() says so.
void KeeperLine::send(const pb::FromCopier& message) const { (void)write_all(socket_, encode_frame(message)); }

}  // namespace sc
