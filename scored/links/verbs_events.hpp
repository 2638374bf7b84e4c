// Says at once that some RDMA port has changed, which for InfiniBand netlink does not.
//
// It holds every device open, and looks for devices that have come or gone. A driver that cannot revoke an open
// device makes its removal wait for us, and sends no event: only its entry in class/infiniband_verbs goes.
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

  // Until the first call, it leaves libibverbs alone. Later calls do nothing.
  void start();

 private:
  using Context = std::shared_ptr<ibv_context>;
  // From "uverbs0" to its device_instance().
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
