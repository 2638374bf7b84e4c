// Writes one part to one node, and sends only the objects that the node lacks.
#pragma once

#include <set>

#include "libcopy/object.hpp"
#include "libcopy/store_link.hpp"

namespace sc {

// Call begin(), then offer() and add() for each object that is_missing(), and last seal().
class PartUpload {
 public:
  PartUpload(const StoreAccess& access, const pb::CopyPeer& peer, std::string part)
      : link_(access, peer), part_(std::move(part)) {}

  const std::string& node() const { return link_.node(); }
  Result<> begin() { return link_.ask(store_request(pb::StoreRequest::BEGIN, part_)); }
  // Makes those of these objects that the node has part of the draft.
  Result<> offer(const std::vector<ObjectId>& objects);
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
