#include "scbcast/http/evidence_desk.hpp"

#include "libbase/exit_codes.hpp"
#include "libbase/os/memory_file.hpp"
#include "libbase/os/process.hpp"
#include "libbase/time/clock.hpp"
#include "libcomm/auth/view_token.hpp"

namespace sc {
namespace {

// Alerts share the runner, and must never wait behind these.
constexpr int kMaxAtOnce = 4;
constexpr Duration kEvidenceLimit = 30s;
constexpr std::size_t kMaxEvidenceBytes = 8 * kMiB;

HttpResponse response_for(CommandOutcome outcome) {
  if (outcome.result)
    return {.type = "application/json", .body = {make_shared_bytes(std::move(outcome.output))}};
  if (outcome.exit_code == kExitFailure)
    return text_response(HttpStatus::kForbidden,
                         "this link does not open that job: it is another user's, or is no longer known");
  return text_response(HttpStatus::kUnavailable,
                       "cannot fetch the evidence: " + printable(outcome.result.error().message));
}

}  // namespace

void EvidenceDesk::request(PeerId client, const EvidenceRequest& request) {
  // This check only keeps strangers from starting processes.
  if (!is_valid_view_token(request.token, credentials_, wall_now())) {
    return answer(client,
                  text_response(HttpStatus::kUnauthorized,
                                "output and stacks are private; open a fresh link from `score dashboard`"));
  }
  auto token = memory_file("token", request.token);
  if (!token || running_ >= kMaxAtOnce)
    return answer(client,
                  text_response(HttpStatus::kUnavailable, "too many are asking for evidence; try again"));
  ++running_;
  const Command command{.words = {sibling_program("score"), "evidence", std::to_string(raw(request.job)),
                                  config_file_, std::to_string(request.attempt)},
                        .limit = kEvidenceLimit,
                        .max_output = kMaxEvidenceBytes,
                        .input = std::make_shared<const Fd>(std::move(*token))};
  loop_.post([this, client, command] {
    runner_.run(command, [this, client](CommandOutcome outcome) {
      --running_;
      answer(client, response_for(std::move(outcome)));
    });
  });
}

void EvidenceDesk::answer(PeerId client, HttpResponse response) {
  const std::scoped_lock lock(mutex_);
  answers_.emplace_back(client, std::move(response));
  bell_.ring();
}

EvidenceDesk::Answers EvidenceDesk::take_answers() {
  const std::scoped_lock lock(mutex_);
  bell_.clear();
  return std::exchange(answers_, {});
}

}  // namespace sc
