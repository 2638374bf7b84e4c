// Reads parts from whichever of their holders answers. Every object is checked against its id, so a damaged
// copy only makes the next holder serve.
#pragma once

#include <set>

#include "libcopy/manifest.pb.h"
#include "libcopy/part_store.hpp"
#include "libcopy/store_link.hpp"

namespace sc {

using CopyPeers = google::protobuf::RepeatedPtrField<pb::CopyPeer>;

class PartReader {
 public:
  // Holders are tried in the order of `peers`. `own` is this node's store, which is tried first, or null.
  PartReader(const StoreAccess& access, const CopyPeers& peers, const PartStore* own)
      : access_(access), peers_(peers), own_(own) {}

  // Passes the content of each object to `sink`, once, and in any order.
  Result<> read(const pb::Part& part, const std::vector<ObjectId>& objects, const ObjectSink& sink);
  // Returns the part's manifest, checked. If `objects` is given, it gets the ids of the manifest's own objects.
  Result<pb::Manifest> read_manifest(const pb::Part& part, std::vector<ObjectId>* objects = nullptr);
  // Work on what was read calls this too, as a sign of life.
  Result<> tick() const { return access_.tick(); }

 private:
  Result<> read_own(const pb::Part& part, std::deque<ObjectId>& left, const ObjectSink& sink) const;
  Result<> read_from(const pb::CopyPeer& peer, const pb::Part& part, std::deque<ObjectId>& left,
                     const ObjectSink& sink) const;

  const StoreAccess& access_;
  const CopyPeers& peers_;
  const PartStore* own_;
  std::set<std::string> failed_;  // These nodes are tried last from now on.
};

}  // namespace sc
