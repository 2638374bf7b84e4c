// Signals at once that an RDMA port has changed, which netlink does not do for InfiniBand.
//
// It holds every device open for its events, and polls for devices that have come or gone. The polling is
// needed because some drivers cannot revoke an open device. Their removal waits until the device is closed, and
// its only sign is that the entry in class/infiniband_verbs disappears.
#pragma once

#include <map>
#include <optional>

#include "libbase/os/files.hpp"
#include "libcomm/loop/worker.hpp"

struct ibv_context;

namespace sc {

class VerbsEvents {
 public:
  VerbsEvents(EventLoop& loop, const Path& sysfs_root, Callback on_change);

  // Starts watching; further calls do nothing. libibverbs is not touched before the first call.
  void start();

 private:
  using Context = std::shared_ptr<ibv_context>;
  // Maps a name such as "uverbs0" to its device_instance().
  using Instances = std::map<std::string, std::uint64_t>;

  struct Device {
    std::uint64_t instance = 0;
    Context context;
    std::optional<FdWatch> watch;
    unsigned attempts = 0;
    TimePoint retry_at;
  };

  void scan();
  void on_scanned(const Instances& present);
  void open(const std::string& name);
  void on_opened(const std::string& name, Result<Context> context);
  void drain(Device& device);
  void close(Device& device);

  EventLoop& loop_;
  Path folder_;
  Callback on_change_;
  std::map<std::string, Device> devices_;
  Timer timer_;
  Worker worker_;
  bool started_ = false;
};

}  // namespace sc
