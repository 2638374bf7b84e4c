// Carries a part to another host, on a thread of its own, while the part is still being written here. The
// second copy then takes no time of its own on a fast network, and a slow one never holds up the reading.
#pragma once

#include <atomic>
#include <condition_variable>
#include <mutex>
#include <thread>

#include "libcopy/part_store.hpp"
#include "libcopy/part_upload.hpp"

namespace sc {

class PartnerCopy {
 public:
  struct Plan {
    std::string part;
    std::vector<const pb::CopyPeer*> partners;  // They are tried in this order.
    const pb::CopyPeer* has_sent_part;          // Any other partner gets the sent folder too, if there is one.
  };

  // `store` must be writing the part, and must go on doing so for as long as this object exists.
  PartnerCopy(const StoreAccess& access, const PartStore& store, Plan plan);
  PartnerCopy(const PartnerCopy&) = delete;
  PartnerCopy& operator=(const PartnerCopy&) = delete;
  // Gives the copy up, if it is not done.
  ~PartnerCopy();

  // Adds an object that the draft has.
  void add(const ObjectId& id);
  // Says that the part is whole, and may be sealed.
  void close();

  std::size_t objects_left() const;
  bool is_done() const { return is_done_; }
  // Returns a descriptor that becomes readable when it is done.
  int fd() const { return bell_.fd(); }
  // Returns the partner that has the part, or null if there was none to try. The copy must be done.
  const Result<const pb::CopyPeer*>& outcome() const { return outcome_; }

 private:
  Result<const pb::CopyPeer*> try_partners(const StoreAccess& access);
  Result<> copy_part(const StoreAccess& access, const pb::CopyPeer& partner);
  Result<> copy_sent_part(const StoreAccess& access, const pb::CopyPeer& partner);
  Result<> put_missing(PartUpload& upload, const std::string& part, const std::vector<ObjectId>& objects);
  std::vector<ObjectId> await_objects(std::size_t first);

  const PartStore& store_;
  Plan plan_;
  mutable std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<ObjectId> objects_;
  bool is_closed_ = false;
  std::atomic<bool> is_given_up_ = false;
  std::atomic<std::size_t> objects_done_ = 0;
  std::atomic<bool> is_done_ = false;
  Result<const pb::CopyPeer*> outcome_;
  Doorbell bell_;
  std::thread thread_;
};

}  // namespace sc
