// Moves the ranks' output from their pipes to the spool and, if the job has a reader, to scored. It has its own
// thread, so that no amount of output keeps the keeper from enforcing its lease.
#pragma once

#include <algorithm>
#include <atomic>
#include <latch>
#include <mutex>
#include <thread>
#include <vector>

#include "libbase/text/line_pattern.hpp"
#include "libcomm/job/roles.hpp"
#include "scored/keeper/output/line_assembler.hpp"
#include "scored/keeper/output/output_end.hpp"
#include "scored/keeper/output/output_feed.hpp"
#include "scored/keeper/output/spool_thread.hpp"

namespace sc {

class OutputPump {
 public:
  struct Source {
    Fd pipe;
    LineAssembler lines;
    std::optional<LinePattern> progress_pattern;
    std::optional<LinePattern> ready_pattern;  // It is dropped once it has matched.
    std::uint32_t seat = 0;
    std::uint32_t local_rank = 0;
    bool is_busy = false;
  };

  // If the job has a reader, the pump stays a short way ahead of on_read(), and so slows the ranks to the
  // reader's pace.
  OutputPump(std::vector<Source> sources, const Path& state_folder, const pb::Launch& launch);
  // Waits until the disk and scored have the rest of the output.
  ~OutputPump();

  // Passes on what the pipes still hold, without waiting for the reader or the disk. The ranks must be gone by
  // then. Returns all of an attached job's output if it is short. Or else it returns the end of the output if
  // the watchers lack it, unless the attempt was brief and has not failed.
  std::optional<pb::LastRecords> drain(bool has_failed);

  // The next attempt or task may begin before this thread has had a CPU. What it reads from now on is dated
  // now, so that it still comes before their lines.
  void on_ranks_gone(WallTime now) { latest_time_ = std::min(latest_time_.load(), now); }
  // Notes that the reader has everything before `offset`.
  void on_read(std::uint64_t offset);
  // Returns the offset before which scored finds the output in the spool or nowhere. Later output is still on
  // its way. A record starts at this offset.
  std::uint64_t written() const { return std::min<std::uint64_t>(spool_.done(), held_from_); }
  // Returns a count that grows with any output of the seat or, if it has a progress pattern, with each match.
  std::uint64_t progress_count(std::uint32_t seat) const { return progress_counts_[seat]; }
  bool has_ready_line(std::uint32_t local_rank) const { return has_ready_line_[local_rank]; }
  // Returns whether the pipes are left unread until the reader or the disk catches up.
  bool holds_ranks_up() const { return holds_ranks_up_; }
  // Returns the end of the output, each time that it should go to the watchers.
  std::optional<pb::LastRecords> take_last_records();
  // Returns a doorbell that rings when one of the values above has changed.
  const Doorbell& progress() const { return progress_; }

 private:
  void run();
  void run_once();
  void finish();
  // Returns the time from which a stalled disk no longer holds the reader's output back.
  TimePoint disk_given_up_at() const;
  // Reads once from the source, passes on the finished lines, and returns the number of bytes read.
  std::size_t pump(Source& source);
  void pass_on();
  void hand_over_last_records();

  std::vector<Source> sources_;
  bool has_reader_;
  Doorbell wake_;
  Doorbell progress_;
  std::string records_;
  std::vector<char> buffer_;
  std::uint64_t end_ = 0;
  std::atomic<std::uint64_t> read_;
  std::atomic<std::uint64_t> held_from_;  // The offset at which the feed's memory starts.
  std::array<std::atomic<std::uint64_t>, kMaxRoles + 1>
      progress_counts_{};  // The last is for the keeper's notes.
  std::vector<std::atomic<bool>> has_ready_line_;
  std::atomic<bool> holds_ranks_up_ = false;
  std::atomic<bool> finishing_ = false;
  std::latch drained_{1};
  std::atomic<WallTime> latest_time_ = WallTime::max();
  OutputEnd last_;
  std::mutex last_mutex_;  // Guards the next member.
  std::optional<pb::LastRecords> last_records_;
  OutputFeed feed_;
  SpoolThread spool_;
  std::thread thread_;
};

}  // namespace sc
