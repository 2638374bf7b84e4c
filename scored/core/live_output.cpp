#include "scored/core/live_output.hpp"

#include <algorithm>
#include <ranges>

#include "libcomm/job/output_record.hpp"

namespace sc {
namespace {

// Ended attempts together hold at most this much. The spool has the same output, unless its disk has failed.
constexpr std::uint64_t kMostEndedBytes = 64 * kMiB;
// An ended stream is worth keeping even without its bytes, because it still says where the output ends.
constexpr std::size_t kMostEndedStreams = 256;

}  // namespace

void LiveOutput::on_piece(const pb::OutputPiece& piece, bool has_reader, TimePoint now) {
  const auto [entry, is_new] = streams_.try_emplace(AttemptId{piece.attempt_id()});
  Stream& stream = entry->second;
  if (is_new && !has_reader) stream.unattended_since = now;
  stream.has_had_reader = stream.has_had_reader || has_reader;
  stream.owner = piece.owner();
  if (piece.offset() != stream.unread.end()) stream.unread.restart_at(piece.offset());
  stream.unread.append(piece.data());
  stream.is_complete = piece.is_last();
}

void LiveOutput::on_read(AttemptId attempt, std::uint64_t offset) {
  const auto found = streams_.find(attempt);
  if (found == streams_.end()) return;
  found->second.unread.drop_before(offset);
  found->second.unattended_since = kNever;
  found->second.runs_free = false;
  found->second.has_had_reader = true;
}

void LiveOutput::on_reader_gone(AttemptId attempt, TimePoint now) {
  if (const auto found = streams_.find(attempt); found != streams_.end()) found->second.unattended_since = now;
}

void LiveOutput::on_keeper_gone(AttemptId attempt) {
  const auto found = streams_.find(attempt);
  if (found == streams_.end() || !found->second.is_active) return;
  found->second.is_active = false;
  ended_.push_back(attempt);
  bound_ended_streams();
}

void LiveOutput::bound_ended_streams() {
  while (ended_.size() > kMostEndedStreams) {
    streams_.erase(ended_.front());
    ended_.pop_front();
  }
  // The reader takes the attempts in order, so the bytes of the oldest are kept.
  std::uint64_t bytes = 0;
  for (const AttemptId attempt : ended_) {
    OutputBuffer& unread = streams_.at(attempt).unread;
    if (bytes >= kMostEndedBytes) unread.drop_before(unread.end());
    bytes += unread.size();
  }
}

std::vector<LiveOutput::Receipt> LiveOutput::step(TimePoint now) {
  std::vector<Receipt> receipts;
  for (auto& [attempt, stream] : streams_) {
    if (stream.unattended_since != kNever && now >= stream.unattended_since + kReaderAbsence) {
      stream.unattended_since = kNever;
      stream.runs_free = true;
    }
    if (!stream.runs_free || stream.unread.size() == 0) continue;
    stream.unread.drop_before(stream.unread.end());
    if (stream.is_active) receipts.push_back({attempt, stream.unread.end()});
  }
  return receipts;
}

TimePoint LiveOutput::next_deadline() const {
  TimePoint earliest = kNever;
  for (const Stream& stream : streams_ | std::views::values) {
    if (stream.unread.size() > 0) earliest = std::min(earliest, stream.unattended_since);
  }
  return earliest == kNever ? kNever : earliest + kReaderAbsence;
}

bool LiveOutput::awaits_first_reader() const {
  return std::ranges::any_of(streams_ | std::views::values, [](const Stream& stream) {
    return !stream.is_active && !stream.has_had_reader && stream.unread.size() > kMaxWholeOutputBytes;
  });
}

const LiveOutput::Stream* LiveOutput::find(AttemptId attempt) const {
  const auto found = streams_.find(attempt);
  return found == streams_.end() ? nullptr : &found->second;
}

}  // namespace sc
