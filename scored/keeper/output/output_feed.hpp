// Sends an attempt's output to scored through a socket, for a job that has a reader. No disk is involved.
//
// The output stays in memory here until the reader has it, so that it can be sent again if scored restarts.
#pragma once

#include "libbase/os/files.hpp"
#include "scored/attempt/keeper.pb.h"
#include "scored/attempt/output_buffer.hpp"
#include "scored/keeper/loop/poll_set.hpp"

namespace sc {

class OutputFeed {
 public:
  // `folder` is the state folder, where scored listens.
  OutputFeed(Path folder, const pb::Launch& launch);

  void append(std::string_view records) { unread_.append(records); }
  void on_read(std::uint64_t offset) { unread_.drop_before(offset); }
  std::uint64_t start() const { return unread_.start(); }
  // Connects if it must, and sends what the socket takes. It never waits.
  void step(TimePoint now);
  void watch(PollSet& ready);
  TimePoint next_deadline() const;

  // Sends the rest, and says that the stream ends at `end`. It waits briefly for a scored that is slow. It
  // waits for one that is not running only if `is_only_copy` says that the spool lacks some of the output.
  void finish(std::uint64_t end, bool is_only_copy);

 private:
  bool has_more() const;
  void prepare_frame();
  void disconnect();

  Path folder_;
  pb::OutputPiece header_;
  OutputBuffer unread_;
  Fd socket_;
  TimePoint next_connect_;
  std::uint64_t framed_ = 0;  // The offset after the last frame on this connection.
  std::string frame_;
  std::size_t frame_sent_ = 0;
  bool ended_ = false;
  bool end_framed_ = false;
};

}  // namespace sc
