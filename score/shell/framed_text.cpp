#include "score/shell/framed_text.hpp"

#include <algorithm>

namespace sc {
namespace {

constexpr std::size_t kKeptAround = 4096;

}  // namespace

void FramedText::feed(std::string_view bytes) {
  const std::string text = std::exchange(undecided_, {}).append(bytes);
  std::string_view rest = text;
  for (auto at = rest.find(mark_); at != std::string_view::npos; at = rest.find(mark_)) {
    keep(rest.substr(0, at));
    rest.remove_prefix(at + mark_.size());
    ++marks_;
  }
  std::size_t held = std::min(rest.size(), mark_.size() - 1);
  while (!mark_.starts_with(rest.substr(rest.size() - held))) --held;
  keep(rest.substr(0, rest.size() - held));
  undecided_ = rest.substr(rest.size() - held);
}

void FramedText::keep(std::string_view bytes) {
  if (closed()) {
    postscript_ += bytes.substr(0, kKeptAround - postscript_.size());
  } else if (opened()) {
    const std::string_view fitting = bytes.substr(0, limit_ - body_.size());
    body_ += fitting;
    dropped_ += bytes.size() - fitting.size();
  } else {
    preface_ += bytes;
    preface_.erase(0, preface_.size() - std::min(preface_.size(), kKeptAround));
  }
}

}  // namespace sc
