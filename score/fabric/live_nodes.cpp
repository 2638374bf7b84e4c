#include "score/fabric/live_nodes.hpp"

#include <algorithm>

namespace sc {
namespace {

constexpr Duration kDialogueLimit = 10min;

Result<pb::StepResult> parse_result(const std::string& bytes) {
  pb::StepResult result;
  if (!parse_message(bytes, result)) return fail("its reply is damaged");
  if (result.has_failure()) return fail(Error{result.failure()});
  return result;
}

}  // namespace

LiveNodes::LiveNodes(Session& session)
    : session_(session), contact_limit_(std::clamp<Duration>(2 * session.config().watch.timeout, 5s, 30s)) {
  session_.release_watcher();
}

std::vector<Result<std::string>> LiveNodes::ask(const std::vector<Question>& questions, Duration limit) {
  std::vector<Result<std::string>> answers(questions.size());
  open_questions_ = questions.size();
  for (std::size_t index = 0; index < questions.size(); ++index) {
    const Question& question = questions[index];
    Connection& peer = connection_to(question.node);
    peer.answer = &answers[index];
    auto& inspect = *peer.request.mutable_inspect();
    inspect.mutable_arguments()->Assign(question.arguments.begin(), question.arguments.end());
    inspect.set_input(question.input);
    inspect.set_limit((question.input.empty() ? limit : kDialogueLimit).count());
    peer.limit = limit;
    peer.deadline.after(contact_limit_, [this, &peer] {
      settle(peer, fail("its scored cannot be reached ({})", peer.last_error.message));
    });
    if (peer.dialer->is_open()) send(peer);
  }
  while (open_questions_ > 0) session_.loop().run_one(1h);
  return answers;
}

StepResults LiveNodes::step(const std::string& command, const Steps& steps, Duration limit) {
  std::vector<Question> questions;
  for (const auto& [node, step] : steps) {
    Connection& peer = connection_to(node);
    questions.push_back({node, peer.in_dialogue ? Words{} : Words{command}, step.SerializeAsString()});
    peer.in_dialogue = true;
  }
  const auto answers = ask(questions, limit);
  StepResults results;
  for (std::size_t index = 0; index < questions.size(); ++index)
    results.emplace(questions[index].node, answers[index].and_then(parse_result));
  return results;
}

LiveNodes::Connection& LiveNodes::connection_to(const std::string& node) {
  Connection& peer = connections_.try_emplace(node, session_.loop()).first->second;
  if (peer.dialer) return peer;
  const Config& config = session_.config();
  peer.last_error = {"no answer within " + format_duration(contact_limit_)};
  peer.dialer.emplace(
      session_.loop(), session_.credentials(), targets_for(config.find_node(node)->addresses, config.transport),
      node_identity(node), DialPolicy{},
      Channel::Handlers{.on_open = [this, &peer] { send(peer); },
                        .on_message = [this, &peer](std::string_view bytes) { on_message(peer, bytes); },
                        .on_close = [this, &peer](const Error& error) { on_close(peer, error); }});
  return peer;
}

void LiveNodes::send(Connection& peer) {
  if (peer.answer == nullptr) return;
  peer.sent = true;
  peer.dialer->send(peer.request);
  const Duration wait = peer.limit + contact_limit_;
  peer.deadline.after(wait, [this, &peer, wait] {
    settle(peer, fail("its scored did not answer within {}", format_duration(wait)));
    // A late answer would be taken for that of the next question.
    peer.dialer.reset();
  });
}

void LiveNodes::on_message(Connection& peer, std::string_view bytes) {
  pb::StreamReply reply;
  if (!parse_message(bytes, reply) || !reply.has_inspection())
    return settle(peer, fail("its reply is damaged"));
  if (!reply.inspection().failure().empty()) return settle(peer, fail(Error{reply.inspection().failure()}));
  settle(peer, std::move(*reply.mutable_inspection()->mutable_output()));
}

void LiveNodes::on_close(Connection& peer, const Error& error) {
  peer.last_error = error;
  if (peer.sent) return settle(peer, fail("the connection to its scored broke ({})", error.message));
  if (is_mismatch(error)) settle(peer, fail("its scored cannot be talked to ({})", error.message));
}

void LiveNodes::settle(Connection& peer, Result<std::string> answer) {
  if (peer.answer == nullptr) return;
  *peer.answer = std::move(answer);
  peer.answer = nullptr;
  peer.sent = false;
  peer.deadline.cancel();
  --open_questions_;
}

}  // namespace sc
