// Runs scfabric on a cluster's nodes, through their daemons. Each connection is kept for the next question.
#pragma once

#include <map>

#include "libcomm/proto/inspect.pb.h"
#include "score/client/session.hpp"

namespace sc {

struct Question {
  std::string node;
  Words arguments;
  std::string input;
};

using Steps = std::map<std::string, pb::Step>;  // By node.
using StepResults = std::map<std::string, Result<pb::StepResult>>;

class LiveNodes {
 public:
  explicit LiveNodes(Session& session);

  // Asks all at once, one question a node, and returns what each scfabric printed, in the same order.
  std::vector<Result<std::string>> ask(const std::vector<Question>& questions, Duration limit);
  // Has each node take its step. A node's first step starts `scfabric COMMAND` there, which runs until this
  // object is destroyed.
  StepResults step(const std::string& command, const Steps& steps, Duration limit);

 private:
  struct Connection {
    explicit Connection(EventLoop& loop) : deadline(loop) {}

    pb::StreamRequest request;
    Duration limit{};
    Result<std::string>* answer = nullptr;  // Null unless a question is open.
    bool sent = false;
    bool in_dialogue = false;
    Error last_error;
    Timer deadline;
    std::optional<Dialer> dialer;
  };

  Connection& connection_to(const std::string& node);
  void send(Connection& peer);
  void on_message(Connection& peer, std::string_view bytes);
  void on_close(Connection& peer, const Error& error);
  void settle(Connection& peer, Result<std::string> answer);

  Session& session_;
  Duration contact_limit_;
  std::map<std::string, Connection> connections_;
  std::size_t open_questions_ = 0;
};

}  // namespace sc
