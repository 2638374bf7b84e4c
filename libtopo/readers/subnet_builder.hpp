// Collects the devices and links that a tool found on its walk through an InfiniBand subnet.
#pragma once

#include <unordered_map>

#include "libtopo/readers/format.hpp"

namespace sc::topo::readers {

class SubnetBuilder {
 public:
  // A link that the output lists from one end only. The tools list both ends, so something is missing.
  struct LooseEnd {
    LinkEnd missing;
    Line line;
  };

  // Returns the device, which it adds if it is new. The reference lasts until the next device is added.
  Device& device(Guid guid);
  bool has(Guid guid) const { return indexes_.contains(guid); }
  // Returns the port at `end`, and notes its LID and GUID where they belong: a switch has them on port 0 alone.
  Port& address(LinkEnd end, Guid port_guid, std::optional<unsigned> lid);
  // Adds a link as seen from its end `a`.
  void connect(const Link& link, const Line& line);
  std::vector<LooseEnd> loose_ends() const;
  // Returns the fabric. Loose ends make a gap and not an error, because a tool can be asked for a part of a
  // fabric.
  Fabric finish(const Output& output) &&;

 private:
  Fabric fabric_;
  std::unordered_map<Guid, std::size_t> indexes_;  // Into fabric_.devices.
  std::vector<Line> link_lines_;
};

}  // namespace sc::topo::readers
