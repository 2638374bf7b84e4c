// Serves ranks' output to `score`, and takes its standard input. A reader has one question open at a time, so a
// slow one costs this daemon nothing. All of it runs on StreamService's thread.
#pragma once

#include "libcomm/channel/server.hpp"
#include "libcomm/loop/worker.hpp"
#include "libcomm/proto/client.pb.h"
#include "scored/attempt/spool.hpp"
#include "scored/core/live_output.hpp"
#include "scored/output/output_intake.hpp"

namespace sc {

// What an attempt's keeper last said of its streams.
struct StreamState {
  bool is_active = false;  // its output can still grow
  std::string owner;
  std::uint64_t output_written = 0;
  std::uint64_t input_taken = 0;
};

class StreamServer {
 public:
  struct Handlers {
    std::function<void(AttemptId, pb::ToKeeper)> to_keeper;
    // For `score fabric`, which calls on the same port.
    std::function<void(PeerId, pb::StreamRequest::Inspect)> on_inspect;
    std::function<void(PeerId)> on_inspector_gone;
  };

  StreamServer(EventLoop& loop, const Credentials& credentials, Path state_folder, Handlers handlers);

  Result<> listen(const std::vector<Address>& addresses, Transport transport);
  // Until then, an attempt whose keeper is not yet adopted would look complete.
  void start_serving();
  void on_state(AttemptId attempt, StreamState state);
  void send(PeerId peer, const pb::StreamReply& reply) { server_.send(peer, reply); }
  // Has every reader got the end of the attempts that have ended?
  bool send_stable() const;

 private:
  using Output = pb::StreamReply::Output;

  struct Reader {
    std::optional<std::string> user;  // absent for a key holder
    pb::StreamRequest::ReadOutput question;
    std::uint64_t answers = 0;
    bool unanswered = false;
    bool reading = false;  // from the disk
    bool stale = false;    // there was progress during the read
    bool has_end = false;
    bool inspects = false;                         // it is `score fabric`, which waits for no output
    bool missed_input = false;                     // it came before the attempt did
    std::optional<std::uint64_t> input_confirmed;  // set once it has sent input

    AttemptId attempt() const { return AttemptId{question.attempt_id()}; }
    // To a user, another's attempt looks like one that is not here.
    bool may_see(std::string_view owner) const { return !user || *user == owner; }
  };

  void on_open(PeerId peer, const std::string& identity);
  void on_close(PeerId peer);
  void on_request(PeerId peer, std::string_view bytes);
  void on_input(Reader& reader, const pb::Input& input);
  void on_question(PeerId peer, Reader& reader, const pb::StreamRequest::ReadOutput& question);
  void on_piece(const pb::OutputPiece& piece);
  void step_live_output();
  void send_receipt(AttemptId attempt, std::uint64_t offset) const;
  void serve_readers_of(AttemptId attempt);

  // These are null unless the attempt is there, and the reader may see it.
  const StreamState* active_state(const Reader& reader, AttemptId attempt) const;
  const LiveOutput::Stream* live_stream(const Reader& reader) const;
  bool has_job_reader(AttemptId attempt) const;

  void serve(PeerId peer, Reader& reader);
  std::optional<Output> read_memory(const Reader& reader) const;
  void read_disk(PeerId peer, Reader& reader);
  std::optional<Output> explain_piece(const Reader& reader, const std::optional<StreamState>& before,
                                      std::optional<SpoolPiece> piece) const;
  void answer(PeerId peer, Reader& reader, Output output);
  void confirm_input(PeerId peer, Reader& reader, const StreamState& state);

  Path state_folder_;
  Handlers handlers_;
  Server server_;
  OutputIntake intake_;
  LiveOutput live_;
  Timer live_timer_;
  Worker disk_;
  std::map<AttemptId, StreamState> active_;
  std::map<PeerId, Reader> readers_;
  bool serving_ = false;
};

}  // namespace sc
