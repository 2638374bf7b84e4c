#include "scbcast/http/routes.hpp"

#include "libbase/text/job_id.hpp"
#include "libbase/text/text.hpp"
#include "scbcast/web/assets.hpp"

namespace sc {
namespace {

// Returns whether the request may come from DNS rebinding, in which a foreign web page makes its own name
// resolve to 127.0.0.1 to read what is served there. Such a request still carries that name. The port is
// ignored, so that ssh tunnels work.
bool may_be_rebound(const std::string& host_header) {
  if (host_header.empty()) return false;
  const auto address = parse_address(host_header, 1);
  return !address || !(address->is_numeric() || address->is_loopback());
}

// Finds the event to resume after. A browser that reconnects repeats its first URL, so the header is newer than
// the query, and wins.
Route subscription(const HttpRequest& request) {
  const auto after =
      request.last_event_id.empty() ? query_value(request.query, "after") : request.last_event_id;
  if (!after) return Subscription{};
  if (const auto seq = parse_number<std::uint64_t>(*after)) return Subscription{seq};
  return text_response(HttpStatus::kBadRequest,
                       "Last-Event-ID and ?after= take the number of the last event that you had, such as 42");
}

Route evidence(const HttpRequest& request) {
  constexpr std::string_view kScheme = "bearer ";
  const auto job = parse_job_id(query_value(request.query, "job").value_or(""));
  const auto attempt = parse_number<std::uint32_t>(query_value(request.query, "attempt").value_or("0"));
  if (!job || !attempt)
    return text_response(HttpStatus::kBadRequest, "ask for /api/why?job=12, with &attempt=2 if you like");
  const bool has_token = to_lower(request.authorization).starts_with(kScheme);
  return EvidenceRequest{*job, *attempt, has_token ? request.authorization.substr(kScheme.size()) : ""};
}

}  // namespace

Route route(const HttpRequest& request, const Address& own) {
  if (own.is_loopback() && may_be_rebound(request.host)) {
    return text_response(HttpStatus::kForbidden,
                         "scbcast listens on loopback, and so answers only to localhost or an IP address; "
                         "use one in the URL, or have your proxy send \"Host: localhost\"");
  }
  if (request.method != "GET" && request.method != "HEAD") {
    return text_response(HttpStatus::kMethodNotAllowed, "scbcast is read-only; use GET");
  }
  if (request.has_body) return text_response(HttpStatus::kContentTooLarge, "send the request without a body");
  if (request.path == "/api/status") return Report::kStatus;
  if (request.path == "/metrics") return Report::kMetrics;
  if (request.path == "/healthz") return Report::kHealth;
  if (request.path == "/api/events") return subscription(request);
  if (request.path == "/api/why") return evidence(request);
  if (const auto asset = find_asset(request.path)) {
    return HttpResponse{.type = asset->type, .body = {SharedBytes{asset->body}}};
  }
  return text_response(HttpStatus::kNotFound,
                       "no such page; there are /, /api/status, /api/events, /api/why, /metrics and /healthz");
}

}  // namespace sc
