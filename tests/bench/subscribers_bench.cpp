// Measures scbcast under a crowd of subscribers to /api/events, half of which never read.
//
//   sudo scripts/bench subscribers [SUBSCRIBERS]
//
// The events are drains of a node on a real cluster. An event's delay runs from the watcher's stamp on it, so
// it includes the commit to the store, until a reader has read it. Exits with 1 if a target is missed.
#include <sys/epoll.h>
#include <sys/resource.h>
#include <sys/socket.h>

#include <algorithm>
#include <atomic>
#include <mutex>
#include <thread>

#include "libbase/config/config.hpp"
#include "libbase/exit_codes.hpp"
#include "libbase/os/random.hpp"
#include "tests/bench/figures.hpp"
#include "tests/cluster/harness/cluster.hpp"
#include "tests/cluster/harness/program.hpp"
#include "tests/cluster/harness/workspace.hpp"

namespace sc::test {
namespace {

constexpr int kDefaultSubscribers = 5000;
constexpr int kEventsInPhase = 100;
constexpr Duration kLeastPause = 100ms;
constexpr Duration kDelayTarget = 50ms;
constexpr std::uint64_t kMemoryTarget = 64 * kMiB;
// The median heartbeat delay may rise by this much and still count as unchanged.
constexpr Duration kHeartbeatNoise = 200us;

using Samples = std::vector<Duration>;

std::string_view between(std::string_view text, std::string_view before, std::string_view after) {
  const auto start = text.find(before);
  if (start == std::string_view::npos) return {};
  text.remove_prefix(start + before.size());
  return text.substr(0, text.find(after));
}

// Returns the time since a stamp such as "2026-03-01T12:00:07.123Z", which must be less than a minute old.
Duration time_since(std::string_view stamp) {
  const auto seconds = std::chrono::duration<double>(parse_number<double>(stamp.substr(17, 6)).value());
  const Duration now = std::chrono::system_clock::now().time_since_epoch();
  return (now - std::chrono::round<Duration>(seconds)) % 1min;
}

// Reads on one thread for all the subscribers that do read.
class Readers {
 public:
  explicit Readers(std::vector<Fd> sockets) : sockets_(std::move(sockets)), unparsed_(sockets_.size()) {
    for (std::size_t index = 0; index < sockets_.size(); ++index) {
      epoll_event wanted{.events = EPOLLIN, .data = {.u64 = index}};
      check_call(epoll_ctl(poller_.get(), EPOLL_CTL_ADD, sockets_[index].get(), &wanted), "watch a socket");
    }
    thread_ = std::jthread([this](const std::stop_token& stop) {
      while (!stop.stop_requested()) read_ready();
    });
  }

  void await_snapshots() const {
    await("every reader to have a snapshot", [&] { return snapshots_ >= sockets_.size(); });
  }

  // Waits until every reader has had `events` events, and returns the delays since the last call.
  Samples take_delays(std::size_t events) {
    await("every reader to have every event", [&] {
      const std::scoped_lock lock(mutex_);
      return delays_.size() == events * sockets_.size();
    });
    const std::scoped_lock lock(mutex_);
    return std::exchange(delays_, {});
  }

 private:
  void read_ready() {
    std::array<epoll_event, 256> ready{};
    const int count = epoll_wait(poller_.get(), ready.data(), ready.size(), 100);
    for (int index = 0; index < count; ++index) read_from(ready[static_cast<std::size_t>(index)].data.u64);
    // Without this pause, each of scbcast's writes would pay for waking this thread, which it would not do for
    // a remote reader.
    if (std::cmp_less(count, ready.size())) std::this_thread::sleep_for(500us);
  }

  void read_from(std::size_t reader) {
    const ssize_t count = read(sockets_[reader].get(), buffer_.data(), buffer_.size());
    if (count <= 0) return sockets_[reader].reset();
    std::string& text = unparsed_[reader].append(buffer_.data(), static_cast<std::size_t>(count));
    for (std::size_t end = 0; (end = text.find("\n\n")) != std::string::npos; text.erase(0, end + 2)) {
      const std::string_view message(text.data(), end);
      const auto type = between(message, R"("type":")", "\"");
      if (type == "snapshot") ++snapshots_;
      if (!type.ends_with("drained")) continue;
      const std::scoped_lock lock(mutex_);
      delays_.push_back(time_since(between(message, R"("time":")", "\"")));
    }
  }

  std::vector<Fd> sockets_;
  Words unparsed_;
  std::array<char, 64 * kKiB> buffer_{};
  Fd poller_{epoll_create1(EPOLL_CLOEXEC)};
  std::atomic<std::size_t> snapshots_ = 0;
  std::mutex mutex_;
  Samples delays_;
  std::jthread thread_;
};

std::vector<Fd> subscribe(const Host& host, std::size_t count) {
  std::vector<Fd> sockets(count);
  for (Fd& socket : sockets) {
    socket = host.connect(host, kHttpPort);
    must(write_all(socket.get(), "GET /api/events HTTP/1.1\r\nHost: localhost\r\n\r\n"));
  }
  return sockets;
}

// Raises one phase's events, and returns the heartbeat delays during that time. The delays come from the
// snapshots of a second scbcast, four a second, which is independent of the events and costs almost no CPU.
Samples raise_events(Cluster& cluster) {
  Process sampler(cluster.host("head").command(
      {"bash", "-c", R"(while read -r line < /dev/tcp/127.0.0.1/9914; do printf '%s\n' "$line"; done)"}));
  for (int count = 0; count < kEventsInPhase; ++count) {
    cluster.score("{}", count % 2 == 0 ? "drain n1 --reason benchmark" : "undrain n1");
    std::this_thread::sleep_for(kLeastPause + Duration(random_id() % kLeastPause.count()));
  }
  sampler.kill();
  Samples heartbeats;
  for (const auto& snapshot : lines(sampler.out())) {
    for (const NodeStatus& node : parse_status(snapshot).nodes) {
      const std::chrono::duration<double, std::milli> delay(node.paths.at(0).rtt_ms);
      heartbeats.push_back(std::chrono::round<Duration>(delay));
    }
  }
  return heartbeats;
}

std::string metric(const Cluster& cluster, std::string_view name) {
  const Outcome page = cluster.spawn("head", fmt::format("curl -s localhost:{}/metrics", kHttpPort)).wait();
  return std::string(between(page.out, fmt::format("\nscorewatch_{} ", name), "\n"));
}

// Sends more than the kernel will buffer for those that do not read. Returns the number of events.
std::size_t fill_sockets(const Cluster& cluster) {
  constexpr std::size_t kRounds = 100;
  for (std::size_t round = 0; round < kRounds; ++round) {
    cluster.score("drain n[1-3] --reason {}", std::string(900, 'x'));
    cluster.score("undrain n[1-3]");
  }
  return kRounds * 2 * cluster.nodes().size();
}

// Prints the median, the 99th percentile and the maximum. It leaves the samples sorted.
void print(std::string_view what, Samples& samples) {
  std::ranges::sort(samples);
  fmt::print("{:<46} median {:6.2f} ms, p99 {:6.2f} ms, max {:6.2f} ms\n", what,
             milliseconds(percentile(samples, 50)), milliseconds(percentile(samples, 99)),
             milliseconds(samples.back()));
}

bool measure(std::size_t subscribers) {
  Cluster cluster({.timeout = "3s", .watch = {R"(heartbeat = "25ms")"}});
  cluster.start_broadcast();
  cluster.spawn("head", "scbcast --listen 9914 --http 9915").await_err("connected to the watcher");
  Samples alone = raise_events(cluster);
  fmt::print("{} subscribers, of which {} never read; {} events in each phase\n", subscribers, subscribers / 2,
             kEventsInPhase);
  print("heartbeat delay, no subscribers", alone);

  // The subscribers that never read connect first, so they are ahead of the readers in any queue.
  const std::vector<Fd> never_read = subscribe(cluster.host("head"), subscribers / 2);
  Readers readers(subscribe(cluster.host("head"), subscribers - never_read.size()));
  readers.await_snapshots();
  bool met = true;
  const auto phase = [&](std::string_view name) {
    Samples heartbeats = raise_events(cluster);
    Samples delays = readers.take_delays(kEventsInPhase);
    print(fmt::format("heartbeat delay, {}", name), heartbeats);
    print(fmt::format("event delay, {}", name), delays);
    met = met && percentile(delays, 99) <= kDelayTarget &&
          percentile(heartbeats, 50) <= percentile(alone, 50) + kHeartbeatNoise;
  };
  phase("idle sockets still filling");
  readers.take_delays(fill_sockets(cluster));
  phase("idle sockets full");

  const std::string process = contents(fmt::format("/proc/{}/status", cluster.daemon("scbcast").pid()));
  const std::uint64_t peak = must(parse_size(trim(between(process, "VmHWM:", "\n"))));
  const std::string connected = metric(cluster, "bcast_subscribers");
  fmt::print("scbcast's peak resident memory: {}, with {} subscribers still connected and {} bytes waiting\n",
             format_size(peak), connected, metric(cluster, "bcast_waiting_bytes"));
  return met && peak < kMemoryTarget && cluster.events("node.lost").empty();
}

int run_benchmark(std::size_t subscribers) {
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = files.rlim_max;
  if (setrlimit(RLIMIT_NOFILE, &files) != 0 || files.rlim_cur < subscribers + 400)
    throw std::runtime_error(fmt::format("it needs a `ulimit -Hn` of {}", subscribers + 400));
  const bool met = measure(subscribers);
  fmt::print("{}\n", met ? "The targets are met." : "A target is missed.");
  return met ? 0 : kExitFailure;
}

}  // namespace
}  // namespace sc::test

int main(int argc, char** argv) {
  using namespace sc::test;
  const auto count = count_argument(argc, argv, "SUBSCRIBERS", kDefaultSubscribers);
  if (!count) return sc::kExitUsage;
  return run_on_hosts("subscribers_bench", {[&] { return run_benchmark(static_cast<std::size_t>(*count)); }});
}
