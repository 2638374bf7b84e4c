// Plays the idle nodes s1 to sCOUNT in one process, where COUNT is its first argument, to load a watcher. Each
// has scored's core and its own connection to the watcher, but no ports, and could run no job. Given a number
// of seconds too, s1 sends a heartbeat every millisecond for that long, and prints each round trip in
// nanoseconds.
#include <list>

#include "libbase/config/config.hpp"
#include "libbase/os/random.hpp"
#include "libbase/time/clock.hpp"
#include "libcomm/auth/identity.hpp"
#include "libcomm/channel/dialer.hpp"
#include "scored/core/node_core.hpp"

namespace sc {
namespace {

NodeSettings settings_of(const Config& config, const std::string& name) {
  NodeSettings settings{name, {}, config.watch.heartbeat, config.watch.timeout};
  settings.identity.set_boot_id(fmt::format("{:056x}", random_id()));
  settings.identity.set_daemon_id(random_id());
  settings.identity.set_cpus(1);
  settings.identity.set_host_name(name);
  return settings;
}

class IdleNode {
 public:
  IdleNode(EventLoop& loop, const Config& config, const std::string& name)
      : credentials_(Credentials::load(config.key_file, node_identity(name)).value()),
        path_(config.watchers.front().addresses.front().text()),
        core_(settings_of(config, name)),
        timer_(loop),
        dialer_(loop, credentials_, targets_for(config.watchers.front().addresses, Transport::kTcp),
                std::string(kWatcherIdentity), {},
                {.on_open = [this] { step(); },
                 .on_message = [this](std::string_view bytes) { on_message(bytes); },
                 .on_close = [](const Error& /*why*/) {}}) {}

  void beat_now() {
    timed_from_ = std::min(timed_from_, boot_now());
    core_.report_soon();
    step();
  }
  const std::vector<Duration>& round_trips() const { return round_trips_; }

 private:
  void on_message(std::string_view bytes) {
    pb::ToNode message;
    if (parse_message(bytes, message)) core_.on_answer(message.answer(), boot_now());
    if (timed_from_ != kNever && from_stamp(message.answer().echo()) > timed_from_) {
      timed_from_ = from_stamp(message.answer().echo());
      round_trips_.push_back(boot_now() - timed_from_);
    }
    step();
  }

  void step() {
    for (auto& effect : core_.step(boot_now())) {
      auto* send = std::get_if<node_effect::SendHeartbeat>(&effect);
      if (send == nullptr) continue;
      pb::FromNode message;
      *message.mutable_heartbeat() = std::move(send->heartbeat);
      message.mutable_heartbeat()->set_path(path_);
      dialer_.send(message);
    }
    timer_.at(core_.next_deadline(), [this] { step(); });
  }

  Credentials credentials_;
  std::string path_;
  NodeCore core_;
  Timer timer_;
  Dialer dialer_;
  TimePoint timed_from_ = kNever;  // Later heartbeats have yet to be timed.
  std::vector<Duration> round_trips_;
};

void play(int count, Duration timed) {
  const Config config = load_config({}).value();
  EventLoop loop;
  std::list<IdleNode> nodes;
  // The nodes start one by one, as real ones do. Heartbeats that came together would be cheaper for the
  // watcher.
  for (int number = 1; number <= count; ++number) {
    nodes.emplace_back(loop, config, fmt::format("s{}", number));
    for (const TimePoint next = boot_now() + 3ms; boot_now() < next;) loop.run_one(next - boot_now());
  }
  if (timed == 0s) return loop.run();
  const auto run_for = [&](Duration length) {
    for (const TimePoint end = boot_now() + length; boot_now() < end;) loop.run_one(end - boot_now());
  };
  run_for(1s);
  for (const TimePoint end = boot_now() + timed; boot_now() < end; run_for(1ms)) nodes.front().beat_now();
  run_for(1s);
  for (const Duration trip : nodes.front().round_trips()) fmt::print("{}\n", trip.count());
}

}  // namespace
}  // namespace sc

int main(int argc, char** argv) {
  if (argc != 2 && argc != 3) return 2;
  sc::play(std::stoi(argv[1]), std::chrono::seconds(argc == 3 ? std::stoi(argv[2]) : 0));
  return 0;
}
