// Decides when each InfiniBand port asks for its subnet manager, and when silence means that there is none.
// Knows no process or clock.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "libbase/log_line.hpp"
#include "libbase/result.hpp"
#include "libbase/text/text.hpp"
#include "libbase/time/time.hpp"
#include "libcomm/proto/node.pb.h"

namespace sc {

class ManagerPoll {
 public:
  void on_ports(std::vector<pb::Port> ports, TimePoint now);
  // The ports that should ask now. The caller owes on_reply() for each.
  Words take_due(TimePoint now);
  // `reply` is what `scfabric manager` printed, or why it failed.
  std::optional<LogLine> on_reply(const std::string& port, const Result<std::string>& reply, TimePoint now);
  TimePoint next_deadline() const;

  // The latest ports, each with what it heard.
  std::vector<pb::Port> reports() const;

 private:
  struct Asker {
    std::string state;  // the port's
    std::optional<pb::SubnetManager> heard;
    TimePoint next;
    bool asking = false;
    bool outdated = false;  // the state changed while it asked
    unsigned silences = 0;
    unsigned failures = 0;
  };

  std::vector<pb::Port> ports_;
  std::map<std::string, Asker> askers_;
};

}  // namespace sc
