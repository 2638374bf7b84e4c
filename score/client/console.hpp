// Writes the job's output and score's own notes, in order, on a thread of its own. A reader that stalls
// therefore stalls only the output, and standard output never has to be made non-blocking.
#pragma once

#include <optional>

#include "libcomm/loop/worker.hpp"
#include "score/client/output_formatter.hpp"

namespace sc {

class Console {
 public:
  explicit Console(EventLoop& loop) : writer_(loop) {}

  // From now on both of the job's streams go to this file. Notes still go to standard error.
  void redirect(Fd file) { file_ = std::make_shared<Fd>(std::move(file)); }
  // The caller fetches no more while has_room() is false: that is the queue's bound.
  void write(OutputPieces pieces);
  // Dropped if too many are already waiting.
  void note(std::string_view message);

  bool has_room() const;
  bool idle() const { return backlog_ == 0; }
  // Called after each write has ended.
  void on_progress(Callback callback) { on_progress_ = std::move(callback); }
  // The first failed write to standard output.
  const std::optional<Error>& failure() const { return failure_; }
  // Whether standard error refused some of the job's. The job goes on, as its results may still arrive.
  bool lost_errors() const { return lost_errors_; }

 private:
  void enqueue(OutputPieces pieces, std::size_t notes);

  std::shared_ptr<const Fd> file_;
  bool lost_errors_ = false;
  std::size_t backlog_ = 0;
  std::size_t waiting_notes_ = 0;
  bool error_line_open_ = false;
  std::optional<Error> failure_;
  Callback on_progress_;
  Worker writer_;
};

}  // namespace sc
