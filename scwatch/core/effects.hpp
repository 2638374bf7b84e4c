// What passes between the watcher's core and its shell.
#pragma once

#include <variant>
#include <vector>

#include "libbase/ids.hpp"
#include "libbase/log_line.hpp"
#include "libbase/text/text.hpp"
#include "libbase/time/time.hpp"
#include "libcomm/proto/client.pb.h"
#include "libcomm/proto/node.pb.h"
#include "scwatch/core/records.pb.h"
#include "scwatch/core/status_reply.hpp"

namespace sc {

struct Now {
  TimePoint time;
  WallTime wall;
};

enum class CommandId : std::uint64_t {};

namespace watch_effect {
struct SendToNodes {
  std::vector<PeerId> peers;
  pb::ToNode message;
};
// The message is `head` followed by `spec`, which Protobuf reads as one. All of an attempt's nodes share the
// spec.
struct SendLaunch {
  PeerId peer;
  pb::ToNode head;
  std::shared_ptr<const std::string> spec;
};
// The message is with_jobs(reply, jobs).
struct SendReply {
  PeerId peer;
  pb::Reply reply;
  std::vector<ShownJob> jobs;
};
// Find out within half the timeout whether the peer's host answers, and tell on_probe_result().
struct Probe {
  PeerId peer;
};
struct Disconnect {
  PeerId peer;
  std::string why;
};
// Answer with on_committed(), or with on_store_trouble() while still trying. One is open at a time.
struct Commit {
  pb::Batch batch;
};
// Answer with on_command_done().
struct RunCommand {
  CommandId id;
  Words words;
};
struct Exit {};
}  // namespace watch_effect

using WatchEffect = std::variant<watch_effect::SendToNodes, watch_effect::SendLaunch, watch_effect::SendReply,
                                 watch_effect::Probe, watch_effect::Disconnect, watch_effect::Commit,
                                 watch_effect::RunCommand, watch_effect::Exit, LogLine>;

}  // namespace sc
