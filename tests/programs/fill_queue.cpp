// fill_queue COUNT BYTES: submits COUNT detached jobs that run `true`, each with an environment of about BYTES,
// far faster than `score run` could. It stops at the first refusal, and prints that. With a third
// argument, the jobs sleep for that many seconds, and differ in their sizes, priorities and time limits.
#include <csignal>

#include "libbase/config/config.hpp"
#include "libbase/time/clock.hpp"
#include "libcomm/auth/identity.hpp"
#include "libcomm/channel/watcher_client.hpp"

namespace sc {
namespace {

constexpr int kVariables = 50;
constexpr int kInFlight = 16;

pb::Request make_request(std::size_t bytes) {
  pb::Request request;
  pb::JobSpec& spec = *request.mutable_submit();
  spec.add_argv("/bin/true");
  spec.set_directory("/");
  spec.set_detached(true);
  spec.set_stop_signal(SIGTERM);
  for (int i = 0; i < kVariables; ++i)
    spec.add_environment(fmt::format("V{}={}", i, std::string(bytes / kVariables, 'x')));
  return request;
}

pb::Request vary(pb::Request request, const std::string& seconds, int number) {
  if (seconds.empty()) return request;
  pb::JobSpec& spec = *request.mutable_submit();
  spec.set_argv(0, "/bin/sleep");
  spec.add_argv(seconds);
  spec.set_ranks(static_cast<std::uint32_t>(1 + (number % 5)));
  spec.set_priority(number % 3);
  spec.set_time_limit(Duration(10s + (1s * (number % 997))).count());
  return request;
}

int fill_queue(int count, const pb::Request& request, const std::string& seconds) {
  const Config config = load_config({}).value();
  const Credentials credentials = Credentials::load(config.key_file, kAdminIdentity).value();
  EventLoop loop;
  std::string refusal;
  WatcherClient watcher(loop, credentials, config,
                        {.on_contact = [] {},
                         .on_trouble = [&](const Error& error) { refusal = error.message; },
                         .on_cluster_shutdown = [] {}});
  int sent = 0;
  int answered = 0;
  const auto on_reply = [&](const pb::Reply& reply) {
    ++answered;
    if (reply.outcome() != pb::Reply::OK) refusal = reply.message();
  };
  for (const TimePoint deadline = boot_now() + 10min; answered < count && refusal.empty(); loop.run_one(1s)) {
    if (boot_now() > deadline) refusal = "out of time";
    for (; sent < count && sent - answered < kInFlight; ++sent)
      watcher.ask(vary(request, seconds, sent), on_reply);
  }
  fmt::print("{}", refusal);
  return refusal.empty() ? 0 : 1;
}

}  // namespace
}  // namespace sc

int main(int argc, char** argv) {
  if (argc != 3 && argc != 4) return 2;
  return sc::fill_queue(std::stoi(argv[1]), sc::make_request(std::stoul(argv[2])), argc == 4 ? argv[3] : "");
}
