// Asks nodes questions that have one answer each.
#pragma once

#include "score/client/session.hpp"

namespace sc {

// A node that has not even accepted the connection after this long is given up.
inline constexpr Duration kNodeContactLimit = 3s;

// Asks one node one question at a time, and asks again after a reconnect.
class NodeQuery {
 public:
  NodeQuery(Session& session, const std::string& node);

  void ask(const pb::StreamRequest& request, Duration limit);
  const std::string& node() const { return node_; }
  // Returns nothing until the reply has come or the limit has passed.
  const std::optional<Result<pb::StreamReply>>& answer() const { return answer_; }

 private:
  void on_open();
  void on_message(std::string_view bytes);

  std::string node_;
  pb::StreamRequest request_;
  std::optional<Result<pb::StreamReply>> answer_;
  Timer deadline_;
  Timer contact_deadline_;
  std::unique_ptr<Dialer> dialer_;
};

struct NodeToAsk {
  std::string name;
  Duration limit;
};

using AnswerHandler = std::function<void(const std::string& node, const Result<pb::StreamReply>&)>;

// Puts the same question to many nodes at once, and hands each answer on as it comes.
void ask_nodes(Session& session, const std::vector<NodeToAsk>& nodes, const pb::StreamRequest& request,
               const AnswerHandler& on_answer);

}  // namespace sc
