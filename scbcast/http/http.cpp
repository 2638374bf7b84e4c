#include "scbcast/http/http.hpp"

#include <boost/beast/http/empty_body.hpp>
#include <boost/beast/http/parser.hpp>
#include <fmt/core.h>

#include "libbase/text/text.hpp"

namespace sc {

namespace http = boost::beast::http;

std::optional<std::size_t> find_end_of_head(std::string_view bytes) {
  for (auto end = bytes.find('\n'); end != std::string_view::npos; end = bytes.find('\n', end + 1)) {
    if (bytes.substr(end).starts_with("\n\n")) return end + 2;
    if (bytes.substr(end).starts_with("\n\r\n")) return end + 3;
  }
  return {};
}

std::optional<HttpRequest> parse_request(std::string_view head) {
  // Someone who types a request into nc ends its lines with \n alone.
  const std::string strict = replace_all(replace_all(std::string(head), "\r\n", "\n"), "\n", "\r\n");
  http::request_parser<http::empty_body> parser;
  // The caller has limited the head, and never reads a body.
  parser.header_limit(static_cast<std::uint32_t>(strict.size()));
  parser.body_limit(std::numeric_limits<std::uint64_t>::max());
  boost::beast::error_code error;
  parser.put(boost::asio::buffer(strict), error);
  if (error || !parser.is_header_done()) return {};

  const auto& parsed = parser.get();
  const std::string target(parsed.target());
  const auto mark = std::min(target.find('?'), target.size());
  return HttpRequest{.method = std::string(parsed.method_string()),
                     .path = target.substr(0, mark),
                     .query = target.substr(std::min(mark + 1, target.size())),
                     .host = std::string(parsed[http::field::host]),
                     .last_event_id = std::string(parsed["Last-Event-ID"]),
                     .authorization = std::string(parsed[http::field::authorization]),
                     .has_body = !parser.is_done()};
}

std::optional<std::string_view> query_value(std::string_view query, std::string_view name) {
  for (const auto pair : split(query, '&')) {
    if (pair.starts_with(name) && pair.substr(name.size()).starts_with('='))
      return pair.substr(name.size() + 1);
  }
  return {};
}

HttpResponse text_response(HttpStatus status, std::string_view text) {
  return {.status = status, .body = {make_shared_bytes(fmt::format("{}\n", text))}};
}

std::string format_head(const HttpResponse& response) {
  const auto code = static_cast<unsigned>(response.status);
  std::string head = fmt::format(
      "HTTP/1.1 {} {}\r\n"
      "Content-Type: {}\r\n"
      "Connection: close\r\n"
      "Cache-Control: no-store\r\n"
      "X-Content-Type-Options: nosniff\r\n"
      "Content-Security-Policy: default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors "
      "'self'\r\n",
      code, std::string(http::obsolete_reason(http::int_to_status(code))), response.type);
  std::size_t length = 0;
  for (const SharedBytes& piece : response.body) length += piece.view.size();
  // Without X-Accel-Buffering, nginx would hold a stream's events back.
  head += response.body.empty() ? "X-Accel-Buffering: no\r\n" : fmt::format("Content-Length: {}\r\n", length);
  if (response.status == HttpStatus::kMethodNotAllowed) head += "Allow: GET, HEAD\r\n";
  if (response.status == HttpStatus::kUnauthorized) head += "WWW-Authenticate: Bearer\r\n";
  if (response.status == HttpStatus::kUnavailable) head += "Retry-After: 5\r\n";
  return head + "\r\n";
}

}  // namespace sc
