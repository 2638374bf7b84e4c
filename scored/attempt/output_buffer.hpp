// Holds a range of an attempt's output in memory, addressed by offsets in the whole stream.
//
// It keeps and drops only chunks of whole records, so a record always begins at start().
#pragma once

#include <algorithm>
#include <deque>

#include "libbase/text/units.hpp"

namespace sc {

class OutputBuffer {
 public:
  std::uint64_t start() const { return chunks_.empty() ? end_ : chunks_.front().offset; }
  std::uint64_t end() const { return end_; }
  std::uint64_t size() const { return end_ - start(); }

  // Appends `records`, which must not end in the middle of a record.
  void append(std::string_view records) {
    if (records.empty()) return;
    if (chunks_.empty() || chunks_.back().bytes.size() + records.size() > kChunkBytes)
      chunks_.push_back({end_, {}});
    chunks_.back().bytes += records;
    end_ += records.size();
  }

  // Drops everything. The next record will have this offset.
  void restart_at(std::uint64_t offset) {
    chunks_.clear();
    end_ = offset;
  }

  void drop_before(std::uint64_t offset) {
    while (!chunks_.empty() && chunks_.front().offset + chunks_.front().bytes.size() <= offset)
      chunks_.pop_front();
  }

  // Removes the first chunk, which must be there, and returns it.
  std::string take_first_chunk() {
    std::string bytes = std::move(chunks_.front().bytes);
    chunks_.pop_front();
    return bytes;
  }

  // Returns the bytes from `offset` to the end of its chunk, or none if they are not held. The view is valid
  // until the buffer changes.
  std::string_view chunk_from(std::uint64_t offset) const {
    if (offset < start() || offset >= end_) return {};
    const Chunk& chunk = *std::prev(std::ranges::upper_bound(chunks_, offset, {}, &Chunk::offset));
    return std::string_view(chunk.bytes).substr(offset - chunk.offset);
  }

 private:
  struct Chunk {
    std::uint64_t offset = 0;
    std::string bytes;
  };

  static constexpr std::size_t kChunkBytes = 64 * kKiB;

  std::deque<Chunk> chunks_;
  std::uint64_t end_ = 0;
};

}  // namespace sc
