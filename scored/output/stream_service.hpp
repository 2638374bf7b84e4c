// Runs the StreamServer on a thread of its own, so that reading, copying and encrypting output never delay the
// loop that carries heartbeats. This class lives on the heartbeat loop, and passes messages between the two
// threads.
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
  StreamService(EventLoop& loop, const Credentials& credentials, Keepers& keepers, CommandRunner& commands,
                Path copy_dir);
  ~StreamService();

  // Listens and starts the thread. Call it only once.
  Result<> listen(const std::vector<Address>& addresses, Transport transport);
  // Starts answering reads. Call it once running keepers are adopted, or their attempts would look complete.
  void start_serving();
  // Notes that the attempt has begun, has more output, has taken input, or has ended.
  void on_progress(AttemptId attempt);
  // Returns whether every reader of an attempt that has ended has received the end of its output. The server's
  // thread works that out after the call has returned, so call it repeatedly until it says yes.
  bool send_stable();

 private:
  StreamServer::Handlers server_handlers();
  void deliver_states();

  EventLoop& loop_;
  Keepers& keepers_;
  Inspector inspector_;
  EventLoop server_loop_;
  StreamServer server_;
  // Only the latest state of each attempt waits for the thread, which bounds the queue.
  std::mutex pending_mutex_;
  std::map<AttemptId, StreamState> pending_;
  std::uint64_t changes_ = 1;
  std::atomic<std::uint64_t> stable_after_ = 0;  // The value of changes_ when the thread last said yes.
  Lifetime lifetime_;
  std::thread thread_;
};

}  // namespace sc
