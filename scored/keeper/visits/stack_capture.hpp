// One run of scstack. The keeper only starts it and waits, so that no stuck rank can keep the keeper from its
// lease.
#pragma once

#include <variant>

#include "libbase/os/account.hpp"
#include "libbase/os/files.hpp"
#include "scored/attempt/rank_target.hpp"
#include "scored/keeper/loop/poll_set.hpp"

namespace sc {

// Serves a tracer's socket in this process. If the job has an account of its own, that gets to see only its own
// processes from `rank` down.
void trace_as(const std::optional<Account>& account, pid_t rank, Fd socket);

class StackCapture {
 public:
  struct Orders {
    std::vector<RankTarget> ranks;
    std::vector<Fd> tracers;  // For each rank, scstack's end of a socket.
    std::variant<Fd, Path> output;
    std::string search_path;
    std::optional<Account> account;
  };

  StackCapture() = default;
  StackCapture(const StackCapture&) = delete;
  StackCapture& operator=(const StackCapture&) = delete;
  // Kills scstack and any py-spy, if they still run.
  ~StackCapture();

  Result<> start(const Orders& orders, TimePoint now);
  void watch(PollSet& ready);
  TimePoint deadline() const { return deadline_; }
  bool is_over(TimePoint now) const { return !at_work_ || now >= deadline_; }

 private:
  pid_t group_ = 0;
  Fd at_work_;  // scstack holds the other end of this pipe until it has written all.
  TimePoint deadline_ = kNever;
};

}  // namespace sc
