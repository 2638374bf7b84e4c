// `scfabric bench`: serves one end of one measurement of `score fabric bench`.
#include <algorithm>

#include "libbase/time/clock.hpp"
#include "scfabric/bench/read_connection.hpp"
#include "scfabric/protocol/dialogue.hpp"
#include "scfabric/protocol/subcommands.hpp"

namespace sc {
namespace {

constexpr std::size_t kSmallReadBytes = 8;
constexpr std::size_t kLatencyReads = 1000;

// Returns the median round trip of as many small reads as fit in `time`.
Result<Duration> measure_latency(ReadConnection& connection, Duration time) {
  std::vector<Duration> trips;
  const TimePoint end = boot_now() + time;
  do {
    const TimePoint start = boot_now();
    const auto read = connection.start_read(kSmallReadBytes).and_then([&] { return connection.await_reads(); });
    if (!read) return fail(read.error());
    trips.push_back(boot_now() - start);
  } while (trips.size() < kLatencyReads && boot_now() < end);
  std::ranges::sort(trips);
  return trips[trips.size() / 2];
}

// Returns the rate of payload in Gb/s.
Result<double> measure_bandwidth(ReadConnection& connection, Duration time) {
  const TimePoint start = boot_now();
  std::uint64_t started = 0;
  std::uint64_t ended = 0;
  for (bool has_time = true; has_time || ended < started; has_time = boot_now() - start < time) {
    for (; has_time && started - ended < ReadConnection::kMaxReads; ++started) {
      if (const auto read = connection.start_read(ReadConnection::kLargestRead); !read)
        return fail(read.error());
    }
    const auto count = connection.await_reads();
    if (!count) return fail(count.error());
    ended += *count;
  }
  return static_cast<double>(ended * ReadConnection::kLargestRead * 8) /
         static_cast<double>((boot_now() - start).count());
}

Result<pb::StepResult> measure(ReadConnection& connection, Duration time) {
  const auto latency = measure_latency(connection, time / 4);
  if (!latency) return fail(latency.error());
  return measure_bandwidth(connection, time).map([&](double gbps) {
    pb::StepResult result;
    result.mutable_speed()->set_gbps(gbps);
    result.mutable_speed()->set_latency_us(std::chrono::duration<double, std::micro>(*latency).count());
    return result;
  });
}

Result<pb::StepResult> take_step(std::unique_ptr<ReadConnection>& connection, const pb::Step& step) {
  if (!connection && step.has_prepare()) {
    return ReadConnection::make(step.prepare()).map([&](std::unique_ptr<ReadConnection> made) {
      connection = std::move(made);
      pb::StepResult result;
      *result.mutable_endpoint() = connection->endpoint();
      return result;
    });
  }
  if (connection && step.has_connect()) return connection->connect(step.connect()).map(step_done);
  if (connection && step.has_read_for()) return measure(*connection, Duration(step.read_for()));
  return fail("scfabric bench did not expect this step");
}

}  // namespace

int serve_bench(const Words& /*arguments*/) {
  std::unique_ptr<ReadConnection> connection;
  return hold_dialogue([&](const pb::Step& step) { return take_step(connection, step); },
                       [](TimePoint deadline) { readable_among({STDIN_FILENO}, deadline); });
}

}  // namespace sc
