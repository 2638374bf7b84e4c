// The one packet that answers a visit to a keeper. If the connection closes without it, the attempt has ended.
#pragma once

#include <sys/socket.h>

#include <array>
#include <string_view>

namespace sc {

inline constexpr std::size_t kMaxVisitBytes = std::size_t{128} * 1024;

struct VisitOutcome {
  int wait_status = 0;              // That of the shell.
  std::array<char, 256> refusal{};  // It is empty if the visit took place.
};

inline void end_visit(int visitor, int wait_status, std::string_view refusal = {}) {
  VisitOutcome outcome{wait_status};
  refusal.copy(outcome.refusal.data(), outcome.refusal.size() - 1);
  send(visitor, &outcome, sizeof outcome, MSG_NOSIGNAL | MSG_DONTWAIT);
}

}  // namespace sc
