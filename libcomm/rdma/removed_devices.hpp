// Lets an RDMA device be removed. librdmacm keeps a device open after its last connection has gone, until it is
// asked to list the devices. Drivers such as Soft-RoCE make the removal wait until the device is closed.
#pragma once

namespace sc::rdma {

// Starts, once for the process, a thread that makes the library list the devices whenever one is removed.
void release_devices_on_removal();

}  // namespace sc::rdma
