// Looks up the parts of one fabric in constant or logarithmic time, and names them as findings do.
#pragma once

#include <unordered_map>

#include "libtopo/layout.hpp"

namespace sc::topo {

// A port or an interface. It has the same name whichever way it is reached, and no other place has that name.
struct Place {
  std::string name;
  std::optional<LinkEnd> port;
  std::optional<HostInterface> interface;
};
using Places = std::vector<Place>;

// It points into the fabric, which must outlive it. A lookup that finds nothing returns null.
class FabricIndex {
 public:
  explicit FabricIndex(const Fabric& source);

  // Finds a device by its own GUID or by that of one of its ports.
  const Device* device(Guid guid) const;
  const Port* port(LinkEnd end) const;
  const Link* link_at(LinkEnd end) const;
  const Attachment* attachment(const Device& device, const Port& port) const;
  // Finds the interface at the other end of the cable. There is none behind a switch.
  const Attachment* far_end(const Attachment& one) const;
  Attachments attachments(const Members& members) const;
  bool is_infiniband(const Device& device, const Port& port) const;

  std::string label(const Device& device) const;
  Place place(const Device& device, const Port& port) const;
  Place place(LinkEnd end) const;
  Places places(const Members& members) const;
  // Each returns the port or interface, and then the other end of its cable if that is known.
  Places both_ends(const Device& device, const Port& port) const;
  Places both_ends(const Attachment& one) const;

  const Fabric& fabric;
  const Layout layout;
  std::vector<std::pair<const Device&, const Port&>> ports;  // Every port of every device.
  std::map<std::string_view, Attachments> on_subnet;

 private:
  const Attachment* only_neighbour(const Attachment& one) const;

  std::unordered_map<Guid, const Device*> devices_;
  std::map<LinkEnd, const Link*> links_;
  std::unordered_map<std::string, unsigned> label_uses_;
};

Place place_of(const Attachment& one);
Places places_of(const Attachments& attachments);
Place place_of_host(std::string_view host);
void append(Places& places, const Places& more);
// Each returns "a", "a and b" or "a, b and c". A long list ends in words such as "and 12 more".
std::string listed(Words items);
std::string listed(const Places& places);
// Turns the result of both_ends() into "a (cabled to b)".
std::string with_peer(const Places& ends);

}  // namespace sc::topo
