// Answers the dashboard's requests for why a job failed, which show the job's output and stacks.
//
// scbcast decides nothing about who may see what. It runs `score evidence` with the visitor's token, and the
// watcher and the nodes then treat that as they would treat the user.
#pragma once

#include <atomic>
#include <mutex>

#include "libbase/ids.hpp"
#include "libcomm/auth/tls.hpp"
#include "libcomm/loop/command_runner.hpp"
#include "scbcast/http/routes.hpp"

namespace sc {

class EvidenceDesk {
 public:
  using Answers = std::vector<std::pair<PeerId, HttpResponse>>;

  // `loop` and `runner` are those of the thread that talks to the watcher.
  EvidenceDesk(EventLoop& loop, CommandRunner& runner, const Credentials& credentials, Path config_file)
      : loop_(loop), runner_(runner), credentials_(credentials), config_file_(std::move(config_file)) {}

  // These are for the thread that serves clients. Each request gets one answer, and fd() is then readable.
  void request(PeerId client, const EvidenceRequest& request);
  int fd() const { return bell_.fd(); }
  Answers take_answers();

 private:
  void answer(PeerId client, HttpResponse response);

  EventLoop& loop_;
  CommandRunner& runner_;
  const Credentials& credentials_;
  Path config_file_;
  std::atomic<int> running_ = 0;
  std::mutex mutex_;
  Answers answers_;
  Doorbell bell_;
};

}  // namespace sc
