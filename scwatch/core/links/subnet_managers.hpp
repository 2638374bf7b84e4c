// Follows the master subnet manager of each InfiniBand subnet. Many ports report on one manager, at different
// times, and this turns their reports into one event for each loss, return or move. It starts a manager where
// none answers.
#pragma once

#include "scwatch/core/links/port.hpp"
#include "scwatch/core/nodes/nodes.hpp"
#include "scwatch/core/nodes/site_commands.hpp"

namespace sc {

class SubnetManagers {
 public:
  SubnetManagers(Context& context, SiteCommands& commands) : context_(context), commands_(commands) {}

  // Takes what a port has heard of its manager. Call it before `report` replaces the port's own.
  void take(const Node& node, PortWatch& port, const pb::Port& report);
  // Announces each loss, and runs links.subnet_manager_command when that is due.
  void check(const std::vector<NodeLinks>& all);

 private:
  struct Subnet {
    pb::SubnetManager master;
    bool lost = false;
    bool superseded = false;  // Another master has taken over, and `master` names that one.
    TimePoint silent_since = kNever;
  };

  void announce_loss(const Subnet& subnet, const std::vector<const Node*>& nodes);
  void announce_move(const pb::SubnetManager& from, const pb::SubnetManager& to);
  void start_manager(const std::vector<const Node*>& nodes);

  Context& context_;
  SiteCommands& commands_;
  // A subnet is known by its master's GUID. The ports that have never heard a master share the GUID 0.
  std::map<std::uint64_t, Subnet> subnets_;
  Tries tries_;
  std::size_t failed_starts_ = 0;  // Each failure passes the turn to the next node.
};

}  // namespace sc
