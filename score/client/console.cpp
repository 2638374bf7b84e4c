#include "score/client/console.hpp"

#include "libbase/text/text.hpp"
#include "libbase/text/units.hpp"
#include "score/client/report.hpp"

namespace sc {
namespace {

// This is enough to keep the writer busy while the next piece is fetched.
constexpr std::size_t kSmallBacklog = kMiB;
constexpr std::size_t kMaxWaitingNotes = 1000;

struct Written {
  Result<> output;
  Result<> errors;
};

Written write_pieces(const OutputPieces& pieces, const Fd* file) {
  Written written;
  for (const auto& piece : pieces) {
    if (piece.is_error && file == nullptr) {
      if (auto done = write_all(STDERR_FILENO, piece.text); !done) written.errors = std::move(done);
    } else if (written.output) {
      written.output = write_all(file != nullptr ? file->get() : STDOUT_FILENO, piece.text);
    }
  }
  return written;
}

}  // namespace

void Console::write(OutputPieces pieces) {
  if (!pieces.empty()) enqueue(std::move(pieces), 0);
}

void Console::note(std::string_view message) {
  if (waiting_notes_ < kMaxWaitingNotes)
    enqueue({{true, (error_line_open_ ? "\n" : "") + note_line(message)}}, 1);
}

bool Console::has_room() const { return backlog_ < kSmallBacklog; }

void Console::enqueue(OutputPieces pieces, std::size_t notes) {
  std::size_t bytes = 0;
  for (auto& piece : pieces) {
    if (piece.is_error && is_raw_) piece.text = replace_all(std::move(piece.text), "\n", "\r\n");
    bytes += piece.text.size();
    // A rank's terminal has only one stream, so there a prompt is in the way of a note too.
    if ((piece.is_error || is_raw_) && !file_) error_line_open_ = !piece.text.ends_with('\n');
  }
  backlog_ += bytes;
  waiting_notes_ += notes;
  const std::shared_ptr<const Fd> file = notes == 0 ? file_ : nullptr;
  writer_.run([pieces = std::move(pieces), file] { return write_pieces(pieces, file.get()); },
              [this, bytes, notes](const Written& written) {
                backlog_ -= bytes;
                waiting_notes_ -= notes;
                if (!written.output && !failure_) failure_ = written.output.error();
                if (!written.errors && notes == 0) lost_errors_ = true;
                if (on_progress_) on_progress_();
              });
}

}  // namespace sc
