// What rdma-core holds for one end of a connection. It is made on the setup thread, used on the loop, and
// destroyed by dispose().
#pragma once

#include "libcomm/rdma/cm_id.hpp"
#include "libcomm/rdma/queue_pair.hpp"

namespace sc::rdma {

struct Endpoint {
  CmId id;
  std::unique_ptr<QueuePair> queues;  // It is null until the id knows its device, and is destroyed first.
};

}  // namespace sc::rdma
