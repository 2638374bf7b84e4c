#include "scored/output/stream_server.hpp"

#include <algorithm>

#include "libbase/flight/flight_recorder.hpp"
#include "libbase/log/log.hpp"
#include "libbase/time/clock.hpp"
#include "libcomm/auth/user_identity.hpp"
#include "libcomm/auth/viewer_identity.hpp"
#include "scored/attempt/attempt_files.hpp"

namespace sc {
namespace {

using Output = pb::StreamReply::Output;

constexpr std::size_t kMaxPieceBytes = 512 * kKiB;
constexpr ServerLimits kLimits{.handshakes = 128, .channels = 1024, .channels_per_user = 256};

Output make_output(Output::State state, std::uint64_t offset, std::string data = {}) {
  Output output;
  output.set_state(state);
  output.set_offset(offset);
  output.set_data(std::move(data));
  return output;
}

}  // namespace

StreamServer::StreamServer(EventLoop& loop, const Credentials& credentials, Path state_folder, Path copy_dir,
                           Handlers handlers)
    : state_folder_(std::move(state_folder)),
      handlers_(std::move(handlers)),
      server_(
          loop, credentials,
          {.on_open = [this](PeerId peer, const Channel& channel) { on_open(peer, channel.peer_identity()); },
           .on_message = [this](PeerId peer, std::string_view bytes) { on_request(peer, bytes); },
           .on_close = [this](PeerId peer, const Error& /*why*/) { on_close(peer); },
           .on_refusal = [](const std::string& why) { log(Level::kWarning, "{}", why); }},
          kLimits),
      intake_(loop, [this](const pb::OutputPiece& piece) { on_piece(piece); }),
      copies_(loop, std::move(copy_dir), node_named_by(credentials.identity()).value_or(""),
              [this](PeerId peer, const pb::StreamReply& reply) { server_.send(peer, reply); }),
      visits_(loop, [this](PeerId peer, const pb::StreamReply& reply) { server_.send(peer, reply); }),
      live_timer_(loop),
      disk_(loop) {}

Result<> StreamServer::listen(const std::vector<Address>& addresses, Transport transport) {
  return server_.listen(addresses, transport).and_then([this] { return intake_.listen(state_folder_); });
}

void StreamServer::start_serving() {
  serving_ = true;
  for (auto& [peer, reader] : readers_) serve(peer, reader);
}

void StreamServer::on_open(PeerId peer, const std::string& identity) {
  if (identity.starts_with(kCopiesIdentityPrefix)) {
    copiers_[peer] = identity.substr(kCopiesIdentityPrefix.size());
    return;
  }
  if (const auto viewer = viewer_named_by(identity)) {
    readers_[peer] = {.user = viewer->owner(), .only_views = true};
    return;
  }
  const auto user = user_named_by(identity);
  if (user) copiers_[peer] = user->name;
  if (!user && identity != kAdminIdentity) return server_.close(peer, {"not a reader"});
  readers_[peer].user = user ? std::optional(user->name) : std::nullopt;
}

void StreamServer::on_close(PeerId peer) {
  copiers_.erase(peer);
  copies_.on_close(peer);
  visits_.on_close(peer);
  const auto gone = readers_.extract(peer);
  if (!gone) return;
  const Reader& reader = gone.mapped();
  if (reader.inspects) handlers_.on_inspector_gone(peer);
  const auto has_its_sender = [&](const auto& other) {
    return other.second.input_sender == reader.input_sender;
  };
  if (reader.input_sender != 0 && std::ranges::none_of(readers_, has_its_sender)) {
    pb::ToKeeper message;
    message.mutable_input()->set_sender(reader.input_sender);
    message.mutable_input()->set_has_left(true);
    handlers_.to_keeper(reader.attempt(), std::move(message));
  }
  if (!reader.request.as_owner() || live_stream(reader) == nullptr || has_job_reader(reader.attempt())) return;
  live_.on_reader_gone(reader.attempt(), boot_now());
  step_live_output();
}

void StreamServer::on_request(PeerId peer, std::string_view bytes) {
  pb::StreamRequest request;
  if (!parse_message(bytes, request)) return server_.close(peer, {"a damaged request"});
  if (request.has_store()) return on_store_request(peer, std::move(*request.mutable_store()));
  if (!readers_.contains(peer)) return server_.close(peer, {"not a reader"});
  Reader& reader = readers_.at(peer);
  const bool only_reads =
      (request.has_read_output() && !request.read_output().as_owner()) || request.read_stacks().saved();
  if (reader.only_views && !only_reads) return server_.close(peer, {"a dashboard's link allows only reading"});
  pb::StreamReply reply;
  if (request.has_input()) {
    on_input(reader, request.input());
  } else if (request.has_resize()) {
    on_resize(reader, request.resize());
  } else if (request.has_shell() || request.has_read_stacks()) {
    return on_visit(peer, reader, request);
  } else if (request.has_read_output()) {
    if (reader.unanswered) return server_.close(peer, {"two reads at once"});
    on_read(peer, reader, request.read_output());
  } else if (request.has_inspect()) {
    reader.inspects = true;
    if (!reader.user) return handlers_.on_inspect(peer, request.inspect());
    reply.mutable_inspection()->set_failure(
        "permission denied: it takes the cluster key; try --local, or sudo");
    return server_.send(peer, reply);
  } else if (request.has_read_flight_record()) {
    if (reader.user) return server_.close(peer, {"the flight record takes the cluster key"});
    reader.inspects = true;
    reply.set_flight_record(flight_records());
    return server_.send(peer, reply);
  }
  if (const StreamState* state = active_state(reader, reader.attempt())) confirm_input(peer, reader, *state);
}

void StreamServer::on_store_request(PeerId peer, pb::StoreRequest request) {
  if (!copiers_.contains(peer)) return server_.close(peer, {"it names no user whose copies it wants"});
  if (readers_.contains(peer)) readers_.at(peer).inspects = true;
  if (const auto taken = copies_.on_request(peer, copiers_.at(peer), std::move(request)); !taken)
    server_.close(peer, taken.error());
}

void StreamServer::on_input(Reader& reader, const pb::Input& input) {
  if (!reader.input_confirmed) reader.input_confirmed = 0;
  const AttemptId attempt{input.attempt_id()};
  if (active_state(reader, attempt) == nullptr) {
    reader.missed_input = true;
    return;
  }
  if (reader.input_sender != input.sender()) replace_senders(attempt, input.sender());
  reader.input_sender = input.sender();
  pb::ToKeeper message;
  *message.mutable_input() = input;
  handlers_.to_keeper(attempt, std::move(message));
}

// The keeper counts the input of only one sender, so the newest takes over.
void StreamServer::replace_senders(AttemptId attempt, std::uint64_t newest) {
  pb::StreamReply reply;
  reply.set_input_replaced(true);
  for (const auto& [peer, other] : readers_) {
    if (other.attempt() == attempt && other.input_sender != 0 && other.input_sender != newest)
      server_.send(peer, reply);
  }
}

void StreamServer::on_resize(const Reader& reader, const pb::StreamRequest::Resize& resize) const {
  const AttemptId attempt{resize.attempt_id()};
  if (active_state(reader, attempt) == nullptr) return;
  pb::ToKeeper message;
  *message.mutable_window() = resize.window();
  handlers_.to_keeper(attempt, std::move(message));
}

Result<KeeperDoor> StreamServer::find_door(const Reader& reader, AttemptId attempt) const {
  const StreamState* state = active_state(reader, attempt);
  if (state == nullptr || state->keeper == 0) return fail("the job does not run there now");
  if (state->door.empty()) return fail("an earlier version of Scorewatch started the job there");
  return KeeperDoor{state->door, state->keeper};
}

void StreamServer::on_visit(PeerId peer, Reader& reader, const pb::StreamRequest& request) {
  reader.inspects = true;
  const AttemptId attempt{request.has_shell() ? request.shell().start().attempt_id()
                                              : request.read_stacks().attempt_id()};
  if (request.shell().has_start()) {
    const auto door = find_door(reader, attempt);
    if (door)
      log(Level::kInfo, "{} opens a shell beside rank {} of attempt {:x}",
          printable(reader.user.value_or("a key holder")), request.shell().start().rank(), raw(attempt));
    visits_.open_shell(peer, door, request.shell().start());
  } else if (request.has_shell()) {
    visits_.on_shell_request(peer, request.shell());
  } else if (request.read_stacks().saved()) {
    visits_.read_saved_stacks(peer, AttemptFiles(state_folder_, attempt), reader.user);
  } else {
    visits_.take_stacks(peer, find_door(reader, attempt));
  }
}

void StreamServer::on_read(PeerId peer, Reader& reader, const pb::StreamRequest::ReadOutput& request) {
  reader.request = request;
  reader.unanswered = true;
  if (request.as_owner()) {
    if (live_stream(reader) != nullptr) live_.on_read(reader.attempt(), request.offset());
    if (active_state(reader, reader.attempt()) != nullptr) send_receipt(reader.attempt(), request.offset());
  }
  serve(peer, reader);
}

void StreamServer::on_piece(const pb::OutputPiece& piece) {
  const AttemptId attempt{piece.attempt_id()};
  live_.on_piece(piece, has_job_reader(attempt), boot_now());
  step_live_output();
  serve_readers_of(attempt);
}

void StreamServer::step_live_output() {
  for (const auto& [attempt, offset] : live_.step(boot_now())) send_receipt(attempt, offset);
  live_timer_.at(live_.next_deadline(), [this] { step_live_output(); });
}

void StreamServer::send_receipt(AttemptId attempt, std::uint64_t offset) const {
  pb::ToKeeper message;
  message.set_output_read(offset);
  handlers_.to_keeper(attempt, std::move(message));
}

void StreamServer::on_state(AttemptId attempt, StreamState state) {
  for (auto& [peer, reader] : readers_) {
    if (reader.attempt() == attempt && reader.may_see(state.owner)) confirm_input(peer, reader, state);
  }
  if (state.is_active) {
    active_[attempt] = std::move(state);
  } else {
    intake_.catch_up();
    live_.on_keeper_gone(attempt);
    active_.erase(attempt);
  }
  serve_readers_of(attempt);
}

void StreamServer::serve_readers_of(AttemptId attempt) {
  for (auto& [peer, reader] : readers_) {
    if (reader.attempt() == attempt) serve(peer, reader);
  }
}

const StreamState* StreamServer::active_state(const Reader& reader, AttemptId attempt) const {
  const auto found = active_.find(attempt);
  return found != active_.end() && reader.may_see(found->second.owner) ? &found->second : nullptr;
}

const LiveOutput::Stream* StreamServer::live_stream(const Reader& reader) const {
  const LiveOutput::Stream* stream = live_.find(reader.attempt());
  return stream != nullptr && reader.may_see(stream->owner) ? stream : nullptr;
}

bool StreamServer::has_job_reader(AttemptId attempt) const {
  return std::ranges::any_of(readers_, [attempt](const auto& entry) {
    return entry.second.attempt() == attempt && entry.second.request.as_owner();
  });
}

void StreamServer::confirm_input(PeerId peer, Reader& reader, const StreamState& state) {
  if (!reader.input_confirmed || reader.input_sender != state.input_sender ||
      state.input_taken <= *reader.input_confirmed)
    return;
  reader.input_confirmed = state.input_taken;
  pb::StreamReply reply;
  reply.set_input_taken(state.input_taken);
  server_.send(peer, reply);
}

void StreamServer::serve(PeerId peer, Reader& reader) {
  if (!serving_ || !reader.unanswered) return;
  // A read that is under way may have found an attempt's folder before its first output. It must not then be
  // taken for the end.
  reader.stale = reader.reading;
  const auto& request = reader.request;
  const StreamState* state = active_state(reader, reader.attempt());
  if (state != nullptr && reader.missed_input) {
    // This answer makes the reader send its input again.
    reader.missed_input = false;
    return answer(peer, reader, make_output(Output::UNKNOWN_ATTEMPT, request.offset()));
  }
  if (auto output = read_memory(reader)) return answer(peer, reader, std::move(*output));
  // The keeper reports each write, so there is no need to look at the disk before that.
  const bool is_ahead = state != nullptr && state->output_written <= request.offset();
  if (is_ahead && request.wait() && request.tail() == 0) return;
  if (!reader.reading) read_disk(peer, reader);
}

std::optional<Output> StreamServer::read_memory(const Reader& reader) const {
  const LiveOutput::Stream* stream = live_stream(reader);
  if (stream == nullptr || reader.request.tail() > 0) return {};
  const std::uint64_t offset = reader.request.offset();
  if (offset == stream->unread.end() && stream->is_complete && !stream->is_active)
    return make_output(Output::COMPLETE, offset);
  std::string data;
  if (offset < stream->unread.end())
    data.reserve(std::min<std::uint64_t>(stream->unread.end() - offset, kMaxPieceBytes));
  while (data.size() < kMaxPieceBytes) {
    const std::string_view chunk = stream->unread.chunk_from(offset + data.size());
    if (chunk.empty()) break;
    data += chunk.substr(0, kMaxPieceBytes - data.size());
  }
  if (data.empty()) return {};
  return make_output(Output::MORE, offset, std::move(data));
}

void StreamServer::read_disk(PeerId peer, Reader& reader) {
  reader.reading = true;
  reader.stale = false;
  const auto read = [files = AttemptFiles(state_folder_, reader.attempt()), request = reader.request,
                     user = reader.user]() -> std::optional<SpoolPiece> {
    const Path& folder = files.output_folder();
    const bool exists = user ? files.owner() == *user : access(folder.c_str(), F_OK) == 0;
    if (!exists) return {};
    const std::uint64_t tail = request.tail();
    return read_spool(folder, tail > 0 ? find_spool_tail(folder, tail) : request.offset(), kMaxPieceBytes);
  };
  // The state is noted first, because only a read that began after a write can prove that the write was lost.
  const StreamState* state = active_state(reader, reader.attempt());
  disk_.run(read, [this, peer, answers = reader.answers,
                   before = state != nullptr ? std::optional(*state)
                                             : std::nullopt](std::optional<SpoolPiece> piece) {
    const auto found = readers_.find(peer);
    if (found == readers_.end()) return;
    Reader& waiting = found->second;
    waiting.reading = false;
    // The request may have been answered from memory while the disk was read.
    auto output = waiting.answers == answers ? explain_piece(waiting, before, std::move(piece)) : std::nullopt;
    if (output) {
      answer(peer, waiting, std::move(*output));
    } else if (waiting.stale) {
      serve(peer, waiting);
    }
  });
}

// Turns what the disk gave into an answer, or returns nothing if the reader has to wait. `before` is the
// attempt's state when the read began. An offset past the requested one tells the reader of a gap.
std::optional<Output> StreamServer::explain_piece(const Reader& reader,
                                                  const std::optional<StreamState>& before,
                                                  std::optional<SpoolPiece> piece) const {
  const std::uint64_t asked = reader.request.offset();
  const bool has_data = piece && !piece->data.empty();
  if (has_data && (piece->offset == asked || reader.request.tail() > 0))
    return make_output(Output::MORE, piece->offset, std::move(piece->data));
  // The attempt may have begun during the read, and then it is neither unknown nor complete.
  if (!before && reader.stale) return {};
  if (!before && !piece) return make_output(Output::UNKNOWN_ATTEMPT, asked);
  if (before && before->output_written <= asked) {
    // A reader who has seen the job end must get its last lines too.
    if (reader.request.wait() || before->is_draining) return {};
    return make_output(Output::CAUGHT_UP, asked);
  }
  // The spool will never have the requested bytes, so the output goes on at the next offset that has any.
  const LiveOutput::Stream* stream = live_stream(reader);
  std::vector<std::uint64_t> offsets;
  if (piece) offsets.push_back(piece->offset);
  if (before) offsets.push_back(before->output_written);
  if (stream != nullptr) offsets.push_back(stream->unread.start());
  std::erase_if(offsets, [asked](std::uint64_t offset) { return offset <= asked; });
  if (offsets.empty()) return make_output(Output::COMPLETE, asked);
  return make_output(Output::MORE, std::ranges::min(offsets));
}

void StreamServer::answer(PeerId peer, Reader& reader, Output output) {
  ++reader.answers;
  reader.unanswered = false;
  reader.has_end = output.state() != Output::MORE;
  pb::StreamReply reply;
  *reply.mutable_output() = std::move(output);
  server_.send(peer, reply);
}

bool StreamServer::send_stable() const {
  const auto is_served = [this](const auto& entry) {
    return entry.second.has_end || entry.second.inspects || active_.contains(entry.second.attempt());
  };
  return std::ranges::all_of(readers_, is_served) && !live_.awaits_first_reader() &&
         server_.unstable_peers().empty();
}

}  // namespace sc
