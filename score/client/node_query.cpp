#include "score/client/node_query.hpp"

#include <list>

namespace sc {
namespace {

constexpr std::size_t kMaxOpenQueries = 256;

}  // namespace

NodeQuery::NodeQuery(Session& session, const std::string& node)
    : node_(node),
      deadline_(session.loop()),
      contact_deadline_(session.loop()),
      dialer_(session.dial_node(node, {.on_open = [this] { on_open(); },
                                       .on_message = [this](std::string_view bytes) { on_message(bytes); },
                                       .on_close = [](const Error& /*why*/) {}})) {
  contact_deadline_.after(kNodeContactLimit, [this] { answer_ = fail("the node does not answer"); });
}

void NodeQuery::ask(const pb::StreamRequest& request, Duration limit) {
  request_ = request;
  answer_.reset();
  dialer_->send(request_);
  deadline_.after(limit, [this] { answer_ = fail("the node does not answer"); });
}

void NodeQuery::on_open() {
  contact_deadline_.cancel();
  dialer_->send(request_);
}

void NodeQuery::on_message(std::string_view bytes) {
  if (pb::StreamReply reply; parse_message(bytes, reply)) answer_ = std::move(reply);
}

void ask_nodes(Session& session, const std::vector<NodeToAsk>& nodes, const pb::StreamRequest& request,
               const AnswerHandler& on_answer) {
  std::list<NodeQuery> open;
  for (auto next = nodes.begin(); next != nodes.end() || !open.empty();) {
    for (; next != nodes.end() && open.size() < kMaxOpenQueries; ++next)
      open.emplace_back(session, next->name).ask(request, next->limit);
    session.loop().run_one(1h);
    for (const NodeQuery& query : open) {
      if (query.answer()) on_answer(query.node(), *query.answer());
    }
    open.remove_if([](const NodeQuery& query) { return query.answer().has_value(); });
  }
}

}  // namespace sc
