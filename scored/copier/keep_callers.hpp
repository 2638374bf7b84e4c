// The runs of `score keep` that wait for a generation.
#pragma once

#include <deque>

#include "libbase/os/fd.hpp"

namespace sc {

class KeepCallers {
 public:
  Result<> listen(std::string_view mark);
  // Returns a descriptor that is readable when there is a new caller, or -1 if there is no room for one.
  int fd() const;
  void accept_new();
  std::size_t waiting() const { return callers_.size(); }
  // Answers the `count` callers that have waited longest.
  void answer(std::size_t count, std::string_view text);

 private:
  Fd listener_;
  std::deque<Fd> callers_;
};

}  // namespace sc
