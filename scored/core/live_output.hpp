// Holds the output that keepers have handed to scored until the job's reader has taken it, and decides when to
// stop waiting for a reader that is away.
#pragma once

#include <deque>
#include <map>
#include <vector>

#include "libbase/ids.hpp"
#include "libbase/time/time.hpp"
#include "scored/attempt/keeper.pb.h"
#include "scored/attempt/output_buffer.hpp"

namespace sc {

// A job whose reader stays away this long runs on without it, and the reader must catch up from the spool.
inline constexpr Duration kReaderAbsence = 30s;

class LiveOutput {
 public:
  struct Stream {
    std::string owner;
    OutputBuffer unread;
    bool is_complete = false;  // The attempt's output ends at unread.end().
    bool is_active = true;     // The attempt's keeper still runs.
    bool runs_free = false;    // The reader has stayed away too long, so no output is held for it.
    bool has_had_reader = false;
    TimePoint unattended_since = kNever;
  };

  // Tells a keeper that it need not hold the output before this offset.
  struct Receipt {
    AttemptId attempt{};
    std::uint64_t offset = 0;

    bool operator==(const Receipt&) const = default;
  };

  void on_piece(const pb::OutputPiece& piece, bool has_reader, TimePoint now);
  // Notes that the job's reader has asked for this offset, and so has all that came before it.
  void on_read(AttemptId attempt, std::uint64_t offset);
  void on_reader_gone(AttemptId attempt, TimePoint now);
  void on_keeper_gone(AttemptId attempt);

  // Drops the output that no reader has come for in time, and returns what to tell the keepers.
  std::vector<Receipt> step(TimePoint now);
  TimePoint next_deadline() const;
  // Returns whether an attempt has ended with output that no reader has come for yet, and that is too long to
  // have gone through the watcher.
  bool awaits_first_reader() const;
  // Returns null for an attempt of which no output is held.
  const Stream* find(AttemptId attempt) const;

 private:
  void bound_ended_streams();

  std::map<AttemptId, Stream> streams_;
  std::deque<AttemptId> ended_;  // The oldest comes first.
};

}  // namespace sc
