// Decides when each InfiniBand port queries its subnet manager, and when silence means that there is none. It
// does no I/O: the caller runs the queries and supplies the time.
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
  // Returns the ports that are due for a query. The caller must call on_reply() for each.
  Words take_due(TimePoint now);
  // Takes what `scfabric manager` printed, or why it failed. Returns a warning for the first failure in a row.
  std::optional<LogLine> on_reply(const std::string& port, const Result<std::string>& reply, TimePoint now);
  TimePoint next_deadline() const;

  // Returns the latest port reports, each with the subnet manager that the port last heard from.
  std::vector<pb::Port> reports() const;

 private:
  struct PortPoll {
    std::string state;  // The state of the port, such as "active".
    std::optional<pb::SubnetManager> heard;
    TimePoint next;
    bool asking = false;
    bool outdated = false;  // The port's state changed while a query was under way.
    unsigned silences = 0;
    unsigned failures = 0;
  };

  std::vector<pb::Port> ports_;
  std::map<std::string, PortPoll> polls_;
};

}  // namespace sc
