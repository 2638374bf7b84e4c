// The part of the keeper's core that steers sccopy, which runs beside the ranks of a job with --send or --keep.
//
// What the ranks leave is kept only if they have all ended well. After a stop signal that is not enough: a rank
// may exit with 0 from its handler in the middle of a save. So sccopy looks at the folders just before the
// signal, and what follows is kept only if no save was under way.
//
// A preemption is nobody's wish, so it takes more care. The signal waits a little for a save to end. And if the
// ranks then die of it, what they had saved before is kept, provided that they have not touched it since.
#pragma once

#include <optional>

#include "libbase/time/time.hpp"

namespace sc {

// Ranks that have ended well within their grace get this much more time for the copy of what they have saved.
inline constexpr Duration kFinalCopyGrace = 10min;
// The stop signal of a preemption waits this long at most for the kept folders to be quiet.
inline constexpr Duration kSavePatience = 3s;

class CopierSteps {
 public:
  enum class Step : std::uint8_t { kStart, kLook, kFinish, kFinishIfUnchanged, kKill };

  // How the attempt stands on this node.
  struct Ranks {
    bool are_stopping = false;
    bool are_frozen = false;
    bool are_preempted = false;
    bool take_turns = false;
    bool have_ended = false;      // They have ended, well or not, or will never start.
    bool have_succeeded = false;  // All of them have run, and have exited with 0.
  };

  void require() { stage_ = Stage::kDue; }
  void on_looked(bool is_settled) {
    if (signal_held_until_ != kNever) may_be_torn_ = !is_settled;
    signal_held_until_ = kNever;
  }
  void on_exit() { *this = {}; }

  bool is_running() const { return stage_ > Stage::kDue; }
  // Returns whether its death would be news.
  bool is_needed() const { return is_running() && stage_ != Stage::kKilled; }
  bool is_finishing() const { return stage_ == Stage::kFinishing; }
  bool holds_stop_signal() const { return signal_held_until_ != kNever; }
  TimePoint next_deadline() const { return signal_held_until_; }

  std::optional<Step> next(const Ranks& ranks, TimePoint now) {
    if (now >= signal_held_until_) signal_held_until_ = kNever;
    if (stage_ == Stage::kDue && !ranks.are_stopping && !ranks.are_frozen)
      return enter(Stage::kRunning, Step::kStart);
    if (stage_ != Stage::kRunning && stage_ != Stage::kStopping) return {};
    if (ranks.have_ended) {
      // Ranks that have come to their end before the signal have finished whatever they were saving.
      if (holds_stop_signal() && ranks.have_succeeded) may_be_torn_ = false;
      signal_held_until_ = kNever;
      if (ranks.have_succeeded && !may_be_torn_) return enter(Stage::kFinishing, Step::kFinish);
      if (ranks.are_preempted && stage_ == Stage::kStopping && !may_be_torn_)
        return enter(Stage::kFinishing, Step::kFinishIfUnchanged);
      return enter(Stage::kKilled, Step::kKill);
    }
    if (stage_ == Stage::kStopping || !ranks.are_stopping) return {};
    may_be_torn_ = true;
    stage_ = Stage::kStopping;
    // It is frozen with the ranks, and cannot look. Ranks that their owner has paused get the signal first.
    if (ranks.are_frozen && !ranks.are_preempted && !ranks.take_turns) return {};
    signal_held_until_ = now + (ranks.are_preempted ? kSavePatience : kLookLimit);
    return Step::kLook;
  }

 private:
  enum class Stage : std::uint8_t { kNone, kDue, kRunning, kStopping, kFinishing, kKilled };
  static constexpr Duration kLookLimit = 500ms;

  Step enter(Stage stage, Step step) {
    stage_ = stage;
    return step;
  }

  Stage stage_ = Stage::kNone;
  TimePoint signal_held_until_ = kNever;
  bool may_be_torn_ = false;
};

}  // namespace sc
