// A bounded queue of bytes that wait to be written to a descriptor.
#pragma once

#include <deque>
#include <string>
#include <string_view>

namespace sc {

class SendQueue {
 public:
  explicit SendQueue(std::size_t max_bytes) : max_bytes_(max_bytes) {}

  // Takes all of `bytes`, or returns false and takes none if that would pass the limit.
  [[nodiscard]] bool push(std::string bytes) {
    if (size_ + bytes.size() > max_bytes_) return false;
    size_ += bytes.size();
    if (!bytes.empty()) pieces_.push_back(std::move(bytes));
    return true;
  }

  std::string_view front() const { return std::string_view(pieces_.front()).substr(sent_of_front_); }

  // Removes `count` bytes, which must be at most front().size().
  void consume(std::size_t count) {
    size_ -= count;
    sent_of_front_ += count;
    if (sent_of_front_ < pieces_.front().size()) return;
    pieces_.pop_front();
    sent_of_front_ = 0;
  }

  bool empty() const { return size_ == 0; }
  std::size_t size() const { return size_; }

 private:
  std::size_t max_bytes_;
  std::deque<std::string> pieces_;
  std::size_t sent_of_front_ = 0;
  std::size_t size_ = 0;
};

}  // namespace sc
