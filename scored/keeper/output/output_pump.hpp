// Moves the ranks' output from their pipes to the spool and, if the job has a reader, to scored. It has its own
// thread, so no amount of output keeps the keeper from its lease.
#pragma once

#include <atomic>
#include <thread>
#include <vector>

#include "libbase/text/line_pattern.hpp"
#include "scored/keeper/output/line_assembler.hpp"
#include "scored/keeper/output/output_feed.hpp"
#include "scored/keeper/output/spool_thread.hpp"

namespace sc {

class OutputPump {
 public:
  struct Source {
    Fd pipe;
    LineAssembler lines;
    std::optional<LinePattern> progress_pattern;
  };

  // If the job has a reader, the pump stays a short way ahead of on_read(), and so slows the ranks to the
  // reader's pace.
  OutputPump(std::vector<Source> sources, const Path& state_folder, const pb::Launch& launch);
  // Passes on what the pipes still hold, reader or not. Call it when the ranks are gone.
  ~OutputPump();

  void on_read(std::uint64_t offset);
  // Up to here, scored finds the output in the spool, or not at all. The rest is on its way. A record starts
  // here.
  std::uint64_t written() const { return std::min<std::uint64_t>(spool_.done(), held_from_); }
  // Grows with any output, or where there is a pattern, with a line that matches.
  std::uint64_t progress_count() const { return progress_count_; }
  // Whether the pipes are left unread until the reader or the disk catches up.
  bool holds_ranks_up() const { return holds_ranks_up_; }
  // Rings when one of those three has changed.
  const Doorbell& progress() const { return progress_; }

 private:
  void run();
  void run_once();
  void finish();
  // When a disk that has stopped answering no longer holds the reader's output back.
  TimePoint disk_given_up_at() const;
  // Returns the number of bytes read.
  std::size_t pump(Source& source);
  void pass_on();

  std::vector<Source> sources_;
  bool has_reader_;
  Doorbell wake_;
  Doorbell progress_;
  std::string records_;
  std::vector<char> buffer_;
  std::uint64_t end_ = 0;
  std::atomic<std::uint64_t> read_;
  std::atomic<std::uint64_t> held_from_;  // where the feed's memory starts
  std::atomic<std::uint64_t> progress_count_ = 0;
  std::atomic<bool> holds_ranks_up_ = false;
  std::atomic<bool> finishing_ = false;
  OutputFeed feed_;
  SpoolThread spool_;
  std::thread thread_;
};

}  // namespace sc
