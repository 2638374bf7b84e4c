// Writes the job's output and score's own notes, in order, on a thread of its own. A reader that stalls
// therefore stalls only the output, and standard output never has to be made non-blocking.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "libcomm/loop/worker.hpp"

namespace sc {

// A run of bytes for standard output or standard error. The text is never empty.
struct OutputPiece {
  bool is_error = false;
  std::string text;

  bool operator==(const OutputPiece&) const = default;
};
using OutputPieces = std::vector<OutputPiece>;

class Console {
 public:
  explicit Console(EventLoop& loop) : writer_(loop) {}

  // Sends both of the job's streams to this file. Notes still go to standard error.
  void redirect(Fd file) { file_ = std::make_shared<Fd>(std::move(file)); }
  // While the terminal is raw, a note must bring its own carriage return.
  void set_raw(bool is_raw) { is_raw_ = is_raw; }
  // Queues the pieces. The caller bounds the queue, by fetching no more output while has_room() is false.
  void write(OutputPieces pieces);
  // Queues a note for standard error, or drops it if too many are already waiting.
  void note(std::string_view message);

  bool has_room() const;
  bool idle() const { return backlog_ == 0; }
  // Sets a callback for the end of each write.
  void on_progress(Callback callback) { on_progress_ = std::move(callback); }
  // Returns the error of the first failed write to standard output.
  const std::optional<Error>& failure() const { return failure_; }
  // Returns whether some of the job's standard error could not be written. The job goes on in that case, since
  // its results may still arrive.
  bool lost_errors() const { return lost_errors_; }

 private:
  void enqueue(OutputPieces pieces, std::size_t notes);

  std::shared_ptr<const Fd> file_;
  bool is_raw_ = false;
  bool lost_errors_ = false;
  std::size_t backlog_ = 0;
  std::size_t waiting_notes_ = 0;
  bool error_line_open_ = false;
  std::optional<Error> failure_;
  Callback on_progress_;
  Worker writer_;
};

}  // namespace sc
