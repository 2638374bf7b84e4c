// read_output NODE ATTEMPT: asks a node for an attempt's output with the caller's ticket, as `score logs`
// would. It does not ask the watcher first, which would refuse a request for another user's job.
#include "libbase/time/clock.hpp"
#include "libcomm/auth/ticket_office.hpp"
#include "libcomm/channel/dialer.hpp"
#include "libcomm/proto/client.pb.h"

int main(int argc, char** argv) {
  using namespace sc;
  if (argc != 3) return 2;
  const Config config = load_config({}).value();
  const Credentials credentials = fetch_ticket(config).and_then(Credentials::from_ticket).value();
  pb::StreamRequest request;
  request.mutable_read_output()->set_attempt_id(std::stoull(argv[2], nullptr, 16));

  EventLoop loop;
  pb::StreamReply reply;
  Dialer node(loop, credentials, targets_for(config.find_node(argv[1])->addresses, Transport::kTcp),
              node_identity(argv[1]), {},
              {.on_open = [&] { node.send(request); },
               .on_message = [&](std::string_view bytes) { parse_message(bytes, reply); },
               .on_close = [](const Error& /*why*/) {}});
  for (const TimePoint deadline = boot_now() + 20s; !reply.has_output() && boot_now() < deadline;)
    loop.run_one(1s);
  const bool is_unknown = reply.output().state() == pb::StreamReply::Output::UNKNOWN_ATTEMPT;
  fmt::print("{}{}", reply.output().data(), is_unknown ? "unknown attempt\n" : "");
  return reply.has_output() ? 0 : 1;
}
