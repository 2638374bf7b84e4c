// Runs the StreamServer on a thread of its own, so that reading, copying and encrypting output never delay the
// loop that carries heartbeats. This class lives on that loop, and passes messages between the two.
#pragma once

#include <atomic>
#include <mutex>
#include <thread>

#include "scored/output/inspector.hpp"
#include "scored/output/stream_server.hpp"
#include "scored/supervisor/keepers.hpp"

namespace sc {

class StreamService {
 public:
  StreamService(EventLoop& loop, const Credentials& credentials, Keepers& keepers, CommandRunner& commands);
  ~StreamService();

  // Call it once. It starts the thread.
  Result<> listen(const std::vector<Address>& addresses, Transport transport);
  // Until then, an attempt whose keeper is not yet adopted would look complete.
  void start_serving();
  // The attempt has begun, has more output, has taken input, or has ended.
  void on_progress(AttemptId attempt);
  // Has every reader got the end of the attempts that have ended? The answer is that of the previous call, so
  // ask until it is yes.
  bool send_stable();

 private:
  StreamServer::Handlers server_handlers();
  void deliver_news();

  EventLoop& loop_;
  Keepers& keepers_;
  Inspector inspector_;
  EventLoop server_loop_;
  StreamServer server_;
  // Only the latest state of each attempt waits for the thread, which bounds the queue.
  std::mutex news_mutex_;
  std::map<AttemptId, StreamState> news_;
  std::uint64_t changes_ = 1;
  std::atomic<std::uint64_t> stable_after_ = 0;  // the value of changes_ when the thread last said yes
  Lifetime lifetime_;
  std::thread thread_;
};

}  // namespace sc
