// The little of HTTP/1.1 that scbcast speaks: one request on a connection, with no body.
//
// libevent's own HTTP server cannot limit connections, or the time that a request takes in all, so Boost.Beast
// parses the request and libevent only moves the bytes.
#pragma once

#include "scbcast/state/shared_message.hpp"

namespace sc {

enum class HttpStatus : std::uint16_t {
  kOk = 200,
  kBadRequest = 400,
  kForbidden = 403,
  kNotFound = 404,
  kMethodNotAllowed = 405,
  kRequestTimeout = 408,
  kContentTooLarge = 413,
  kHeadersTooLarge = 431,
  kUnavailable = 503,
};

struct HttpRequest {
  std::string method;
  std::string path;
  std::string query;
  std::string host;
  std::string last_event_id;
  bool has_body = false;
};

struct HttpResponse {
  HttpStatus status = HttpStatus::kOk;
  std::string_view type = "text/plain; charset=utf-8";
  Batch body;  // empty: a stream follows, until the connection closes
};

// The length of the request line and headers, with the empty line; nothing if they have yet to end.
std::optional<std::size_t> find_end_of_head(std::string_view bytes);
// Nothing if it is not HTTP/1.
std::optional<HttpRequest> parse_request(std::string_view head);
// As it is written: no %XX is decoded.
std::optional<std::string_view> query_value(std::string_view query, std::string_view name);

// A line of plain text.
HttpResponse text_response(HttpStatus status, std::string_view text);
std::string format_head(const HttpResponse& response);

}  // namespace sc
