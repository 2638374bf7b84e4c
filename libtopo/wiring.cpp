#include "libtopo/wiring.hpp"

#include <algorithm>
#include <set>

#include "libtopo/layout.hpp"

namespace sc::topo {
namespace {

Socket to_socket(const Connector& connector) {
  Socket socket{connector.front().where.host, {}};
  for (const Attachment& one : connector) socket.interfaces.push_back(one.where.interface);
  return socket;
}

std::vector<Segment> to_segments(const Layout& layout, const Partition& partition) {
  std::vector<Segment> segments;
  for (const Members& members : partition.segments) {
    // An IPoIB subnet says nothing of cables.
    const auto is_ipoib = [&](std::size_t member) { return layout.connectors[member].front().is_infiniband(); };
    if (std::ranges::all_of(members, is_ipoib)) continue;
    if (members.size() == 1 && !layout.namesakes(layout.connectors[members[0]].front()).empty()) continue;
    Segment& segment = segments.emplace_back();
    std::set<std::string_view> seen;
    for (const auto member : members) {
      segment.sockets.push_back(to_socket(layout.connectors[member]));
      for (const Attachment& one : layout.connectors[member]) {
        for (const auto& subnet : one.subnets) {
          if (seen.insert(subnet).second) segment.subnets.push_back(subnet);
        }
      }
    }
  }
  return segments;
}

}  // namespace

std::vector<Segment> actual_wiring(const Fabric& fabric) {
  const Layout layout(fabric);
  return to_segments(layout, layout.actual);
}

}  // namespace sc::topo
