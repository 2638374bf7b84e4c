// A stretch of an attempt's output in memory, addressed by the offsets of the whole stream.
//
// It is kept in chunks of whole records, and only whole chunks are dropped, so start() is always where a record
// begins.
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

  // Takes whole records.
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

  // The bytes from `offset` to the end of its chunk, valid until the next change. Empty if they are not here.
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
