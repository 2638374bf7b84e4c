// Tests how HTTP requests are parsed, routed and refused.
#include "scbcast/http/routes.hpp"

#include <gtest/gtest.h>

#include "libbase/overloaded.hpp"

namespace sc {
namespace {

std::string outcome(const std::string& head, const std::string& own_host = "127.0.0.1") {
  const auto request = parse_request(head);
  if (!request) return "not HTTP";
  const Overloaded describe{
      [](const HttpResponse& response) { return std::to_string(static_cast<int>(response.status)); },
      [](Report) { return std::string("report"); },
      [](const EvidenceRequest& wanted) {
        return fmt::format("why {} {} {}", wanted.job, wanted.attempt, wanted.token);
      },
      [](const Subscription& wanted) {
        return wanted.after ? fmt::format("after {}", *wanted.after) : "events";
      }};
  return std::visit(describe, route(*request, {own_host, 9905}));
}

std::string get(std::string_view target, std::string_view headers = "") {
  return fmt::format("GET {} HTTP/1.1\r\n{}\r\n", target, headers);
}

TEST(Routes, FindsEachPage) {
  for (const char* path : {"/api/status", "/metrics", "/healthz?probe=1"})
    EXPECT_EQ(outcome(get(path)), "report");
  EXPECT_EQ(outcome(get("/")), "200");
  EXPECT_EQ(outcome(get("/../cluster.key")), "404");
  EXPECT_EQ(outcome("GET /healthz HTTP/1.0\n\n"), "report");
  EXPECT_EQ(outcome("hello\r\n\r\n"), "not HTTP");
}

TEST(Routes, LastEventIdOutranksTheQuery) {
  EXPECT_EQ(outcome(get("/api/events")), "events");
  EXPECT_EQ(outcome(get("/api/events?afterwards=1&after=0")), "after 0");
  EXPECT_EQ(outcome(get("/api/events?after=3", "last-event-id: 7\r\n")), "after 7");
  EXPECT_EQ(outcome(get("/api/events?after=-1")), "400");
}

TEST(Routes, EvidenceTakesItsTokenOnlyFromTheHeader) {
  EXPECT_EQ(outcome(get("/api/why?job=12.3&attempt=2", "authorization: Bearer ab.cd\r\n")), "why 12.3 2 ab.cd");
  EXPECT_EQ(outcome(get("/api/why?job=12&token=ab.cd")), "why 12 0 ");
  EXPECT_EQ(outcome(get("/api/why?job=--help")), "400");
}

TEST(Routes, IsReadOnlyAndTakesNoBody) {
  EXPECT_EQ(outcome("DELETE /api/status HTTP/1.1\r\n\r\n"), "405");
  EXPECT_EQ(outcome(get("/", "Content-Length: 99999999999\r\n")), "413");
  EXPECT_EQ(outcome(get("/", "Transfer-Encoding: chunked\r\n")), "413");
  EXPECT_EQ(outcome(get("/", "Content-Length: 0\r\n")), "200");
}

TEST(Routes, OnLoopbackAnswersOnlyToNamesThatCannotBeRebound) {
  const auto as = [](std::string_view host) { return get("/", fmt::format("Host: {}\r\n", host)); };
  for (const char* host : {"localhost", "LOCALHOST:8080", "127.0.0.1:9905", "[::1]:9905", "[::1]"}) {
    EXPECT_EQ(outcome(as(host)), "200") << host;
  }
  for (const char* host : {"site.example:9905", "localhost.example", "127.0.0.1.example", "a b"}) {
    EXPECT_EQ(outcome(as(host)), "403") << host;
  }
  EXPECT_EQ(outcome(as("site.example"), "0.0.0.0"), "200");
}

}  // namespace
}  // namespace sc
