// Writes one part to one node, and sends only the objects that the node lacks.
#pragma once

#include <set>

#include "libcopy/object.hpp"
#include "libcopy/store_link.hpp"

namespace sc {

// Call begin(), then add() for each object that is_missing(), and then seal().
class PartUpload {
 public:
  PartUpload(const StoreAccess& access, const pb::CopyPeer& peer, std::string part)
      : link_(access, peer), part_(std::move(part)) {}

  const std::string& node() const { return link_.node(); }
  // Finds out which of these objects the node has.
  Result<> begin(const std::vector<ObjectId>& objects);
  bool is_missing(const ObjectId& id) const { return !present_.contains(id); }
  Result<> add(const ObjectId& id, std::string encoded);
  // Returns once the part is durable there.
  Result<> seal();

 private:
  StoreLink link_;
  std::string part_;
  std::set<ObjectId> present_;
};

}  // namespace sc
