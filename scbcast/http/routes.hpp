// Decides what an HTTP request asks for, or why it is refused.
#pragma once

#include <variant>

#include "libbase/ids.hpp"
#include "libbase/text/address.hpp"
#include "scbcast/http/http.hpp"

namespace sc {

// A report is a response that is made from the cluster's present state.
enum class Report : std::uint8_t { kStatus, kMetrics, kHealth };

struct Subscription {
  std::optional<std::uint64_t> after;
};

struct EvidenceRequest {
  JobId job{};
  std::uint32_t attempt = 0;  // 0 means the last that failed.
  std::string token;
};

using Route = std::variant<HttpResponse, Report, Subscription, EvidenceRequest>;

// Decides how to answer a request. `own` is the address that scbcast listens on.
Route route(const HttpRequest& request, const Address& own);

}  // namespace sc
