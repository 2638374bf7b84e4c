// Takes the requests of `score` and scbcast, and decides when each is answered.
//
// A question may wait for something to happen, such as the next event. A reply then waits until all that had
// been decided when it was made is committed, so that a crash cannot take back what a user was told.
#pragma once

#include "scwatch/core/requests/alert_duty.hpp"
#include "scwatch/core/requests/job_owners.hpp"
#include "scwatch/core/requests/user_actions.hpp"
#include "scwatch/core/state/peers.hpp"

namespace sc {

class Requests {
 public:
  Requests(Context& context, const Peers& peers, Ports& ports, Jobs& jobs, const Capacity& capacity,
           JobOwners& owners, UserActions& actions)
      : context_(context),
        peers_(peers),
        ports_(ports),
        jobs_(jobs),
        capacity_(capacity),
        owners_(owners),
        actions_(actions) {}

  void on_request(PeerId peer, const pb::Request& asked);
  void on_disconnected(PeerId peer, bool by_its_host);
  // Answers the questions that have what they were waiting for.
  void answer_waiting();
  // Sends the replies that the last commit has made safe.
  void send_committed();

 private:
  struct HeldReply {
    std::uint64_t version = 0;  // It is sent when this version has been committed.
    watch_effect::SendReply send;
  };
  struct OpenRequests {
    std::vector<pb::Request> waiting;
    std::deque<HeldReply> held;
  };

  // These three return nothing if the request must wait.
  std::optional<pb::Reply> carry_out(PeerId peer, const pb::Request& request);
  std::optional<pb::Reply> answer_question(const pb::Request& request);
  std::optional<pb::Reply> describe_job(const pb::Request::GetJob& question);
  watch_effect::SendReply address(PeerId peer, const pb::Request& request, pb::Reply reply);
  void send_when_committed(watch_effect::SendReply send);

  Context& context_;
  const Peers& peers_;
  Ports& ports_;
  Jobs& jobs_;
  const Capacity& capacity_;
  JobOwners& owners_;
  UserActions& actions_;
  AlertDuties alert_duties_;
  std::map<PeerId, OpenRequests> open_;
};

}  // namespace sc
