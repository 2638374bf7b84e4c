// Picks a script's output out of a remote shell's, which may begin with a login banner or with what a start-up
// file prints. The script prints a mark before its output and another after it.
#pragma once

#include <string>
#include <string_view>
#include <utility>

namespace sc {

class FramedText {
 public:
  // Keeps at most `limit` bytes of the body.
  FramedText(std::string mark, std::size_t limit) : mark_(std::move(mark)), limit_(limit) {}

  void feed(std::string_view bytes);
  // Handles the end of the stream.
  void finish() { keep(std::exchange(undecided_, {})); }

  bool opened() const { return marks_ > 0; }
  bool closed() const { return marks_ > 1; }
  // Returns the end of what came before the first mark.
  const std::string& preface() const { return preface_; }
  // Returns the start of what came after the second mark.
  const std::string& postscript() const { return postscript_; }
  const std::string& body() const { return body_; }
  std::string take_body() { return std::exchange(body_, {}); }
  std::size_t dropped() const { return dropped_; }

 private:
  void keep(std::string_view bytes);

  std::string mark_;
  std::size_t limit_;
  int marks_ = 0;
  std::string undecided_;  // The last bytes, if they may be the start of a mark.
  std::string preface_, body_, postscript_;
  std::size_t dropped_ = 0;
};

}  // namespace sc
