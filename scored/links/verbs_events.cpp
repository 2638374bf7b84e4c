#include "scored/links/verbs_events.hpp"

#include <fcntl.h>
#include <infiniband/verbs.h>

#include <span>

#include "libbase/log/log.hpp"
#include "libbase/time/backoff.hpp"
#include "libbase/time/clock.hpp"
#include "scored/links/sysfs_ports.hpp"

namespace sc {
namespace {

constexpr Duration kScanInterval = 1s;
constexpr Backoff kReopen{500ms, 1min};
// The first failures are not logged, because udev may take a moment to make a new device's file.
constexpr unsigned kFailuresToLog = 3;
constexpr int kEventsPerTurn = 64;

Result<std::shared_ptr<ibv_context>> open_device(const std::string& name) {
  int count = 0;
  const std::unique_ptr<ibv_device*, decltype(&ibv_free_device_list)> list(ibv_get_device_list(&count),
                                                                           ibv_free_device_list);
  if (!list) return fail_errno("cannot list the RDMA devices");
  for (ibv_device* device : std::span(list.get(), static_cast<std::size_t>(count))) {
    if (name != std::data(device->dev_name)) continue;
    ibv_context* context = ibv_open_device(device);
    if (context == nullptr) return fail_errno("cannot open the RDMA device {}", ibv_get_device_name(device));
    return std::shared_ptr<ibv_context>(context, ibv_close_device);
  }
  return fail("libibverbs cannot use /dev/infiniband/{}; is its provider (ibverbs-providers) installed?", name);
}

}  // namespace

VerbsEvents::VerbsEvents(EventLoop& loop, const Path& sysfs_root, Callback on_change)
    : loop_(loop),
      folder_(sysfs_root / "class/infiniband_verbs"),
      on_change_(std::move(on_change)),
      timer_(loop),
      worker_(loop) {}

void VerbsEvents::start() {
  if (started_) return;
  started_ = true;
  // The RDMA transport needs this call too, and it works only before the first device is opened.
  ibv_fork_init();
  scan();
}

// Lists the devices. One worker runs all jobs in order, so the result never overtakes that of an open().
void VerbsEvents::scan() {
  worker_.run(
      [folder = folder_] {
        Instances present;
        for (const auto& name : list_folder(folder)) {
          if (name.starts_with("uverbs")) present[name] = device_instance(folder / name);
        }
        return present;
      },
      [this](const Instances& present) { on_scanned(present); });
}

void VerbsEvents::on_scanned(const Instances& present) {
  for (auto entry = devices_.begin(); entry != devices_.end();) {
    const auto found = present.find(entry->first);
    const bool gone = found == present.end() || found->second != entry->second.instance;
    if (gone) close(entry->second);
    entry = gone ? devices_.erase(entry) : std::next(entry);
  }
  for (const auto& [name, instance] : present) {
    Device& device = devices_[name];
    device.instance = instance;
    if (!device.context && boot_now() >= device.retry_at) open(name);
  }
  timer_.after(kScanInterval, [this] { scan(); });
}

void VerbsEvents::open(const std::string& name) {
  worker_.run([name] { return open_device(name); },
              [this, name](Result<Context> context) { on_opened(name, std::move(context)); });
}

void VerbsEvents::on_opened(const std::string& name, Result<Context> context) {
  Device& device = devices_.at(name);
  device.retry_at = boot_now() + kReopen.delay(device.attempts++);
  if (!context) {
    if (device.attempts != kFailuresToLog) return;
    return log(Level::kWarning, "an RDMA device's ports are only polled: {}", context.error().message);
  }
  device.context = std::move(*context);
  // The duplicate descriptor has the same flags, so the O_NONBLOCK that FdWatch sets applies to both.
  Fd copy = duplicate(device.context->async_fd);
  if (!copy) return close(device);
  device.watch.emplace(loop_, std::move(copy));
  drain(device);
}

void VerbsEvents::drain(Device& device) {
  bool usable = true;
  for (int events = 0; usable && events < kEventsPerTurn; ++events) {
    ibv_async_event event{};
    if (ibv_get_async_event(device.context.get(), &event) != 0) {
      usable = errno == EAGAIN || errno == EINTR;
      break;
    }
    usable = event.event_type != IBV_EVENT_DEVICE_FATAL;
    ibv_ack_async_event(&event);
  }
  if (usable && device.watch) {
    device.watch->when_readable([this, &device] { drain(device); });
  } else {
    close(device);
  }
  on_change_();
}

void VerbsEvents::close(Device& device) {
  device.watch.reset();
  if (!device.context) return;
  // Closing a device can block, so the worker drops the last reference.
  worker_.run(
      [context = std::move(device.context)]() mutable {
        context.reset();
        return true;
      },
      [this](bool /*closed*/) { on_change_(); });
}

}  // namespace sc
