// Parses and writes the small part of HTTP/1.1 that scbcast needs: one request on a connection, with no body.
//
// libevent's own HTTP server cannot limit connections, or the time that a request takes in all, so Boost.Beast
// parses the request and libevent only moves the bytes.
#pragma once

#include "scbcast/state/shared_message.hpp"

namespace sc {

enum class HttpStatus : std::uint16_t {
  kOk = 200,
  kBadRequest = 400,
  kUnauthorized = 401,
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
  std::string authorization;
  bool has_body = false;
};

struct HttpResponse {
  HttpStatus status = HttpStatus::kOk;
  std::string_view type = "text/plain; charset=utf-8";
  Batch body;  // If empty, a stream follows until the connection closes.
};

// Returns the length of the request line, headers and empty line, or nothing if they have not all arrived.
std::optional<std::size_t> find_end_of_head(std::string_view bytes);
// Parses the request line and headers. Returns nothing if they are not HTTP/1.
std::optional<HttpRequest> parse_request(std::string_view head);
// Returns the value of a query parameter as it is written, without decoding %XX.
std::optional<std::string_view> query_value(std::string_view query, std::string_view name);

// Returns a response whose body is one line of plain text.
HttpResponse text_response(HttpStatus status, std::string_view text);
std::string format_head(const HttpResponse& response);

}  // namespace sc
