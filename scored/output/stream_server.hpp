// Serves the ranks' output to `score`, and takes its standard input. A reader has only one request open at a
// time, so nothing piles up for a slow one. Requests for copies come to the same port, and go to CopyServer.
// Those for shells and stacks go to Visits. All of this runs on StreamService's thread.
#pragma once

#include "libcomm/channel/server.hpp"
#include "libcomm/loop/worker.hpp"
#include "libcomm/proto/client.pb.h"
#include "scored/attempt/spool.hpp"
#include "scored/copies/copy_server.hpp"
#include "scored/core/live_output.hpp"
#include "scored/output/output_intake.hpp"
#include "scored/output/visits.hpp"

namespace sc {

// This is what an attempt's keeper last reported about its output and input.
struct StreamState {
  bool is_active = false;  // Whether the output can still grow.
  std::string owner;
  std::uint64_t output_written = 0;
  std::uint64_t input_taken = 0;
  std::uint64_t input_sender = 0;
  std::string door;
  pid_t keeper = 0;
  bool is_draining = false;  // The attempt has ended, and its keeper is writing what the pipes still hold.
};

class StreamServer {
 public:
  struct Handlers {
    std::function<void(AttemptId, pb::ToKeeper)> to_keeper;
    // These two serve `score fabric`, which connects to the same port.
    std::function<void(PeerId, pb::StreamRequest::Inspect)> on_inspect;
    std::function<void(PeerId)> on_inspector_gone;
  };

  StreamServer(EventLoop& loop, const Credentials& credentials, Path state_folder, Path copy_dir,
               Handlers handlers);

  Result<> listen(const std::vector<Address>& addresses, Transport transport);
  std::uint16_t port() const { return server_.port(); }
  // Starts answering reads. Call it once running keepers are adopted, or their attempts would look complete.
  void start_serving();
  void on_state(AttemptId attempt, StreamState state);
  void send(PeerId peer, const pb::StreamReply& reply) { server_.send(peer, reply); }
  // Returns whether every reader of an attempt that has ended has received the end of its output.
  bool send_stable() const;

 private:
  using Output = pb::StreamReply::Output;

  struct Reader {
    std::optional<std::string> user;  // Absent for a holder of the cluster key.
    bool only_views = false;  // It has the ticket of a dashboard's link, and must not reach a running job.
    pb::StreamRequest::ReadOutput request;
    std::uint64_t answers = 0;
    bool unanswered = false;
    bool reading = false;  // A read from the disk is under way.
    bool stale = false;    // Something changed during that read.
    bool has_end = false;
    bool inspects = false;      // It is no reader of output, so nobody waits for it to finish.
    bool missed_input = false;  // Its input arrived before the attempt did.
    std::optional<std::uint64_t> input_confirmed;  // Set once it has sent input.
    std::uint64_t input_sender = 0;

    AttemptId attempt() const { return AttemptId{request.attempt_id()}; }
    // Returns whether this reader may see an attempt of `owner`. One that it may not see is treated as absent.
    bool may_see(std::string_view owner) const { return !user || *user == owner; }
  };

  void on_open(PeerId peer, const std::string& identity);
  void on_close(PeerId peer);
  void on_request(PeerId peer, std::string_view bytes);
  void on_store_request(PeerId peer, pb::StoreRequest request);
  void on_input(Reader& reader, const pb::Input& input);
  void replace_senders(AttemptId attempt, std::uint64_t newest);
  void on_resize(const Reader& reader, const pb::StreamRequest::Resize& resize) const;
  void on_visit(PeerId peer, Reader& reader, const pb::StreamRequest& request);
  Result<KeeperDoor> find_door(const Reader& reader, AttemptId attempt) const;
  void on_read(PeerId peer, Reader& reader, const pb::StreamRequest::ReadOutput& request);
  void on_piece(const pb::OutputPiece& piece);
  void step_live_output();
  void send_receipt(AttemptId attempt, std::uint64_t offset) const;
  void serve_readers_of(AttemptId attempt);

  // These return null if the attempt is not there, or the reader may not see it.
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
  CopyServer copies_;
  Visits visits_;
  LiveOutput live_;
  Timer live_timer_;
  Worker disk_;
  std::map<AttemptId, StreamState> active_;
  std::map<PeerId, Reader> readers_;
  std::map<PeerId, std::string> copiers_;  // The peers that may use copies, with the name of their user.
  bool serving_ = false;
};

}  // namespace sc
