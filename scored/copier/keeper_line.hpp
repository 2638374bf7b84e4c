// sccopy's end of the socket to its keeper. It holds the latest of what the keeper has said, and the report
// that goes the other way.
#pragma once

#include "libcopy/tree_writer.hpp"
#include "scored/attempt/keeper.pb.h"
#include "scored/attempt/message_socket.hpp"

namespace sc {

class KeeperLine {
 public:
  explicit KeeperLine(int socket) : socket_(socket), link_(socket) {}

  // Returns the time on a clock that stands still while this process is frozen with the ranks.
  TimePoint now();
  // Takes the messages that have come. It waits for one until `deadline` on that clock, or until `other` is
  // readable.
  Result<> wait(TimePoint deadline, int other = -1);
  // These are empty until they have come.
  const pb::ToCopier::Start& start() const { return start_; }
  const pb::CopyOrders& orders() const { return orders_; }
  bool must_finish() const { return must_finish_; }
  // Returns whether the ranks died of the stop signal, so that only folders which they have not touched since
  // count.
  bool were_ranks_interrupted() const { return were_ranks_interrupted_; }
  // Returns true once for each time that the keeper has asked for a look.
  bool take_look_request() { return std::exchange(must_look_, false); }

  pb::CopyReport& report() { return report_; }
  // Sends the report if it has changed.
  void publish();
  // Publishes the progress of a copy, about once a second, so that a short copy causes no traffic.
  void show_progress(const CopyProgress& progress);
  void end_progress();
  void note(const std::string& text) const;
  // Blocks until the keeper has the message.
  void send(const pb::FromCopier& message) const;

 private:
  void receive();

  int socket_;
  MessageSocket link_;
  Result<> received_;
  std::vector<pb::ToCopier>
      inbox_;  // Only wait() acts on these, so that a look at the clock changes no orders.
  Duration frozen_time_{};
  pb::ToCopier::Start start_;
  pb::CopyOrders orders_;
  bool must_look_ = false;
  bool must_finish_ = false;
  bool were_ranks_interrupted_ = false;
  pb::CopyReport report_;
  pb::FromCopier published_;
  TimePoint progress_due_ = kNever;
};

}  // namespace sc
