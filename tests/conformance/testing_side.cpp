#include "tests/conformance/testing_side.hpp"

#include "libbase/time/clock.hpp"
#include "tests/conformance/serving_side.hpp"
#include "tests/unit/libbase/checks.hpp"

namespace sc::conformance {
namespace {

using checks::must;

// The deadline is long because emulated hosts are slow.
constexpr Duration kDeadline = 90s;

}  // namespace

void Conformance::await(std::string_view what, const std::function<bool()>& done) {
  const TimePoint deadline = boot_now() + kDeadline;
  while (!done()) {
    if (boot_now() > deadline) throw std::runtime_error(fmt::format("waited in vain for {}", what));
    loop_.run_one(20ms);
  }
}

Result<Stream> Conformance::connect(std::uint16_t port) {
  Connector connector(loop_, targets_for({{address.host, port}}, transport).front());
  std::optional<Result<Stream>> outcome;
  connector.connect(kDeadline, [&](Result<Stream> stream) { outcome = std::move(stream); });
  await("a connection", [&] { return outcome.has_value(); });
  if (*outcome && (**outcome)->transport() != name_of(transport)) {
    throw std::runtime_error("this host's own address is reached over TCP; serve on another host");
  }
  return std::move(*outcome);
}

Stream Conformance::open(std::string_view purpose, std::uint16_t port) {
  Stream stream = must(connect(port));
  exchange(*stream, fmt::format("{}\n", purpose), 0);
  return stream;
}

std::string Conformance::command(ByteStream& control, std::string_view line) {
  std::string reply = exchange(control, fmt::format("{}\n", line), 1);
  while (!reply.ends_with('\n')) reply += exchange(control, {}, 1);
  reply.pop_back();
  return reply;
}

std::uint16_t Conformance::start_child(ByteStream& control) {
  return parse_number<std::uint16_t>(command(control, "child")).value();
}

std::string Conformance::exchange(ByteStream& stream, std::string_view bytes, std::size_t wanted) {
  std::string received(wanted, '\0');
  std::span<char> room(received);
  bool readable = true;
  bool writable = true;
  const Lifetime waits;
  await("an exchange of bytes", [&] {
    if (!bytes.empty() && writable) {
      writable = false;
      bytes.remove_prefix(must(stream.write_some(bytes)));
      if (!bytes.empty()) stream.when_writable(waits.guard([&] { writable = true; }));
    }
    if (!room.empty() && readable) {
      readable = false;
      room = room.subspan(must(stream.read_some(room)));
      if (!room.empty()) stream.when_readable(waits.guard([&] { readable = true; }));
    }
    return bytes.empty() && room.empty();
  });
  return received;
}

std::string Conformance::fill(ByteStream& stream) {
  // This is more than the transport's buffers hold.
  std::string bytes = pattern(on_rdma() ? kMiB : 128 * kMiB);
  std::size_t taken = 0;
  TimePoint last_taken = boot_now();
  await("the stream to fill", [&] {
    const std::size_t count = must(stream.write_some(std::string_view(bytes).substr(taken)));
    taken += count;
    if (count > 0) last_taken = boot_now();
    return boot_now() - last_taken > 300ms && stream.host_silence() == 0s;
  });
  if (taken == bytes.size()) throw std::runtime_error("the stream took everything, with nobody reading");
  bytes.resize(taken);
  return bytes;
}

std::pair<std::string, Error> Conformance::read_to_failure(ByteStream& stream) {
  std::string received;
  std::string buffer(10'000, '\0');
  while (true) {
    bool readable = false;
    stream.when_readable([&] { readable = true; });
    await("bytes or a failure", [&] { return readable; });
    const auto count = stream.read_some(buffer);
    if (!count) return {received, count.error()};
    received.append(buffer, 0, *count);
  }
}

std::uint64_t Conformance::pulse_of(ByteStream& stream) {
  std::optional<std::uint64_t> pulse;
  EXPECT_TRUE(stream.read_pulse([&](std::uint64_t read) { pulse = read; }));
  await("the pulse", [&] { return pulse.has_value(); });
  return *pulse;
}

}  // namespace sc::conformance
