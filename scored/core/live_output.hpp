// The output that keepers have handed over and that its reader has not yet taken. It knows no socket or clock.
#pragma once

#include <map>
#include <optional>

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
    bool is_complete = false;  // the attempt's output ends at unread.end()
    bool is_active = true;     // its keeper still runs
    bool runs_free = false;    // nothing waits for the reader
    TimePoint unattended_since = kNever;
  };

  // Tells a keeper that it need not hold the output before this offset.
  struct Receipt {
    AttemptId attempt{};
    std::uint64_t offset = 0;

    bool operator==(const Receipt&) const = default;
  };

  void on_piece(const pb::OutputPiece& piece, bool has_reader, TimePoint now);
  // The job's reader asks for this offset, and so has all that came before it.
  void on_read(AttemptId attempt, std::uint64_t offset);
  void on_reader_gone(AttemptId attempt, TimePoint now);
  void on_keeper_gone(AttemptId attempt);

  // Lets go of what no reader has come for in time, or what ended attempts hold beyond the bound.
  std::vector<Receipt> step(TimePoint now);
  TimePoint next_deadline() const;
  const Stream* find(AttemptId attempt) const;

 private:
  void bound_ended_streams();

  std::map<AttemptId, Stream> streams_;
  std::deque<AttemptId> ended_;  // the oldest first
};

}  // namespace sc
