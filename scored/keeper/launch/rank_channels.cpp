#include "scored/keeper/launch/rank_channels.hpp"

#include <sys/socket.h>

#include "libbase/os/pty.hpp"

namespace sc {
namespace {

Result<> open_terminal(const pb::WindowSize& size, RankChannels& channels) {
  auto pty = open_pty(size.rows(), size.columns());
  if (!pty) return fail(pty.error());
  channels.ranks_ends = {duplicate(pty->slave.get()), duplicate(pty->slave.get()), duplicate(pty->slave.get())};
  channels.terminal = std::move(pty->master);
  set_nonblocking(channels.terminal.get());
  if (!channels.outputs.emplace_back(duplicate(channels.terminal.get())))
    return fail_errno("cannot make a terminal");
  return {};
}

Result<> open_pipes(bool has_input, RankChannels& channels) {
  for (Fd* stream : {&channels.ranks_ends.output, &channels.ranks_ends.errors}) {
    auto pipe = make_pipe();
    if (!pipe) return fail(pipe.error());
    *stream = std::move(pipe->write_end);
    channels.outputs.push_back(std::move(pipe->read_end));
  }
  if (!has_input) return {};
  return make_pipe().map([&](Pipe pipe) {
    channels.ranks_ends.input = std::move(pipe.read_end);
    channels.input = std::move(pipe.write_end);
  });
}

}  // namespace

Result<RankChannels> open_channels(const pb::JobSpec& spec, bool has_input, bool has_pmi) {
  RankChannels channels;
  const auto opened =
      spec.has_terminal() ? open_terminal(spec.terminal(), channels) : open_pipes(has_input, channels);
  if (!opened) return fail(opened.error());
  if (!has_pmi) return channels;
  auto sockets = make_socket_pair(SOCK_STREAM);
  if (!sockets) return fail(sockets.error());
  channels.pmi = std::move(sockets->ours);
  channels.ranks_ends.pmi = std::move(sockets->theirs);
  return channels;
}

RankStreams copy_of(const RankStreams& streams) {
  return {duplicate(streams.input.get()), duplicate(streams.output.get()), duplicate(streams.errors.get()),
          duplicate(streams.pmi.get()), duplicate(streams.warm.get())};
}

}  // namespace sc
