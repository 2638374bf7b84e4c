// Effects are what the watcher's core asks its shell to do, since the core itself does no I/O.
#pragma once

#include <map>
#include <utility>
#include <variant>
#include <vector>

#include "libbase/ids.hpp"
#include "libbase/log_line.hpp"
#include "libbase/text/text.hpp"
#include "libcomm/proto/client.pb.h"
#include "libcomm/proto/node.pb.h"
#include "scwatch/core/state/election.pb.h"
#include "scwatch/core/state/records.pb.h"
#include "scwatch/core/state/status_reply.hpp"

namespace sc {

enum class CommandId : std::uint64_t {};

namespace watch_effect {
struct SendToNodes {
  std::vector<PeerId> peers;
  pb::ToNode message;
};
// Send `head` followed by `spec`, which Protobuf reads as one message. This lets all the nodes of an attempt
// share one copy of the spec.
struct SendLaunch {
  PeerId peer;
  pb::ToNode head;
  std::shared_ptr<const std::string> spec;
};
// Send with_jobs(reply, jobs).
struct SendReply {
  PeerId peer;
  pb::Reply reply;
  std::vector<ShownJob> jobs;
  bool is_for_attached_reader = false;
};
// Find out within half the timeout whether the peer's host answers, and call on_probe_result() if it does.
struct Probe {
  PeerId peer;
};
struct Disconnect {
  PeerId peer;
  std::string why;
};
// Write the batch to the store, and call on_committed(). Call on_store_trouble() while still trying. The core
// asks for one commit at a time.
struct Commit {
  pb::Batch batch;
};
// Run one of the site's commands, and call on_command_done().
struct RunCommand {
  CommandId id;
  Words words;
};
struct Exit {};

// The rest come only from a watcher that takes part in an election.

// Send the report to every other watcher, and pass each answer to on_report().
struct TellWatchers {
  pb::WatcherReport report;
};
struct AnswerWatcher {
  PeerId peer;
  pb::WatcherReport report;
};
// Replace the store's leader record with `desired` if it equals `expected`. From then on, the store must refuse
// the commits of earlier terms. Call on_swapped() with the record that the store then has, or with an error if
// the outcome is unknown. The core asks for one swap at a time.
struct SwapLeader {
  pb::LeaderRecord expected;
  pb::LeaderRecord desired;
};
// Call on_loaded() with all that the store holds, no older than the swap that began this term.
struct LoadStore {
  std::uint64_t term;
};
// Give up the commit, the probes and the commands that are under way, and report on none of them.
struct StepDown {};
}  // namespace watch_effect

using WatchEffect =
    std::variant<watch_effect::SendToNodes, watch_effect::SendLaunch, watch_effect::SendReply,
                 watch_effect::Probe, watch_effect::Disconnect, watch_effect::Commit, watch_effect::RunCommand,
                 watch_effect::Exit, watch_effect::TellWatchers, watch_effect::AnswerWatcher,
                 watch_effect::SwapLeader, watch_effect::LoadStore, watch_effect::StepDown, LogLine>;

// Collects the effects of one step, in order.
class Effects {
 public:
  void add(WatchEffect effect) {
    if (const auto* launch = std::get_if<watch_effect::SendLaunch>(&effect))
      launch_bytes_[launch->peer] += launch->spec->size();
    effects_.push_back(std::move(effect));
  }

  // Returns the size of the launches that wait here for a peer. The shell's backlog lacks them so far.
  std::size_t launch_bytes(PeerId peer) const {
    return launch_bytes_.contains(peer) ? launch_bytes_.at(peer) : 0;
  }

  std::vector<WatchEffect> take() {
    launch_bytes_.clear();
    return std::exchange(effects_, {});
  }

 private:
  std::vector<WatchEffect> effects_;
  std::map<PeerId, std::size_t> launch_bytes_;
};

}  // namespace sc
