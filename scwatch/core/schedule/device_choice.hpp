// Chooses which of a node's GPUs and cores a job's ranks get.
#pragma once

#include <map>
#include <set>
#include <string>

#include "libcomm/proto/hardware.pb.h"
#include "scwatch/core/schedule/amount.hpp"

namespace sc {

// What the seats on one node hold.
struct HeldDevices {
  std::set<std::string> gpus;
  std::set<std::uint32_t> cores;  // Each by its first CPU.

  void add(const pb::Seat& seat) {
    gpus.insert(seat.gpus().begin(), seat.gpus().end());
    cores.insert(seat.cores().begin(), seat.cores().end());
  }
  bool overlaps(const pb::Seat& seat) const;
};

// Counts the jobs that hold each GPU and core of one node.
class DeviceHolders {
 public:
  // `may_share` says whether the job for which we choose may take turns with this one.
  void add(const google::protobuf::RepeatedPtrField<pb::Seat>& seats, bool may_share);
  // Returns all that are held, if that leaves what a job needs. Otherwise it leaves out those with the fewest
  // holders.
  HeldDevices to_avoid(const pb::Hardware& hardware, const Amount& needed) const;

 private:
  std::map<std::string, std::uint32_t> gpus_;
  std::map<std::uint32_t, std::uint32_t> cores_;
};

// Fills in the seat's GPUs, cores and masks, and adds them to `held`. The node must have enough that are free.
//
// A rank gets cores in one NUMA domain if it can: that of its GPU, or else that of an RDMA adapter. Fast cores
// go first.
void choose_devices(const pb::Hardware& hardware, const pb::JobSpec& options, HeldDevices& held,
                    pb::Seat& seat);

}  // namespace sc
