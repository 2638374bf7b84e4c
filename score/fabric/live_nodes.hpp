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

using Steps = std::map<std::string, pb::Step>;  // by node
using StepResults = std::map<std::string, Result<pb::StepResult>>;

class LiveNodes {
 public:
  explicit LiveNodes(Session& session);

  // Asks all at once, one question a node, and returns what each scfabric printed, in the same order.
  std::vector<Result<std::string>> ask(const std::vector<Question>& questions, Duration limit);
  // A node's first step starts `scfabric COMMAND` there, and the end of this object ends it.
  StepResults step(const std::string& command, const Steps& steps, Duration limit);

 private:
  struct Line {
    explicit Line(EventLoop& loop) : deadline(loop) {}

    pb::StreamRequest request;
    Duration limit{};
    Result<std::string>* answer = nullptr;  // while a question is open
    bool sent = false;
    bool in_dialogue = false;
    Error trouble;
    Timer deadline;
    std::optional<Dialer> dialer;
  };

  Line& line_to(const std::string& node);
  void send(Line& line);
  void on_message(Line& line, std::string_view bytes);
  void on_close(Line& line, const Error& error);
  void settle(Line& line, Result<std::string> answer);

  Session& session_;
  Duration contact_limit_;
  std::map<std::string, Line> lines_;
  std::size_t open_questions_ = 0;
};

}  // namespace sc
